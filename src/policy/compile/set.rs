//! Every rule of a cluster, in the order of application and indexed by kind.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use super::exception_index::ExceptionIndex;
use super::reads::exception_may_read_secrets;
use super::{Policy, Rule};
use crate::kube::{Gvk, Request};
use crate::policy::binding::Binding;
use crate::policy::exception::Exception;
use crate::policy::global_context::GlobalEntry;
use crate::policy::{Family, Matcher};
use crate::value::Str;

/// An object that configures admission.
#[derive(Clone, Debug)]
pub enum Definition {
    Policy(Arc<Policy>),
    Exception(Arc<Exception>),
    Binding(Arc<Binding>),
    GlobalEntry(Arc<GlobalEntry>),
}

impl Definition {
    /// Whether both are the very same compiled object.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Policy(ours), Self::Policy(theirs)) => Arc::ptr_eq(ours, theirs),
            (Self::Exception(ours), Self::Exception(theirs)) => Arc::ptr_eq(ours, theirs),
            (Self::Binding(ours), Self::Binding(theirs)) => Arc::ptr_eq(ours, theirs),
            (Self::GlobalEntry(ours), Self::GlobalEntry(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        }
    }
}

/// A rule with the exceptions and bindings that name it.
#[derive(Debug)]
pub struct BoundRule {
    pub policy: Arc<Policy>,
    rule: usize,
    pub exceptions: Vec<Arc<Exception>>,
    pub exception_index: ExceptionIndex,
    pub bindings: Vec<Arc<Binding>>,
    /// The policy or one of the exceptions may look up a Secret.
    pub may_read_secrets: bool,
}

impl BoundRule {
    pub fn rule(&self) -> &Rule {
        &self.policy.rules[self.rule]
    }

    /// Whether both come from the same written rule, directly or through autogen.
    pub fn is_variant_of(&self, other: &BoundRule) -> bool {
        Arc::ptr_eq(&self.policy, &other.policy) && self.rule().field == other.rule().field
    }
}

impl Binding {
    pub fn binds(&self, policy: &Policy) -> bool {
        policy.family == Family::Native
            && policy.key.kind == self.policy_kind
            && policy.key.name == self.policy_name
    }
}

type BoundRules = Arc<[Arc<BoundRule>]>;

#[derive(Debug, Default)]
pub struct PolicySet {
    pub policies: Vec<Arc<Policy>>,
    pub exceptions: Vec<Arc<Exception>>,
    pub global_entries: Vec<Arc<GlobalEntry>>,
    pub rules: Vec<Arc<BoundRule>>,
    by_kind: RwLock<HashMap<(Gvk, Str), BoundRules>>,
}

impl PolicySet {
    pub fn new(definitions: impl IntoIterator<Item = Definition>) -> Self {
        let (mut set, mut bindings) = (Self::default(), Vec::new());
        for definition in definitions {
            match definition {
                Definition::Policy(policy) => set.policies.push(policy),
                Definition::Exception(exception) => set.exceptions.push(exception),
                Definition::Binding(binding) => bindings.push(binding),
                Definition::GlobalEntry(entry) => set.global_entries.push(entry),
            }
        }
        set.policies.sort_by_cached_key(|policy| order(policy));
        for policy in &set.policies {
            for (index, rule) in policy.rules.iter().enumerate() {
                let exceptions = set
                    .exceptions
                    .iter()
                    .filter(|exception| exception.lists(policy.family, &policy.key, &rule.name));
                let exceptions: Vec<_> = exceptions.cloned().collect();
                set.rules.push(Arc::new(BoundRule {
                    policy: Arc::clone(policy),
                    rule: index,
                    may_read_secrets: policy.may_read_secrets
                        || exceptions.iter().any(|it| exception_may_read_secrets(it)),
                    exception_index: ExceptionIndex::new(&exceptions),
                    exceptions,
                    bindings: bindings
                        .iter()
                        .filter(|binding| binding.binds(policy))
                        .cloned()
                        .collect(),
                }));
            }
        }
        set
    }

    /// The rules that may match a request of this kind.
    pub fn candidates(&self, request: &Request) -> BoundRules {
        let key = (request.gvk.clone(), request.subresource.clone());
        if let Some(rules) = self.by_kind.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Arc::clone(rules);
        }
        let covers = |bound_rule: &&Arc<BoundRule>| match &bound_rule.rule().matcher {
            Matcher::Selection(selection) => selection.include.cover_kind_of(request),
            Matcher::Constraints(constraints) => constraints.cover_kind_of(request),
        };
        let rules: BoundRules = self.rules.iter().filter(covers).cloned().collect();
        self.by_kind
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .insert(key, Arc::clone(&rules));
        rules
    }
}

/// Kyverno promises no order. The API server runs its own policies before any webhook; among
/// the rest the oldest goes first, and one that is not yet in the cluster is the youngest.
fn order(policy: &Policy) -> impl Ord + use<> {
    let created = Str::from(policy.document.text_at(&["metadata", "creationTimestamp"]));
    let is_webhook = policy.family != Family::Native;
    (is_webhook, created.is_empty(), created, policy.key.name.clone(), policy.key.clone())
}
