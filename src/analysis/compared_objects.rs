//! Decides which results a comparison needs as findings. Nearly all objects fare the same in both
//! revisions, and their findings would take most of its time and memory.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::input_manifest::InputManifest;
use super::resource::{display_name, stable_name};
use crate::cluster::{ResourceResult, SyncResult};
use crate::engine::{Outcome, Status};
use crate::kube::Object;

/// What a comparison needs of one object's results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relevance {
    /// Its findings, as without a base.
    Findings,
    /// Its passes and skips too, which tell a fixed violation from an unchecked one.
    AllResults,
    /// Nothing: the change leaves it alone, and it has the same results as in the base.
    Unchanged,
}

/// Each list has one item for each object of its sync.
pub struct ComparedObjects {
    pub head: Vec<Relevance>,
    pub base: Vec<Relevance>,
}

/// The results that the comparison takes for those of one object. Overlays may have several.
#[derive(Default)]
struct Group {
    /// Indexes into the head's objects, and into the base's.
    members: [Vec<usize>; 2],
    /// It is the first to show that a rule has some action, or to run into some warning.
    is_representative: bool,
}

impl ComparedObjects {
    /// Removes the unchanged objects from `base`, and gives the relevance of every object that is
    /// left in either sync. If the change edits a rule, any pass may show what the edit does.
    pub fn of_pruned_base(
        head: &SyncResult,
        base: &mut SyncResult,
        manifests: &[InputManifest],
        edits_rules: bool,
    ) -> Self {
        let sides = [&head.objects, &base.objects];
        let mut relevances = sides.map(|objects| vec![Relevance::Findings; objects.len()]);
        for Group { members, is_representative } in groups(sides) {
            let [new, old] =
                [0, 1].map(|side| members[side].iter().map(move |at| &sides[side][*at]));
            // An edited workload or trigger brings its Pod or its generated objects into the
            // comparison of the old rules with the new ones.
            let may_show_rule_edit =
                edits_rules && new.clone().any(|it| it.created_by.is_some() && has_findings(it));
            let is_as_in_base = !is_representative
                && !may_show_rule_edit
                && new.len() == old.len()
                && new
                    .clone()
                    .zip(old.clone())
                    .all(|(new, old)| fares_the_same(new, old, manifests));
            let relevance = if is_as_in_base {
                Relevance::Unchanged
            } else if edits_rules
                || is_representative
                || new.clone().any(|it| it.is_changed)
                || new.chain(old).any(has_findings)
            {
                Relevance::AllResults
            } else {
                Relevance::Findings
            };
            for (relevances, members) in relevances.iter_mut().zip(&members) {
                members.iter().for_each(|at| relevances[*at] = relevance);
            }
        }
        let [in_head, mut in_base] = relevances;
        let mut remaining = in_base.iter();
        base.objects.retain(|_| remaining.next() != Some(&Relevance::Unchanged));
        in_base.retain(|it| *it != Relevance::Unchanged);
        Self { head: in_head, base: in_base }
    }
}

fn groups(sides: [&Vec<ResourceResult>; 2]) -> impl Iterator<Item = Group> {
    let mut groups: HashMap<_, Group> =
        HashMap::with_capacity_and_hasher(sides[0].len(), Default::default());
    for (side, objects) in sides.into_iter().enumerate() {
        let (mut actions, mut warnings) = (HashSet::default(), HashSet::default());
        for (at, resource) in objects.iter().enumerate() {
            let (object, kind) = (&resource.object, resource.object.kind());
            let key = [kind, object.namespace(), stable_name(kind, display_name(object))];
            let group = groups.entry(key).or_default();
            group.members[side].push(at);
            // The levels of Pod Security are read from the Namespaces.
            group.is_representative |= kind == "Namespace";
            for result in &resource.results {
                group.is_representative |=
                    actions.insert((Arc::as_ptr(&result.bound_rule), result.action));
            }
            for warning in &resource.warnings {
                group.is_representative |= warnings.insert(&warning.problem.message);
            }
        }
    }
    groups.into_values()
}

fn fares_the_same(new: &ResourceResult, old: &ResourceResult, manifests: &[InputManifest]) -> bool {
    let Some((ours, theirs)) = new.source.zip(old.source) else { return false };
    let (ours, theirs) = (&manifests[ours], &manifests[theirs]);
    // An unknown result counts as new if the change edits the object's workload or trigger.
    let may_count_as_new =
        new.created_by.is_some() && outcomes(new).any(|it| it.status == Status::Unknown);
    // Who is exempt in the base tells whether a new exception lets more through.
    let is_exempt = outcomes(new).any(|it| !it.exceptions.is_empty());
    new.request.is_none()
        && !(new.is_changed || may_count_as_new || is_exempt)
        && (&ours.entry_point, ours.is_deployed) == (&theirs.entry_point, theirs.is_deployed)
        && ours.predecessor.includes(&theirs.entry_point)
        && new.results == old.results
        && new.plugin_results == old.plugin_results
        && new.object == old.object
}

fn outcomes(resource: &ResourceResult) -> impl Iterator<Item = &Outcome> {
    let of_plugins = resource.plugin_results.iter().map(|it| &it.outcome);
    resource.results.iter().map(|it| &it.outcome).chain(of_plugins)
}

fn has_findings(resource: &ResourceResult) -> bool {
    !resource.plugin_results.is_empty()
        || outcomes(resource).any(|it| it.status > Status::Pass || !it.exceptions.is_empty())
}
