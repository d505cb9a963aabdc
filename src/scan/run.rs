//! Turns the analyses of a workspace's clusters into the report.

use super::analyses::{Analyses, analyze};
use super::cluster_inputs::Simulation;
use super::error::ScanError;
use super::options::{ScanOptions, Shard};
use super::workspace::Workspace;
use crate::analysis::{Analysis, ClusterSummary};
use crate::compare::compare;
use crate::config::{BlockOn, today};
use crate::render::RenderState;
use crate::report::{self, Acceptances, Emptiness, Gate, Report, ReportBuilder};
use crate::secrets::SecretMask;
use crate::value::Str;

/// Renders a repository, simulates admission in each of its clusters, and reports the outcome.
///
/// ```
/// use preadmit::{Conclusion, Format, ScanOptions};
///
/// let mut options = ScanOptions::default();
/// options.paths.push("fixtures/demo".into());
/// let report = preadmit::scan(&options)?;
/// assert_eq!(report.conclusion(), Conclusion::Blocked);
/// report.write(Format::Json, &mut std::io::stdout())?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn scan(options: &ScanOptions) -> Result<Report, ScanError> {
    Ok(run(&Workspace::load(options)?, &|| {}).report)
}

pub struct FinishedScan {
    pub report: Report,
    /// The last cluster as the change leaves it. A scan that writes a state file has only that one.
    pub last_simulation: Option<Simulation>,
}

pub fn run(workspace: &Workspace<'_>, on_progress: &(dyn Fn() + Sync)) -> FinishedScan {
    let Workspace { options, mask, .. } = workspace;
    let (mut analyses, last_simulation) = analyze(workspace, on_progress);
    let manifests = workspace.clusters.iter().flat_map(|cluster| &cluster.sources);
    // A recording is committed, so it is masked even under `--show-secrets`.
    let recording_mask = || SecretMask::new(manifests.map(|it| &it.manifest.object));
    let of_lookups = workspace.remote.finish(recording_mask);
    let Analyses { head, base, under_base_policies } = &mut analyses;

    let builder = ReportBuilder {
        gate: Gate {
            fail_on: options.fail_on,
            strict: options.strict,
            blocks_on_weakening: workspace.block_on.contains(&BlockOn::Weakening),
            blocks_on_data_loss: workspace.block_on.contains(&BlockOn::DataLoss),
        },
        acceptances: Acceptances {
            entries: &workspace.acceptances,
            today: today(),
            covers_repository: workspace.covers_repository,
        },
        base: workspace.base.as_ref().map(|(commit, _)| commit.clone()),
        listed: options.listed_results(),
        mask,
    };
    let comparison = base.as_ref().map(|base| compare(head, base, &under_base_policies.findings));
    let mut report = builder.build(head, comparison);
    report.problems.extend(of_lookups.iter().map(|problem| report::Problem::new(problem, mask)));

    let emptiness = emptiness(workspace, base.as_ref());
    if options.shard.is_none() {
        report::warn_of_acceptances(&mut report);
    }
    report::finish(&mut report, &emptiness);
    if let Some(Shard { number, count }) = options.shard {
        let clusters = workspace.all_cluster_names.clone();
        report::shard::mark(&mut report, number, count, clusters, emptiness);
    }
    FinishedScan { report, last_simulation }
}

fn emptiness(workspace: &Workspace<'_>, base: Option<&Analysis>) -> Emptiness {
    let is_new = |name: &Str| workspace.clusters.iter().any(|it| it.name == *name && it.is_new());
    let in_base = base.into_iter().flat_map(|base| &base.clusters).filter(|it| !is_new(&it.name));
    let (without_policies, with_policies): (Vec<_>, Vec<_>) =
        in_base.partition(|cluster| cluster.policies == 0);
    let names =
        |clusters: Vec<&ClusterSummary>| clusters.iter().map(|it| it.name.clone()).collect();
    let partly_rendered = workspace.clusters.iter().filter(|cluster| {
        cluster.entry_points.iter().any(|(it, _)| it.state == RenderState::Skipped)
    });
    let (in_head, in_base) = (workspace.head_allows_empty, workspace.base_allows_empty);
    Emptiness {
        is_allowed: workspace.options.allows_empty || in_head && in_base,
        is_newly_allowed: in_head && !in_base,
        has_resources: workspace.clusters.iter().any(|cluster| cluster.has_resources()),
        clusters_without_policies_in_base: names(without_policies),
        clusters_with_policies_in_base: names(with_policies),
        clusters_partly_rendered: partly_rendered.map(|it| it.name.clone()).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Conclusion;

    #[test]
    fn an_edit_in_memory_changes_the_verdict_and_not_the_file() {
        let (folder, file) = (tempfile::tempdir().unwrap(), "web.yaml");
        let demo = std::path::Path::new("fixtures/pull-request");
        let denied = std::fs::read_to_string(demo.join("apps").join(file))
            .unwrap()
            .replace("privileged: false", "privileged: true");
        std::fs::write(folder.path().join(file), &denied).unwrap();
        let mut options = ScanOptions {
            paths: vec![folder.path().into()],
            policies: vec![demo.join("policies")],
            ..ScanOptions::default()
        };
        assert_eq!(scan(&options).unwrap().conclusion(), Conclusion::Blocked);

        let fixed = denied.replace("privileged: true", "privileged: false");
        options.edits.push((file.into(), fixed.into_bytes()));
        assert_eq!(scan(&options).unwrap().conclusion(), Conclusion::Clear);
        assert_eq!(std::fs::read_to_string(folder.path().join(file)).unwrap(), denied);
    }
}
