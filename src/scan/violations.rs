//! All that is wrong with a revision, each with the remedies that its rule dictates.
//!
//! `preadmit fix` compares these before and after an edit. Unlike findings they have no lines yet,
//! since tracing a field of a chart's object may run helm again.

use foldhash::{HashMap, HashSet};

use super::cluster_inputs::{ClusterInputs, Hooks};
use super::workspace::Workspace;
use crate::admission::POD_SECURITY;
use crate::analysis::{Resource, authored_rule_name};
use crate::cluster::{CreatedBy, PluginResult, ResourceResult};
use crate::engine::{Observer, Outcome, Status};
use crate::kube::pod_security::{self, Profile};
use crate::kube::remedy::{self, Correction, Remedy};
use crate::kube::{Object, pod_template_keys};
use crate::problem::{Code, Problem, Severity};
use crate::render::Manifest;
use crate::repo::Location;
use crate::secrets::SecretMask;
use crate::value::{FieldPath, Str, Value};

pub struct Violations {
    pub all: Vec<Violation>,
    /// The cluster and the name of every object. An edit may change an object's kind.
    pub objects: HashSet<(Str, Str)>,
    pub mask: SecretMask,
}

#[derive(Clone)]
pub struct Violation {
    pub id: ViolationId,
    pub source: ViolationSource,
    pub field: FieldPath,
    /// The alternatives, smallest first.
    pub remedies: Vec<Remedy>,
    /// The object differs from the base's, or there is no base.
    pub is_changed: bool,
}

/// Stays the same when an edit moves the violation's line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ViolationId {
    pub subject: Subject,
    pub check: FailedCheck,
}

/// An object in a cluster. A workload stands for its Pods, and a file for a problem in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Subject {
    pub cluster: Str,
    pub kind: Str,
    pub namespace: Str,
    pub name: Str,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FailedCheck {
    /// A rule, named as its author wrote it, or a check of the API server.
    Rule { policy_kind: Str, policy: Str, rule: Str },
    /// A rule whose result is unknown.
    Undecided { policy: Str, rule: Str },
    /// An error or a warning.
    Problem(Code),
}

#[derive(Clone)]
pub enum ViolationSource {
    Manifest(Manifest),
    /// A document that is not a valid object.
    Document(Location),
    /// A rule generates the object, or only a snapshot has it.
    Elsewhere,
}

impl Subject {
    pub fn of(cluster: &Str, Resource { kind, namespace, name, .. }: &Resource) -> Self {
        Self {
            cluster: cluster.clone(),
            kind: kind.clone(),
            namespace: namespace.clone(),
            name: name.clone(),
        }
    }
}

impl FailedCheck {
    pub fn rule(policy_kind: &str, policy: &str, rule: &str) -> Self {
        Self::Rule {
            policy_kind: policy_kind.into(),
            policy: policy.into(),
            rule: authored_rule_name(rule).into(),
        }
    }
}

struct WantsRemedies;

impl Observer for WantsRemedies {
    fn wants_remedies(&self) -> bool {
        true
    }
}

impl Violations {
    pub fn find(workspace: &Workspace<'_>) -> Self {
        let mut found =
            Self { all: Vec::new(), objects: HashSet::default(), mask: workspace.mask.clone() };
        for problem in &workspace.head.problems {
            found.add_problem(&problem.cluster.clone().unwrap_or_default(), problem);
        }
        for cluster in &workspace.clusters {
            let hooks = Hooks { observer: Some(&WantsRemedies), on_progress: &|| {} };
            let simulation = workspace.simulate(cluster, hooks, None);
            let namespaces = simulation.cluster.of_kind("", "Namespace");
            let namespaces = namespaces.map(|it| (it.name(), it)).collect();
            for resource in &simulation.head.objects {
                found.add_resource(cluster, resource, &namespaces);
            }
            simulation
                .head
                .problems
                .iter()
                .for_each(|it| found.add_problem(&cluster.name, &it.problem));
        }
        found
    }

