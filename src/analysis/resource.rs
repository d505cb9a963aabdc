//! The name of the object that a finding, a request or an effect is about.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::kube::{Object, ObjectKey, split_api_version};
use crate::value::{Str, Value};

/// The characters of the hash that kustomize's generators append to a name.
const HASH_ALPHABET: &str = "2456789bcdfghkmt";
const HASH_LENGTH: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub api_version: Str,
    pub kind: Str,
    /// Empty for a cluster-scoped object.
    pub namespace: Str,
    pub name: Str,
}

impl Resource {
    pub fn of(object: &Value) -> Arc<Self> {
        Arc::new(Self {
            api_version: object.api_version().into(),
            kind: object.kind().into(),
            namespace: object.namespace().into(),
            name: display_name(object).into(),
        })
    }

    pub fn key(&self) -> ObjectKey {
        let Self { api_version, kind, namespace, name } = self.clone();
        ObjectKey { group: split_api_version(&api_version).0.into(), kind, namespace, name }
    }

    /// The name without the hash that a generated ConfigMap or Secret gets anew with each edit.
    pub fn stable_name(&self) -> &str {
        stable_name(&self.kind, &self.name)
    }

    /// `namespace/name`, or the name alone for a cluster-scoped object.
    pub fn qualified_name(&self) -> Str {
        match &*self.namespace {
            "" => self.name.clone(),
            namespace => format!("{namespace}/{}", self.name).into(),
        }
    }
}

/// An object without a name goes by its `generateName`.
pub(super) fn display_name(object: &Value) -> &str {
    match object.name() {
        "" => object.text_at(&["metadata", "generateName"]),
        name => name,
    }
}

pub(super) fn stable_name<'a>(kind: &str, name: &'a str) -> &'a str {
    let is_hash =
        |end: &str| end.len() == HASH_LENGTH && end.chars().all(|it| HASH_ALPHABET.contains(it));
    match matches!(kind, "ConfigMap" | "Secret").then(|| name.rsplit_once('-')).flatten() {
        Some((stable, end)) if is_hash(end) => stable,
        _ => name,
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(out, "{} {}{slash}{}", self.kind, self.namespace, self.name)
    }
}
