//! Simulates and analyses the clusters of a workspace, a few at a time.

use rayon::prelude::*;

use super::cluster_inputs::{ClusterInputs, Hooks, RuleEdits, Simulation};
use super::timings::Timings;
use super::workspace::Workspace;
use crate::analysis::{Analysis, ClusterAnalyzer, ComparedObjects, ListedResults};
use crate::cluster::SyncCache;

/// The cache may always hold this many objects, and otherwise twice those of the largest cluster.
/// Clusters that have little in common would else fill the memory.
const MIN_CACHED_OBJECTS: usize = 20_000;

/// One analysis for each way in which the clusters are synced.
#[derive(Default)]
pub struct Analyses {
    pub head: Analysis,
    pub base: Option<Analysis>,
    /// The head's objects under the base's policies.
    pub under_base_policies: Analysis,
}

/// Also gives the simulation of the last cluster.
pub fn analyze(
    workspace: &Workspace<'_>,
    on_progress: &(dyn Fn() + Sync),
) -> (Analyses, Option<Simulation>) {
    let mut all = Analyses {
        head: workspace.head.clone(),
        base: workspace.base.as_ref().map(|(_, analysis)| analysis.clone()),
        under_base_policies: Analysis::default(),
    };
    let Workspace { clusters, options, .. } = workspace;
    let largest = clusters.iter().map(ClusterInputs::work).max().unwrap_or_default();
    let mut cache = workspace.reuses_work.then(SyncCache::default);
    // Only one batch's simulations are in memory at a time. The first cluster runs alone, so that the
    // others find its work done. Rounds of fetching are counted for one cluster at a time.
    let batch_size = if options.online { 1 } else { rayon::current_num_threads() };
    let (first, rest) = clusters.split_at(clusters.len().min(1));
    let mut last_simulation = None;
    for batch in [first].into_iter().chain(rest.chunks(batch_size)) {
        if let Some(cache) = &mut cache
            && cache.object_count() > MIN_CACHED_OBJECTS.max(2 * largest)
        {
            *cache = SyncCache::default();
        }
        let analyze = |cluster: &ClusterInputs| {
            let (analyses, simulation) =
                analyze_one(workspace, cluster, cache.as_ref(), on_progress);
            let is_last = clusters.last().is_some_and(|last| std::ptr::eq(last, cluster));
            (analyses, is_last.then_some(simulation))
        };
        let analyzed: Vec<_> = batch.par_iter().map(analyze).collect();
        for (Analyses { head, base, under_base_policies }, simulation) in analyzed {
            all.head.append(head);
            all.base.iter_mut().zip(base).for_each(|(all, base)| all.append(base));
            all.under_base_policies.append(under_base_policies);
            last_simulation = simulation;
        }
    }
    (all, last_simulation)
}

fn analyze_one(
    workspace: &Workspace<'_>,
    cluster: &ClusterInputs,
    cache: Option<&SyncCache>,
    on_progress: &(dyn Fn() + Sync),
) -> (Analyses, Simulation) {
    let timings = workspace.options.measures_time.then(Timings::default);
    let observer = timings.as_ref().map(|timings| timings as _);
    let mut simulation = workspace.simulate(cluster, Hooks { observer, on_progress }, cache);
    let Simulation { cluster: state, head, base, is_untouched, rule_edits, consequences } =
        &mut simulation;
    let edits_rules = !matches!(rule_edits, RuleEdits::None);
    let compared = base
        .as_mut()
        .filter(|_| !*is_untouched)
        .map(|base| ComparedObjects::of_pruned_base(head, base, &cluster.sources, edits_rules));
    let analyzer = ClusterAnalyzer {
        name: &cluster.name,
        entry_points: &cluster.entry_points,
        manifests: &cluster.sources,
        mask: &cluster.mask(workspace.options, state),
        consequences,
        listed: workspace.options.listed_results(),
        relevances: compared.as_ref().map_or(&[], |it| &it.head),
        time_spent: &|policy| timings.as_ref().map(|timings| timings.of(policy)),
    };
    let mut analyses = Analyses::default();
    analyzer.add(head, &mut analyses.head);
    cluster.removals.add_to(&cluster.name, &mut analyses.head);
    if *is_untouched {
        analyses.base = Some(analyses.head.mirror_as_base());
    } else if let Some((sync, compared)) = base.as_ref().zip(compared.as_ref()) {
        let analyzer = ClusterAnalyzer { relevances: &compared.base, ..analyzer };
        analyzer.add(sync, analyses.base.insert(Analysis::default()));
    }
    if let RuleEdits::WithObjects(sync) = rule_edits {
        let listed = ListedResults::WithoutPassesAndSkips;
        let analyzer = ClusterAnalyzer { listed, relevances: &[], ..analyzer };
        analyzer.add(sync, &mut analyses.under_base_policies);
    }
    (analyses, simulation)
}
