//! A manifest in the forms that it takes on its way to being created.

use std::sync::Arc;

use super::input::SyncInput;
use super::namespace::with_namespace;
use crate::admission::AdmissionMode;
use crate::admission::server_fields::storage_key;
use crate::cache::object_memo::ObjectMemo;
use crate::kube::{Kinds, ObjectKey, defaults};
use crate::value::{ByAddress, Str, Value};

pub struct PreparedObject {
    pub(super) key: ObjectKey,
    pub(super) namespaced: Value,
    /// With its namespace and the API server's defaults.
    pub(super) defaulted: Value,
}

/// By manifest and default namespace. It must serve only one mode and one set of kinds.
pub type PreparedObjects = ObjectMemo<(ByAddress, Str), Arc<PreparedObject>>;

impl PreparedObject {
    pub(super) fn new(input: &SyncInput, kinds: &Kinds, mode: AdmissionMode) -> Self {
        let namespaced = with_namespace(&input.object, &input.namespace, kinds, mode);
        let defaulted = with_defaults(namespaced.clone(), kinds, mode);
        Self { key: storage_key(&namespaced), namespaced, defaulted }
    }
}

pub(super) fn with_defaults(mut object: Value, kinds: &Kinds, mode: AdmissionMode) -> Value {
    if mode == AdmissionMode::Cluster {
        defaults::apply(&mut object, kinds);
    }
    object
}
