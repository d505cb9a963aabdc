//! Sends the controller's own requests, which go through admission like anyone's.

use std::sync::Arc;

use super::budget::WriteBudget;
use super::event::{Cause, Event};
use crate::admission::Purpose;
use crate::admission::Verdict;
use crate::admission::server_fields::storage_key;
use crate::applier::LiveState;
use crate::cluster::context::SyncContext;
use crate::cluster::evaluator::Evaluator;
use crate::cluster::generate_labels::CLONE_SOURCE;
use crate::cluster::record::{
    CreatedBy, Effect, EffectKind, ManifestProblem, ResourceResult, Sender, SyncResult,
};
use crate::cluster::state::Cluster;
use crate::cluster::{loading, mutations};
use crate::engine::RuleResult;
use crate::kube::{Object, Operation, Request, defaults};
use crate::policy::is_definition;
use crate::problem::{Code, Problem};
use crate::value::Value;

/// The controller's only way to change the cluster and the sync's result.
pub struct Writer<'a> {
    cluster: &'a mut Cluster,
    context: &'a SyncContext<'a>,
    result: &'a mut SyncResult,
    events: &'a mut Vec<Event>,
    budget: &'a mut WriteBudget,
}

impl<'a> Writer<'a> {
    pub fn new(
        cluster: &'a mut Cluster,
        context: &'a SyncContext<'a>,
        result: &'a mut SyncResult,
        events: &'a mut Vec<Event>,
        budget: &'a mut WriteBudget,
    ) -> Self {
        Self { cluster, context, result, events, budget }
    }

    pub fn cluster(&self) -> &Cluster {
        self.cluster
    }

    pub fn context(&self) -> &'a SyncContext<'a> {
        self.context
    }

    pub fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(self.cluster, self.context)
    }

    pub fn report(&mut self, problem: ManifestProblem) {
        self.result.problems.push(problem);
    }

    /// Adds a rule's result to those of the event's request.
    pub fn record(&mut self, event: &Event, result: RuleResult) {
        if let Some(index) = event.result_index {
            self.result.objects[index].record(result);
        }
    }

    pub fn retry_later(&mut self, event: Event) {
        self.events.push(event);
    }

    /// A classic rule labels the source of a clone. That write is left out of the sync's result.
    pub fn label_clone_source(&mut self, source: &Value) {
        let mut labelled = self.cluster.get(&source.key()).unwrap_or(source).clone();
        labelled.set(&["metadata", "labels", CLONE_SOURCE], "");
        self.cluster.put(labelled);
    }

    /// Sends a request, unless it would change nothing. Either object may be null.
    pub fn write(&mut self, old: Value, new: Value, cause: &Cause) {
        self.write_to("", old, new, cause);
    }

    /// Like [`Self::write`], but to a subresource unless that is empty.
    pub fn write_to(&mut self, subresource: &str, old: Value, mut new: Value, cause: &Cause) {
        defaults::apply(&mut new, self.cluster.kinds());
        let key = storage_key(if new.is_null() { &old } else { &new });
        if new == old || self.cluster.is_provisional(&key) {
            return;
        }
        let (evaluator, sender) = (self.evaluator(), self.context.background_controller());
        let request = evaluator.request(old.clone(), new, sender);
        let request = Request { subresource: subresource.into(), ..request };
        let admission = evaluator.admit(&request, Purpose::Send { copies: 1 });
        let request = admission.request.clone();
        if request.object == old || !self.is_within_budget(&request.object, cause) {
            return;
        }
        let (bound_rule, trigger) = (Arc::clone(&cause.bound_rule), cause.trigger.clone());
        let mut resource = ResourceResult::of_request(admission, cause.source, Sender::Policy);
        resource.created_by =
            Some(CreatedBy::Rule { bound_rule: Arc::clone(&bound_rule), trigger: trigger.clone() });
        let mutations: Vec<_> = mutations::effects(&resource.results).collect();
        let is_new = request.operation == Operation::Create;
        if !is_new {
            // The object's other results were reported when it was applied or generated.
            resource.results.retain(RuleResult::denies);
        }
        let options = self.context.options();
        let loaded = loading::is_selected(&request.object, options)
            .then(|| loading::load(&request.object, None, self.cluster, self.context));
        if let Some(invalid) = loaded.as_ref().filter(|loaded| loaded.definition.is_none()) {
            loading::report_mistakes(&request.object, invalid, None, self.result);
            resource.request = Some((request.operation, Verdict::Deny));
        }
        let (is_denied, index) = (resource.is_denied(), self.result.objects.len());
        self.result.objects.push(resource);
        if is_denied {
            return;
        }
        let after = request.object.clone();
        if after.is_null() {
            self.cluster.remove(&key);
            cascade_deletion(self.cluster, self.context, &old, self.events);
        } else {
            self.cluster.put(after.clone());
        }
        if let Some(loaded) = loaded {
            let replaced = self.cluster.registry_mut().replace(&key, loaded.definition.clone());
            self.cluster.registry_mut().record_change(&key, replaced);
        }
        let kind = match request.operation {
            Operation::Create => EffectKind::Generate,
            Operation::Delete => EffectKind::Delete,
            Operation::Update | Operation::Connect => EffectKind::Update,
        };
        self.result.effects.push(Effect { kind, bound_rule, trigger, before: old, after });
        self.result.effects.extend(mutations);
        let event = Event::new(request, cause.source, is_new.then_some(index));
        self.events.push(Event { depth: cause.depth + 1, ..event });
    }

    fn is_within_budget(&mut self, object: &Value, cause: &Cause) -> bool {
        let Err(limit) = self.budget.spend(object, cause.depth) else { return true };
        let (policy, rule) = (&cause.bound_rule.policy.key, cause.bound_rule.rule());
        let message = format!("what {policy} writes keeps triggering rules; stopped after {limit}");
        let help = "match less, or leave `skipBackgroundRequests` on";
        let problem = Problem::error(Code::GenerateLoop, message).with_help(help);
        let source = self.context.source_of(self.cluster, policy);
        self.report(ManifestProblem::about(policy, problem, source).at(rule.field.clone()));
        false
    }
}

/// A deleted definition stops applying. A deleted Namespace takes its objects with it, except
/// those that the revision still applies.
pub fn cascade_deletion(
    cluster: &mut Cluster,
    context: &SyncContext<'_>,
    deleted: &Value,
    events: &mut Vec<Event>,
) {
    if is_definition(deleted) {
        let old = cluster.registry_mut().replace(&deleted.key(), None);
        cluster.registry_mut().record_change(&deleted.key(), old);
    } else if deleted.is("", "Namespace") {
        for object in cluster.store().in_namespace(deleted.name()) {
            if context.manifest_of(&object.key()).is_none() {
                cluster.remove(&object.key());
                cascade_deletion(cluster, context, &object, events);
                let request = Request::new(object, Value::Null, &Arc::default(), cluster.kinds());
                events.push(Event::new(request, None, None));
            }
        }
    }
}
