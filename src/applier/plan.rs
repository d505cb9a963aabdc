//! Works out the creations, updates and deletions that applying a revision sends.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::helm::{is_helm_hook, meets_earlier_hook};
use super::input::{ManifestId, Pairing, SyncInput};
use super::method::ApplyMethod;
use super::namespace::lacks_namespace;
use super::order::{self, Phase};
use super::partial::{self, Completeness};
use super::prepared::{PreparedObject, PreparedObjects, with_defaults};
use super::step::Step;
use crate::admission::AdmissionMode;
use crate::kube::patch::{Merger, three_way_merge};
use crate::kube::{Kinds, Object, ObjectKey};
use crate::policy::is_definition;
use crate::value::{ByAddress, Value};

/// What an applier reads from the cluster before it sends anything.
pub trait LiveState: Sync {
    fn kinds(&self) -> &Kinds;
    fn get(&self, key: &ObjectKey) -> Option<&Value>;
    /// What one manifest has stored, where other overlays have objects with the same key.
    fn stored_by(&self, _manifest: ManifestId) -> Option<&Value> {
        None
    }
    /// Whether a snapshot has every live object of this kind.
    fn snapshot_covers(&self, group: &str, kind: &str) -> bool;
}

pub struct Applier<'a> {
    live: &'a dyn LiveState,
    mode: AdmissionMode,
    prepared: Option<&'a PreparedObjects>,
}

pub struct SyncPlan<'a> {
    applied: Vec<Step<'a>>,
    pruned: Vec<Step<'a>>,
    mode: AdmissionMode,
}

impl<'a> Applier<'a> {
    pub fn new(live: &'a dyn LiveState, mode: AdmissionMode) -> Self {
        Self { live, mode, prepared: None }
    }

    #[must_use]
    pub fn reusing(self, prepared: Option<&'a PreparedObjects>) -> Self {
        Self { prepared, ..self }
    }

