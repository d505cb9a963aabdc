//! Adds one cluster's sync to an analysis.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::admission::Admission;
use super::compared_objects::Relevance;
use super::deletion::{Deletion, DeletionType, holds_data};
use super::effect::Effect;
use super::finding::Finding;
use super::input_manifest::InputManifest;
use super::locate::{ClusterContext, ResourceFindings};
use super::model::{Analysis, ClusterSummary, EntryPointSummary};
use super::policy_summary::{PolicyResults, PolicySummary, results_by_policy};
use super::resource::Resource;
use super::rule_index::RuleIndex;
use super::status::Status;
use crate::cluster::{EffectKind, ManifestProblem, ResourceResult, SyncResult};
use crate::engine;
use crate::graph::Consequences;
use crate::kube::pod_security::{Level, Profile};
use crate::kube::{Object, ObjectKey};
use crate::policy::{Stage, is_policy};
use crate::problem::{Code, Problem};
use crate::render::EntryPoint;
use crate::secrets::SecretMask;
use crate::value::Str;

/// Which results become findings. Every result is counted either way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListedResults {
    All,
    /// Most results are passes, and making their findings would double the cost of a scan.
    WithoutPassesAndSkips,
}

#[derive(Clone, Copy)]
pub struct ClusterAnalyzer<'a> {
    pub name: &'a Str,
    /// Each entry point with the number of its objects.
    pub entry_points: &'a [(EntryPoint, usize)],
    /// Indexed by [`crate::cluster::ManifestId`].
    pub manifests: &'a [InputManifest],
    pub mask: &'a SecretMask,
    pub consequences: &'a Consequences,
    pub listed: ListedResults,
    /// One for each object of the sync, or none without a comparison.
    pub relevances: &'a [Relevance],
    /// The time spent on a policy, if that was measured.
    pub time_spent: &'a (dyn Fn(&ObjectKey) -> Option<Duration> + Sync),
}

