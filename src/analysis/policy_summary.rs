//! One policy's state in a cluster: whether it loaded, and what its rules found.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::locate::ClusterContext;
use super::status::Counts;
use crate::cluster::{DeclaredPolicy, ResourceResult, SyncResult};
use crate::engine::{RuleResult, Status};
use crate::kube::{Object, ObjectKey};
use crate::policy::{Action, Policy, Stage};
use crate::problem::Severity;
use crate::repo::Location;
use crate::value::{Str, Value};

const LOG_LENGTH: usize = 50;

#[derive(Clone, Debug, Default)]
pub struct PolicySummary {
    pub cluster: Str,
    pub kind: Str,
    /// `namespace/name` for a namespaced policy.
    pub name: Str,
    /// False if the cluster would reject the policy.
    pub is_loaded: bool,
    /// The cluster stores the policy, and its Kyverno no longer runs policies of that kind.
    pub is_ignored: bool,
    pub document: Value,
    /// The written names of the rules that deny a request which fails them.
    pub enforced_rules: Vec<Str>,
    /// The `spec` of each binding of a ValidatingAdmissionPolicy.
    pub bindings: Vec<Value>,
    pub location: Option<Location>,
    /// This and the next three are the policy's `policies.kyverno.io/` annotations.
    pub title: Option<Str>,
    pub description: Option<Str>,
    pub category: Option<Str>,
    pub severity: Option<Str>,
    pub results: Counts,
    /// The time spent on the policy, if that was measured.
    pub seconds: Option<f64>,
    /// The policy's last problems, and its last results that are neither a pass nor a skip.
    pub log: Vec<LogRecord>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LogRecord {
    pub level: Severity,
    pub message: Str,
}

#[derive(Default)]
pub(super) struct PolicyResults<'a> {
    counts: Counts,
    latest: VecDeque<(&'a ResourceResult, &'a RuleResult)>,
}

/// Sorts the results of a sync by policy, and adds each to `total`.
pub(super) fn results_by_policy<'a>(
    sync: &'a SyncResult,
    context: &ClusterContext<'_>,
    total: &mut Counts,
) -> HashMap<&'a ObjectKey, PolicyResults<'a>> {
    // A sync may use a policy's old version and then its new one. Only the last is reported.
    let in_force = &sync.policies.policies;
    let position = |policy: &Policy| {
        let spec = policy.document.at(&["spec"]);
        in_force.iter().position(|it| it.key == policy.key && it.document.at(&["spec"]) == spec)
    };
    // A policy's address is quicker to hash than its name.
    let mut positions = HashMap::default();
    let mut by_policy: Vec<_> = in_force.iter().map(|_| PolicyResults::default()).collect();
    for resource in &sync.objects {
        for result in &resource.results {
            let policy = &result.bound_rule.policy;
            let status = context.rules.get(&result.bound_rule).status(&result.outcome);
            total.add(status);
            let at = *positions.entry(Arc::as_ptr(policy)).or_insert_with(|| position(policy));
            let Some(results) = at.map(|at| &mut by_policy[at]) else { continue };
            results.counts.add(status);
            if result.outcome.status > Status::Pass {
                if results.latest.len() == LOG_LENGTH {
                    results.latest.pop_front();
                }
                results.latest.push_back((resource, result));
            }
        }
    }
    in_force.iter().map(|policy| &policy.key).zip(by_policy).collect()
}

impl PolicySummary {
    pub(super) fn new(
        policy: &DeclaredPolicy,
        results: Option<&PolicyResults<'_>>,
        sync: &SyncResult,
        context: &ClusterContext<'_>,
    ) -> Self {
        let DeclaredPolicy { object, source, is_loaded } = policy;
        let annotation = |name: &str| {
            let value = object.annotations().get(&format!("policies.kyverno.io/{name}"))?;
            Some(context.mask.injected_in(Str::from(value.as_str()?)))
        };
        let problems = sync.problems.iter().filter(|it| source.is_some() && it.source == *source);
        let problems = problems.map(|it| LogRecord {
            level: it.problem.severity,
            message: context.mask.injected_in(Str::from(&it.problem.message)),
        });
        let latest = results.into_iter().flat_map(|results| &results.latest);
        let latest = latest.map(|(resource, RuleResult { bound_rule, outcome, .. })| {
            let message = outcome.brief.as_ref().unwrap_or(&outcome.message);
            let message = context.mask.text(message, &bound_rule.policy.document);
            let level = match outcome.status {
                Status::Error => Severity::Error,
                Status::Fail => Severity::Warning,
                _ => Severity::Notice,
            };
            LogRecord { level, message: format!("{}: {message}", resource.object.key()).into() }
        });
        let mut log: Vec<_> = problems.chain(latest).collect();
        log.drain(..log.len().saturating_sub(LOG_LENGTH));
        Self {
            cluster: context.cluster.clone(),
            kind: object.kind().into(),
            name: object.key().qualified_name(),
            is_loaded: *is_loaded,
            is_ignored: sync.ignored.contains(&object.key()),
            document: object.clone(),
            bindings: bindings(object, sync),
            enforced_rules: enforced_rules(&object.key(), sync),
            location: source.map(|id| context.manifests[id].manifest.location()),
            title: annotation("title"),
            description: annotation("description"),
            category: annotation("category"),
            severity: annotation("severity"),
            results: results.map(|results| results.counts).unwrap_or_default(),
            seconds: None,
            log,
        }
    }
}

fn enforced_rules(key: &ObjectKey, sync: &SyncResult) -> Vec<Str> {
    let rules = sync.policies.policies.iter().filter(|it| it.key == *key).flat_map(|it| &it.rules);
    let checks = rules.filter(|it| matches!(it.stage, Stage::Validate | Stage::VerifyImages));
    let enforced = checks.filter(|it| !it.is_autogen && it.enforcement.action == Action::Enforce);
    enforced.map(|rule| rule.name.clone()).collect()
}

fn bindings(policy: &Value, sync: &SyncResult) -> Vec<Value> {
    if policy.kind() != "ValidatingAdmissionPolicy" {
        return Vec::new();
    }
    let in_force = sync.declared.iter().filter(|it| it.is_loaded).map(|it| &it.object);
    let specs = in_force
        .filter(|it| it.kind() == "ValidatingAdmissionPolicyBinding")
        .map(|it| it.at(&["spec"]));
    specs.filter(|spec| spec.text_at(&["policyName"]) == policy.name()).cloned().collect()
}