    fn add_problem(&mut self, cluster: &Str, problem: &Problem) {
        if problem.severity == Severity::Notice {
            return;
        }
        let mut subject = Subject { cluster: cluster.clone(), ..Subject::default() };
        match &problem.subject {
            Some(key) => {
                (subject.kind, subject.namespace, subject.name) =
                    (key.kind.clone(), key.namespace.clone(), key.name.clone())
            }
            None => subject.name = problem.file().unwrap_or_default().into(),
        }
        self.all.push(Violation {
            id: ViolationId { subject, check: FailedCheck::Problem(problem.code) },
            source: problem
                .location
                .clone()
                .map_or(ViolationSource::Elsewhere, ViolationSource::Document),
            field: FieldPath::new(),
            remedies: problem.correction.iter().map(|it| vec![Correction::clone(it)]).collect(),
            is_changed: true,
        });
    }

    fn add_resource(
        &mut self,
        cluster: &ClusterInputs,
        resource: &ResourceResult,
        namespaces: &HashMap<&str, &Value>,
    ) {
        let (object, template) = match &resource.created_by {
            Some(CreatedBy::Controller(workload)) => (workload, pod_template_keys(workload)),
            _ => (&resource.object, None),
        };
        let subject = Subject::of(&cluster.name, &Resource::of(object));
        self.objects.insert((subject.cluster.clone(), subject.name.clone()));
        let is_generated = matches!(resource.created_by, Some(CreatedBy::Rule { .. }));
        let input = resource
            .source
            .map(|id| &cluster.sources[id])
            .filter(|it| it.is_deployed && !is_generated);
        let in_manifest = |field: &FieldPath| {
            FieldPath::of(template.unwrap_or_default()).join(&field.clone().keyed(&resource.object))
        };
        let mut add = |check, field: Option<&FieldPath>, remedies: &[Remedy]| {
            let moved = |it: &Correction| it.change.clone().of(in_manifest(&it.field));
            self.all.push(Violation {
                id: ViolationId { subject: subject.clone(), check },
                source: input.map_or(ViolationSource::Elsewhere, |it| {
                    ViolationSource::Manifest(it.manifest.clone())
                }),
                field: field.map(in_manifest).unwrap_or_default(),
                remedies: remedies.iter().map(|it| it.iter().map(moved).collect()).collect(),
                is_changed: resource.is_changed,
            });
        };
        let check = |outcome: &Outcome, kind: &str, policy: &str, rule: &str| match outcome.status {
            Status::Unknown => FailedCheck::Undecided { policy: policy.into(), rule: rule.into() },
            _ => FailedCheck::rule(kind, policy, rule),
        };
        for result @ PluginResult { kind, name, rule, outcome, .. } in &resource.plugin_results {
            let namespace = namespaces.get(resource.object.namespace());
            let of_pod =
                namespace.and_then(|it| pod_security_remedies(result, &resource.object, it));
            add(
                check(outcome, kind, name, rule),
                outcome.field.as_ref(),
                of_pod.as_deref().unwrap_or(&outcome.remedies),
            );
        }
        for warning in resource.warnings.iter().filter(|it| it.problem.severity != Severity::Notice)
        {
            let remedy = warning.change.clone().map(|it| vec![it.of(warning.field.clone())]);
            add(
                FailedCheck::Problem(warning.problem.code),
                Some(&warning.field),
                remedy.as_slice(),
            );
        }
        for result in resource.results.iter().filter(|it| it.outcome.status > Status::Pass) {
            let (key, outcome) = (&result.bound_rule.policy.key, &result.outcome);
            let check =
                check(outcome, &key.kind, &key.qualified_name(), &result.bound_rule.rule().name);
            add(check, outcome.field.as_ref(), &outcome.remedies);
        }
    }
}

/// The remedies of a result of Pod Security Admission, whose rule is the mode that failed.
fn pod_security_remedies(
    result: &PluginResult,
    pod: &Value,
    namespace: &Value,
) -> Option<Vec<Remedy>> {
    if result.kind != POD_SECURITY || !pod.is("", "Pod") {
        return None;
    }
    let profile = Profile::of_namespace(namespace.labels(), &result.rule).ok()??;
    Some(remedy::search(pod, |pod| match pod_security::check(profile, pod, &[]) {
        Ok(breaches) if breaches.is_empty() => None,
        checked => Some(Vec::from_iter(checked.ok().and_then(|it| pod_security::remedy(pod, &it)))),
    }))
}