impl ClusterAnalyzer<'_> {
    pub fn add(&self, sync: &SyncResult, analysis: &mut Analysis) {
        let Self { name, manifests, mask, consequences, .. } = *self;
        let rules = &RuleIndex::new(sync, manifests);
        let context = &ClusterContext { cluster: name, manifests, rules, mask, consequences };

        let (resources, by_policy) = rayon::join(
            || self.add_findings(context, &sync.objects, &mut analysis.findings),
            || results_by_policy(sync, context, &mut analysis.counts),
        );
        let requests = sync.objects.iter().zip(&resources);
        analysis.admissions.extend(requests.filter_map(|(it, id)| Admission::of(name, it, id)));
        analysis.problems.extend(warnings(context, &sync.objects, &resources));
        analysis.objects.extend(resources.into_iter().map(|resource| (name.clone(), resource)));
        analysis.effects.par_extend(sync.effects.par_iter().map(|it| Effect::new(name, it, mask)));
        analysis.problems.extend(self.problems(sync));
        analysis.namespace_levels.extend(self.namespace_levels(sync));
        for deletion in self.deletions(sync) {
            analysis.problems.extend(deletion.data_loss());
            analysis.deletions.push(deletion);
        }

        let plugin_results = sync.objects.iter().flat_map(|it| &it.plugin_results);
        plugin_results.for_each(|result| analysis.counts.add(Status::of(&result.outcome)));
        let policies = self.add_policies(context, sync, &by_policy, analysis);
        let summary =
            ClusterSummary { name: name.clone(), resources: sync.deployed_count, policies };
        analysis.clusters.push(summary);
        analysis.entry_points.extend(self.entry_points.iter().map(|(entry_point, resources)| {
            EntryPointSummary {
                cluster: name.clone(),
                name: entry_point.name.clone(),
                renderer: entry_point.renderer.name().into(),
                resources: *resources,
            }
        }));
    }

    /// Gives the resource of each of `results`. There may be millions of findings, so each is
    /// made in parallel and in its final place.
    fn add_findings(
        &self,
        context: &ClusterContext<'_>,
        results: &[ResourceResult],
        findings: &mut Vec<Finding>,
    ) -> Vec<Arc<Resource>> {
        let resources: Vec<_> = results.par_iter().map(|it| Resource::of(&it.object)).collect();
        let relevance = |at: usize| self.relevances.get(at).copied();
        let listed = |at: usize| match relevance(at) {
            Some(Relevance::AllResults) => listed_indexes(&results[at], ListedResults::All),
            _ => listed_indexes(&results[at], self.listed),
        };
        let with_findings: Vec<_> = (0..results.len())
            .into_par_iter()
            .filter(|at| listed(*at).next().is_some())
            .map(|at| (ResourceFindings::new(context, &results[at], &resources[at]), at))
            .collect();
        let slots: Vec<_> = (with_findings.iter())
            .flat_map(|it| listed(it.1).map(move |index| (it, index)))
            .collect();
        findings.par_extend(slots.par_iter().map(|((resource, at), index)| {
            let ResourceResult { plugin_results, results, .. } = resource.result;
            let mut finding = match plugin_results.get(*index) {
                Some(result) => resource.of_plugin(result),
                None => resource.of_rule(&results[index - plugin_results.len()]),
            };
            finding.is_as_in_base = relevance(*at) == Some(Relevance::Unchanged);
            finding
        }));
        resources
    }

    /// Adds a summary of each policy and PolicyException, and gives the number of policies. One
    /// that Kyverno ignores does not count, or it would hide that the cluster has no working policy.
    fn add_policies(
        &self,
        context: &ClusterContext<'_>,
        sync: &SyncResult,
        results: &HashMap<&ObjectKey, PolicyResults<'_>>,
        analysis: &mut Analysis,
    ) -> usize {
        // A rejected update is declared before the old version that stays, and is the one to show.
        let mut declared = BTreeMap::new();
        for policy in &sync.declared {
            declared.entry(policy.object.key()).or_insert(policy);
        }
        declared.retain(|key, it| is_policy(&it.object) || key.kind == "PolicyException");
        let first = analysis.policies.len();
        analysis.policies.extend(declared.iter().map(|(key, policy)| PolicySummary {
            seconds: (self.time_spent)(key).map(|time| time.as_secs_f64()),
            ..PolicySummary::new(policy, results.get(key), sync, context)
        }));
        // A rejected edit is reported as a denial, like any other rejected policy.
        let counts = |it: &PolicySummary| !it.is_ignored || !it.is_loaded;
        let summaries = declared.values().zip(&analysis.policies[first..]);
        summaries.filter(|(policy, summary)| is_policy(&policy.object) && counts(summary)).count()
    }

    fn namespace_levels(
        &self,
        sync: &SyncResult,
    ) -> impl Iterator<Item = ((Str, Str, Str), Level)> {
        let namespaces = sync.objects.iter().filter(|it| it.object.is("", "Namespace"));
        namespaces.filter_map(|ResourceResult { object, source, .. }| {
            let level = Profile::enforced_level(object.labels()).ok()?;
            let entry_point = self.manifests[(*source)?].entry_point.clone();
            Some(((self.name.clone(), entry_point, object.name().into()), level))
        })
    }

    /// What the applier deletes, and the data that Kyverno deletes because of the change. A cleanup
    /// policy deletes on a schedule, whatever the change is.
    fn deletions(&self, sync: &SyncResult) -> Vec<Deletion> {
        let by_applier = sync.deleted.iter().map(|it| {
            let kind = if it.is_recreated { DeletionType::Recreate } else { DeletionType::Delete };
            let place = (self.name, &self.manifests[it.source].entry_point);
            Deletion::new(place, kind, &it.object, &it.contents)
        });
        let by_kyverno = (sync.effects.iter())
            .filter(|it| {
                it.kind == EffectKind::Delete && it.bound_rule.rule().stage != Stage::Delete
            })
            .filter(|it| holds_data(&it.before))
            .map(|it| {
                Deletion::new((self.name, &Str::default()), DeletionType::Delete, &it.before, &[])
            });
        by_applier.chain(by_kyverno).collect()
    }

    /// A conflict or a loop between policies is reported once, however many objects run into it.
    fn problems(&self, sync: &SyncResult) -> impl Iterator<Item = Problem> {
        let mut seen = HashSet::default();
        let distinct =
            sync.problems.iter().filter(move |ManifestProblem { problem, source, field }| {
                let is_of_policies =
                    matches!(problem.code, Code::MutationConflict | Code::GenerateLoop);
                seen.insert((
                    &problem.message,
                    (!is_of_policies).then(|| (*source, field.to_string())),
                ))
            });
        distinct.map(|ManifestProblem { problem, source, field }| {
            let location = source.map(|id| self.manifests[id].manifest.locate(field).primary);
            problem.clone().at(location).in_cluster(self.name.clone())
        })
    }
}

/// Indexes into a resource's plugin results followed by its rule results.
fn listed_indexes(resource: &ResourceResult, listed: ListedResults) -> impl Iterator<Item = usize> {
    let (lists_all, plugins) = (listed == ListedResults::All, resource.plugin_results.len());
    let results = resource.results.iter().zip(plugins..);
    let listed =
        results.filter(move |(it, _)| lists_all || it.outcome.status > engine::Status::Pass);
    (0..plugins).chain(listed.map(|(_, index)| index))
}

/// Each distinct warning of admission once, at the first object that runs into it.
fn warnings(
    context: &ClusterContext<'_>,
    results: &[ResourceResult],
    resources: &[Arc<Resource>],
) -> Vec<Problem> {
    let (mut seen, mut problems) = (HashSet::default(), Vec::new());
    for (result, resource) in results.iter().zip(resources) {
        for warning in result.warnings.iter().filter(|it| seen.insert(&it.problem.message)) {
            problems.push(ResourceFindings::new(context, result, resource).of_warning(warning));
        }
    }
    problems
}
