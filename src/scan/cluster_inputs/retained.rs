//! The base's objects that are not deleted when the head lacks them: those that the applier does
//! not prune, and those that may be in a part of the head that failed to render.

use foldhash::{HashMap, HashSet};

use super::side::Side;
use crate::analysis::InputManifest;
use crate::applier::{ManifestId, SyncInput};
use crate::kube::{Object, ObjectKey};
use crate::problem::Problem;
use crate::render::{EntryPoint, PruneSettings, RenderState, Renderer};
use crate::scan::revision::Revision;
use crate::value::Str;

/// The rendering problems of the cluster that the head has and the base does not.
pub fn newly_unchecked<'a>(cluster: &str, head: &'a Revision, base: &Revision) -> Vec<&'a Problem> {
    let is_new = |problem: &&Problem| {
        problem.cluster.as_ref().is_none_or(|name| name == cluster)
            && !base.unchecked().any(|old| old.is_same(problem))
    };
    head.unchecked().filter(is_new).collect()
}

#[derive(Default)]
pub struct Retained {
    pub all: HashSet<ManifestId>,
    /// Those of `all` that the head is known to have rendered, if it still had them.
    pub unpruned: HashSet<ManifestId>,
    /// The base's entry points whose Kustomization, release or Application the change deletes.
    pub deleted_entry_points: HashSet<Str>,
}

/// What becomes of one of the base's objects if the head lacks it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Removal {
    Deleted,
    NotPruned,
    /// The head may still deploy it, or its owner stays and goes on deploying it.
    Undecided,
}

/// A root deploys itself, so the chain of owners has no end.
const MAX_OWNERS: usize = 16;

struct Pruning<'a> {
    sources: &'a [InputManifest],
    /// The head's entry points, each with its number of objects.
    remaining: HashMap<&'a Str, &'a (EntryPoint, usize)>,
    skipped: HashSet<&'a ObjectKey>,
    /// For each entry point that the head lacks, the manifest of its owner if the head lacks that too.
    removed_owners: HashMap<&'a Str, ManifestId>,
    newly_unchecked: &'a [&'a Problem],
}

pub fn find(
    (head, base): (&Side, &Side),
    sources: &[InputManifest],
    (head_entry_points, base_entry_points): (&[(EntryPoint, usize)], &[EntryPoint]),
    newly_unchecked: &[&Problem],
) -> Retained {
    let remaining: HashMap<_, _> = head_entry_points.iter().map(|it| (&it.0.name, it)).collect();
    let skipped: HashSet<_> = head_entry_points.iter().flat_map(|(it, _)| &it.skipped).collect();
    let gone = base_entry_points.iter().filter(|it| !remaining.contains_key(&it.name));
    let removed_owners = gone.filter_map(|EntryPoint { name, owner, .. }| {
        // A manifest may leave its namespace to whoever applies it.
        let is_owner = |SyncInput { object, .. }: &&SyncInput| {
            object.is(owner.group(), owner.kind())
                && object.name() == owner.name()
                && ["", owner.namespace()].contains(&object.namespace())
        };
        let manifest = base.inputs.iter().find(is_owner)?.source;
        head.inputs.iter().find(is_owner).is_none().then_some((name, manifest))
    });
    let removed_owners = removed_owners.collect();
    let pruning = Pruning { sources, remaining, skipped, removed_owners, newly_unchecked };

    let mut retained = Retained::default();
    for id in base.inputs.iter().map(|input| input.source) {
        let removal = pruning.removal(id, MAX_OWNERS);
        retained.all.extend((removal != Removal::Deleted).then_some(id));
        retained.unpruned.extend((removal == Removal::NotPruned).then_some(id));
    }
    let deleted = pruning.removed_owners.iter().filter(|(_, owner)| !retained.all.contains(*owner));
    retained.deleted_entry_points = deleted.map(|(name, _)| Str::clone(name)).collect();
    retained
}

impl Pruning<'_> {
    fn removal(&self, id: ManifestId, owners_left: usize) -> Removal {
        let source @ InputManifest { manifest, entry_point, .. } = &self.sources[id];
        let PruneSettings { when_removed, with_owner, is_tracked } = manifest.pruning;
        let owner = self.removed_owners.get(entry_point).filter(|_| owners_left > 0);
        let is_pruned = match (self.remaining.get(entry_point), owner) {
            _ if !self.skipped.is_empty() && self.skipped.contains(&manifest.object.key()) => {
                return Removal::Undecided;
            }
            (_, Some(owner)) if self.removal(*owner, owners_left - 1) != Removal::Deleted => {
                return Removal::Undecided;
            }
            (_, Some(_)) => with_owner,
            _ if self.may_be_unrendered(source) => return Removal::Undecided,
            // The controller may see the removal before or after an edit of its own settings.
            (Some((after, _)), _) => {
                when_removed
                    || is_tracked && after.pruning.is_some_and(|it| it.deletes(&manifest.object))
            }
            (None, None) => with_owner,
        };
        if is_pruned { Removal::Deleted } else { Removal::NotPruned }
    }

    fn may_be_unrendered(&self, source: &InputManifest) -> bool {
        if self.newly_unchecked.is_empty() {
            return false;
        }
        let has_rendered = |(it, objects): &&(EntryPoint, usize)| {
            // Plain files fail one by one, but a build that lacks one input can lack anything.
            *objects > 0 && (it.state == RenderState::Complete || it.renderer == Renderer::Plain)
        };
        let path = source.manifest.location().file.path.clone();
        !self.remaining.get(&source.entry_point).is_some_and(has_rendered)
            || self
                .newly_unchecked
                .iter()
                .any(|problem| problem.file().is_none_or(|file| file == path))
    }
}