    /// Sends what differs between `last_applied` and `desired`, and prunes what has gone.
    pub fn plan<'i>(
        &self,
        desired: &'i [SyncInput],
        last_applied: &'i [SyncInput],
    ) -> SyncPlan<'i> {
        let last_applied: Vec<_> =
            last_applied.par_iter().map(|input| (input, self.prepare(input))).collect();
        let mut earlier_versions: HashMap<_, Vec<_>> =
            HashMap::with_capacity_and_hasher(last_applied.len(), Default::default());
        for (input, object) in &last_applied {
            let version = (input.source, &object.namespaced);
            earlier_versions.entry(&object.key).or_default().push(version);
        }
        let applied: Vec<_> =
            desired.par_iter().map(|input| self.apply(input, &earlier_versions)).collect();
        let pruned = self.prune(&last_applied, &applied);
        SyncPlan { applied, pruned, mode: self.mode }
    }

    fn apply<'i>(
        &self,
        input: &'i SyncInput,
        earlier_versions: &HashMap<&ObjectKey, Vec<(ManifestId, &Value)>>,
    ) -> Step<'i> {
        let prepared = self.prepare(input);
        let (object, key) = (&prepared.namespaced, prepared.key.clone());
        let is_earlier = |source: ManifestId| match input.pairing {
            Pairing::ByKey => true,
            Pairing::With(paired) => source == paired,
            Pairing::Unpaired => false,
        };
        let versions = earlier_versions.get(&key).into_iter().flatten();
        let earlier: Vec<_> = versions.filter(|(id, _)| is_earlier(*id)).map(|it| it.1).collect();
        // Only a snapshot knows what others have set. Any other live object is our own simulation.
        let is_simulated = !self.live.snapshot_covers(&key.group, &key.kind);
        let live = match input.pairing {
            Pairing::With(id) if is_simulated => self.live.stored_by(id).or(self.live.get(&key)),
            Pairing::Unpaired if is_simulated => None,
            _ => self.live.get(&key),
        };
        let is_changed = !earlier.contains(&object);
        let is_sent = live.is_none() || (is_changed && !input.apply_method.only_creates(object));
        let may_patch =
            is_simulated && self.mode == AdmissionMode::Cluster && !is_always_created(object);
        let completeness = match may_patch {
            true => partial::completeness(input.apply_method, object),
            false => Completeness::Whole,
        };
        let creation = Step {
            input,
            key,
            old: Value::Null,
            new: complete(input, completeness, prepared.defaulted.clone()),
            unmerged: None,
            is_merge_deferred: false,
            is_sent,
            is_changed,
            completeness,
        };
        let is_created_anew = |live: &Value| {
            let is_helm = matches!(input.apply_method, ApplyMethod::Helm(_));
            is_sent && is_always_created(object) && !(is_helm && meets_earlier_hook(live, object))
        };
        let Some(live) = live.filter(|live| !is_created_anew(live)) else { return creation };
        let unmerged = is_simulated.then(|| creation.new.clone());
        let update = Step { old: live.clone(), unmerged, ..creation };
        let last = earlier.last().copied();
        match !is_sent && is_simulated && last == Some(object) && !is_definition(object) {
            true => Step { is_merge_deferred: true, ..update },
            false => self.merge(update, last, object),
        }
    }

    /// The step with the object that its update would send.
    pub fn merged<'i>(&self, step: &Step<'i>) -> Step<'i> {
        if !step.is_merge_deferred {
            return step.clone();
        }
        let object = &self.prepare(step.input).namespaced;
        self.merge(step.clone(), Some(object), object)
    }

    fn merge<'i>(&self, step: Step<'i>, last_applied: Option<&Value>, object: &Value) -> Step<'i> {
        let method = step.input.apply_method;
        let merger =
            if method.is_server_side(object) { Merger::ServerSide } else { Merger::Kubectl };
        // The API server keeps what it has allocated to a Service, even in a replacement.
        let merged = match step.is_sent && method.replaces(object) && !object.is("", "Service") {
            true => replacement(&step.old, object),
            false => three_way_merge(&step.old, last_applied, object, merger),
        };
        let defaulted = with_defaults(merged, self.live.kinds(), self.mode);
        let new = complete(step.input, step.completeness, defaulted);
        Step { new, is_merge_deferred: false, ..step }
    }

    fn prune<'i>(
        &self,
        last_applied: &[(&'i SyncInput, Arc<PreparedObject>)],
        applied: &[Step<'_>],
    ) -> Vec<Step<'i>> {
        if last_applied.is_empty() {
            return Vec::new();
        }
        let desired: HashSet<_> = applied.iter().map(|step| &step.key).collect();
        let mut pruned = HashSet::default();
        let deletion = |(input, prepared): &(&'i SyncInput, Arc<PreparedObject>)| {
            let object = &prepared.namespaced;
            if input.pairing != Pairing::Unpaired && desired.contains(&prepared.key) {
                return None;
            } else if input.namespace.is_empty() && lacks_namespace(object, self.live.kinds()) {
                // Flux could never create it.
                return None;
            }
            let key = object.key();
            let old = match input.pairing {
                Pairing::Unpaired => self.live.stored_by(input.source)?.clone(),
                _ => self.live.get(&key).filter(|_| pruned.insert(key.clone()))?.clone(),
            };
            Some(Step {
                input,
                key,
                old,
                new: Value::Null,
                unmerged: None,
                is_merge_deferred: false,
                is_sent: true,
                is_changed: true,
                completeness: Completeness::Whole,
            })
        };
        last_applied.iter().filter_map(deletion).collect()
    }

    fn prepare(&self, input: &SyncInput) -> Arc<PreparedObject> {
        let prepare = || Arc::new(PreparedObject::new(input, self.live.kinds(), self.mode));
        let Some(prepared) = self.prepared else { return prepare() };
        let key = (ByAddress(input.object.clone()), input.namespace.clone());
        prepared.get_or_make(key, |_| prepare())
    }
}

fn complete(input: &SyncInput, completeness: Completeness, defaulted: Value) -> Value {
    match completeness {
        Completeness::Partial => partial::with_live_fields(&input.object, defaulted),
        Completeness::Whole | Completeness::MayBePartial => defaulted,
    }
}

impl<'a> SyncPlan<'a> {
    /// One step for each desired manifest, in the order of the manifests.
    pub fn applied(&self) -> &[Step<'a>] {
        &self.applied
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step<'a>> {
        self.applied.iter().chain(&self.pruned)
    }

    pub fn phases(&self) -> Vec<Phase<'_>> {
        order::phases(&self.applied, &self.pruned)
    }

    /// Whether lookups find the step's object before it has been admitted.
    pub fn is_visible_early(&self, step: &Step<'_>) -> bool {
        order::is_visible_early(step, self.mode)
    }
}

/// The manifest, with the fields of the live object that a client cannot remove.
fn replacement(live: &Value, manifest: &Value) -> Value {
    let mut object = manifest.clone();
    let metadata = ["uid", "creationTimestamp", "generation", "resourceVersion"];
    for keys in metadata.iter().map(|key| vec!["metadata", key]).chain([vec!["status"]]) {
        if !live.at(&keys).is_null() {
            object.set(&keys, live.at(&keys).clone());
        }
    }
    object
}

/// An object with `generateName` is never updated. Nor is a hook: Helm and Argo CD delete it and
/// create it again.
fn is_always_created(object: &Value) -> bool {
    let annotations = object.annotations();
    object.name().is_empty()
        || is_helm_hook(object)
        || !matches!(annotations.text_at(&["argocd.argoproj.io/hook"]), "" | "Skip")
}
