//! The controller's queue of events, and the loops that empty it.

use std::sync::Arc;

use super::budget::WriteBudget;
use super::event::Event;
use super::triggers::{self, BACKGROUND_STAGES};
use super::{policy_changes, writer};
use crate::cluster::context::SyncContext;
use crate::cluster::record::SyncResult;
use crate::cluster::state::Cluster;
use crate::policy::BoundRule;
use crate::value::Value;

pub struct BackgroundController {
    events: Vec<Event>,
    budget: WriteBudget,
}

impl BackgroundController {
    pub fn new(scanned_objects: usize) -> Self {
        Self { events: Vec::new(), budget: WriteBudget::new(scanned_objects) }
    }

    /// Whether any rule could react to an event. If none can, events need not be queued.
    pub fn has_rules(cluster: &Cluster, context: &SyncContext<'_>) -> bool {
        let is_background = |it: &Arc<BoundRule>| BACKGROUND_STAGES.contains(&it.rule().stage);
        context.options().mode.has_controllers()
            && cluster.registry().policies().rules.iter().any(is_background)
    }

    pub fn notify(&mut self, event: Event) {
        self.events.push(event);
    }

    /// Removes what goes with a deleted object, and queues the events for that.
    pub fn cascade_deletion(
        &mut self,
        cluster: &mut Cluster,
        context: &SyncContext<'_>,
        deleted: &Value,
    ) {
        writer::cascade_deletion(cluster, context, deleted, &mut self.events);
    }

    pub fn process_events(
        &mut self,
        cluster: &mut Cluster,
        context: &SyncContext<'_>,
        result: &mut SyncResult,
    ) {
        while !self.events.is_empty() {
            context.compile_policies(cluster);
            for event in std::mem::take(&mut self.events) {
                if self.budget.is_exhausted() {
                    return self.events.clear();
                }
                triggers::handle(&mut self.writer(cluster, context, result), &event);
            }
        }
    }

    pub fn process_policy_changes(
        &mut self,
        cluster: &mut Cluster,
        context: &SyncContext<'_>,
        result: &mut SyncResult,
    ) {
        // The list grows during the loop when a rule generates a policy.
        for index in 0.. {
            let Some(change) = cluster.registry().changes().get(index).cloned() else { break };
            let mut rules = change.old.iter().chain(&change.new).flat_map(|policy| &policy.rules);
            if rules.any(|rule| BACKGROUND_STAGES.contains(&rule.stage)) {
                context.compile_policies(cluster);
                policy_changes::handle(&mut self.writer(cluster, context, result), &change);
                self.process_events(cluster, context, result);
            }
        }
    }

    fn writer<'a>(
        &'a mut self,
        cluster: &'a mut Cluster,
        context: &'a SyncContext<'a>,
        result: &'a mut SyncResult,
    ) -> writer::Writer<'a> {
        writer::Writer::new(cluster, context, result, &mut self.events, &mut self.budget)
    }
}
