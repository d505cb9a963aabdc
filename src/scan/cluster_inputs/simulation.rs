//! Runs the syncs for one cluster: the base's, if there is a base, and then the head's.

use foldhash::HashSet;

use super::old_rules::{self, RuleEdits};
use super::side::Side;
use crate::applier::{ManifestId, Pairing, SyncInput};
use crate::cluster::{
    Cluster, OnDenial, PolicySelection, Sender, SyncCache, SyncOptions, SyncResult, sync,
};
use crate::engine::Observer;
use crate::graph::Consequences;
use crate::kube::{ExternalCall, Object};
use crate::remote::Remote;
use crate::scan::options::ScanOptions;
use crate::value::{Str, Value};

/// Callbacks that follow a simulation.
#[derive(Clone, Copy)]
pub struct Hooks<'a> {
    pub observer: Option<&'a dyn Observer>,
    pub on_progress: &'a (dyn Fn() + Sync),
}

pub struct Simulation {
    /// The cluster after the head's sync.
    pub cluster: Cluster,
    pub head: SyncResult,
    pub base: Option<SyncResult>,
    /// The change leaves the cluster alone, so nothing in `head` is new. `base` then lacks its Pods.
    pub is_untouched: bool,
    pub rule_edits: RuleEdits,
    /// What the head's refusals hold up.
    pub consequences: Consequences,
}

pub struct Base<'a> {
    pub side: &'a Side,
    /// The manifests whose objects stay in the cluster even if the head lacks them.
    pub retained: &'a HashSet<ManifestId>,
    /// The base gives the cluster exactly what the head does, and there is no snapshot.
    pub is_untouched: bool,
}

/// `from_snapshot` builds the cluster of the snapshot, if there is one.
pub fn run(
    from_snapshot: &dyn Fn() -> Option<Cluster>,
    head: &Side,
    base: Option<Base<'_>>,
    scan: &ScanOptions,
    remote: &Remote,
    hooks: Hooks<'_>,
    cache: Option<&SyncCache>,
) -> Simulation {
    let groups: Vec<_> = scan.groups.iter().map(Str::from).collect();
    let options = SyncOptions {
        mode: scan.admission_mode(),
        policies: match scan.policies.is_empty() {
            true => PolicySelection::All,
            false => PolicySelection::NamedOnly,
        },
        on_denial: OnDenial::Reject,
        rendering: head.rendering,
        is_rendered_apart_from_kyverno: head.is_rendered_apart_from_kyverno,
        lists_faults: base.is_some() || !scan.as_written,
        checks_pods: true,
        install: &head.install,
        kubernetes_version: head.kubernetes_version,
        extra_schemas: &head.extra_schemas,
        groups: &groups,
        external: &|call: ExternalCall<'_>| remote.answer(call),
        observer: hooks.observer,
        on_progress: hooks.on_progress,
    };
    let mut cluster = from_snapshot().unwrap_or_default();
    let Some(base) = base else {
        let head = sync(&mut cluster, &head.inputs, &[], options, cache);
        return Simulation {
            cluster,
            head,
            base: None,
            is_untouched: false,
            rule_edits: RuleEdits::None,
            consequences: Consequences::default(),
        };
    };
    let base_options = SyncOptions {
        on_denial: OnDenial::Store,
        rendering: base.side.rendering,
        is_rendered_apart_from_kyverno: base.side.is_rendered_apart_from_kyverno,
        install: &base.side.install,
        kubernetes_version: base.side.kubernetes_version,
        extra_schemas: &base.side.extra_schemas,
        observer: None,
        checks_pods: !base.is_untouched,
        ..options
    };
    let mut base_result = sync(&mut cluster, &base.side.inputs, &[], base_options, cache);
    let under_old_rules = |inputs: &[SyncInput]| {
        let options = SyncOptions { on_progress: &|| {}, ..base_options };
        sync(&mut from_snapshot().unwrap_or_default(), inputs, &[], options, cache)
    };
    let rule_edits = match base.is_untouched {
        true => RuleEdits::None,
        false => old_rules::evaluate(head, base.side, under_old_rules),
    };
    if let Some(live) = from_snapshot() {
        cluster = live.with_uncovered_from(&cluster);
    }
    cluster.keep_versions(paired_versions(&base, head, &base_result));
    let head_result = sync(&mut cluster, &head.inputs, &last_applied(&base, head), options, cache);
    // An object that the base could not store is sent again, and that request needs a comparison.
    let is_untouched =
        base.is_untouched && head_result.objects.iter().all(|it| it.request.is_none());
    if base.is_untouched && !is_untouched {
        let options = SyncOptions { checks_pods: true, on_progress: &|| {}, ..base_options };
        base_result = sync(&mut Cluster::default(), &base.side.inputs, &[], options, cache);
    }
    Simulation {
        cluster,
        head: head_result,
        base: Some(base_result),
        is_untouched,
        rule_edits,
        consequences: Consequences::default(),
    }
}

/// What the base's manifests have stored, where the store alone cannot tell which overlay's it is.
/// The version of a manifest that must not be pruned is left out, so that it is not deleted.
fn paired_versions<'a>(
    base: &Base<'_>,
    head: &Side,
    result: &'a SyncResult,
) -> impl Iterator<Item = (ManifestId, Value)> + use<'a> {
    let dropped = base.side.inputs.iter().filter(|it| it.pairing == Pairing::Unpaired);
    let dropped = dropped.map(|it| it.source).filter(|id| !base.retained.contains(id));
    let paired = head.inputs.iter().filter_map(|it| match it.pairing {
        Pairing::With(id) => Some(id),
        Pairing::ByKey | Pairing::Unpaired => None,
    });
    let wanted: HashSet<_> = paired.chain(dropped).collect();
    let written = result.objects.iter().filter(|it| it.sender == Sender::Repository);
    written.filter_map(move |it| Some((*wanted.get(&it.source?)?, it.object.clone())))
}

/// The base's inputs, without those that the head lacks and that must not be pruned.
fn last_applied(base: &Base<'_>, head: &Side) -> Vec<SyncInput> {
    let mut in_head = HashSet::default();
    if !base.retained.is_empty() {
        in_head.extend(head.inputs.iter().map(|input| input.object.key()));
    }
    let is_tracked =
        |it: &&SyncInput| !base.retained.contains(&it.source) || in_head.contains(&it.object.key());
    base.side.inputs.iter().filter(is_tracked).cloned().collect()
}
