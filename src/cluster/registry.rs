//! The policies, exceptions, bindings and global context entries that are in force.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::admission::ExceptionScopes;
use crate::kube::ObjectKey;
use crate::policy::{Definition, Policy, PolicySet};

pub const CLASSIC_GROUP: &str = "kyverno.io";
/// The kinds of [`CLASSIC_GROUP`] that Kyverno 1.20 still stores, and no longer runs.
pub const CLASSIC_KINDS: [&str; 5] =
    ["ClusterCleanupPolicy", "CleanupPolicy", "ClusterPolicy", "Policy", "PolicyException"];

#[derive(Default)]
pub struct PolicyRegistry {
    definitions: BTreeMap<ObjectKey, Definition>,
    exception_scopes: ExceptionScopes,
    ignores_classic_kinds: bool,
    compiled: Arc<PolicySet>,
    is_compiled_current: bool,
    changes: Vec<PolicyChange>,
}

/// A policy was created, deleted or given another `spec` during this sync.
#[derive(Clone)]
pub struct PolicyChange {
    pub old: Option<Arc<Policy>>,
    pub new: Option<Arc<Policy>>,
}

impl PolicyRegistry {
    pub fn exception_scopes(&self) -> &ExceptionScopes {
        &self.exception_scopes
    }

    pub fn start_sync(&mut self, exception_scopes: ExceptionScopes, ignores_classic_kinds: bool) {
        let definitions = std::mem::take(&mut self.definitions);
        *self = Self { definitions, exception_scopes, ignores_classic_kinds, ..Self::default() };
    }

    /// Whether the installed Kyverno does nothing with a definition of this kind.
    pub fn ignores(&self, key: &ObjectKey) -> bool {
        self.ignores_classic_kinds
            && key.group == CLASSIC_GROUP
            && CLASSIC_KINDS.contains(&key.kind.as_str())
    }

    /// The definitions that are stored, and not in force.
    pub fn ignored(&self) -> impl Iterator<Item = &ObjectKey> {
        self.definitions.keys().filter(|key| self.ignores(key))
    }

    pub fn definitions(&self) -> &BTreeMap<ObjectKey, Definition> {
        &self.definitions
    }

    /// Puts a definition in force, or removes it with `None`. Returns the previous definition.
    pub fn replace(&mut self, key: &ObjectKey, new: Option<Definition>) -> Option<Definition> {
        self.is_compiled_current = false;
        match new {
            Some(definition) => self.definitions.insert(key.clone(), definition),
            None => self.definitions.remove(key),
        }
    }

    /// Records for Kyverno's controllers that the current definition has replaced `old`.
    pub fn record_change(&mut self, key: &ObjectKey, old: Option<Definition>) {
        let policy = |definition: Option<&Definition>| match definition {
            Some(Definition::Policy(policy)) => Some(Arc::clone(policy)),
            _ => None,
        };
        let (old, new) = (policy(old.as_ref()), policy(self.definitions.get(key)));
        let spec = |policy: &Arc<Policy>| policy.document.at(&["spec"]).clone();
        if old.as_ref().map(spec) != new.as_ref().map(spec) && !self.ignores(key) {
            self.changes.push(PolicyChange { old, new });
        }
    }

    pub fn changes(&self) -> &[PolicyChange] {
        &self.changes
    }

    /// Brings [`Self::policies`] up to date. That is costly, so it is done once for many changes.
    /// `build` makes the set of the definitions that are in force.
    pub fn compile(&mut self, build: impl FnOnce(Vec<Definition>) -> Arc<PolicySet>) {
        if std::mem::replace(&mut self.is_compiled_current, true) {
            return;
        }
        let in_force = self.definitions.iter().filter(|(key, definition)| {
            let is_exception = matches!(definition, Definition::Exception(_));
            !self.ignores(key) && (!is_exception || self.exception_scopes.cover(key))
        });
        self.compiled = build(in_force.map(|(_, it)| it.clone()).collect());
    }

    /// The definitions as of the last call of [`Self::compile`].
    pub fn policies(&self) -> &Arc<PolicySet> {
        &self.compiled
    }
}
