//! The inputs for simulating one cluster: the head, the base and a snapshot.

mod hooks;
mod old_rules;
mod pairing;
mod releases;
mod removals;
mod retained;
mod side;
mod simulation;

use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
pub use old_rules::RuleEdits;
use rayon::prelude::*;
pub use removals::Removals;
use side::Side;
use simulation::Base;
pub use simulation::{Hooks, Simulation};

use super::error::Reason;
use super::options::ScanOptions;
use super::revision::Revision;
use super::state_file;
use crate::analysis::{InputManifest, Predecessor};
use crate::applier::{ApplyMethod, ManifestId, Pairing, SyncInput};
use crate::cluster::{Cluster, SyncCache};
use crate::graph::{Prior, Snapshot, complete_consequence, record_faults};
use crate::kube::Coverage;
use crate::policy::is_definition;
use crate::problem::{Code, Problem};
use crate::remote::Remote;
use crate::render::{EntryPoint, RenderedCluster, read_plain};
use crate::secrets;
use crate::secrets::SecretMask;
use crate::value::Str;

pub struct ClusterInputs {
    pub name: Str,
    /// Each entry point with its number of objects.
    pub entry_points: Vec<(EntryPoint, usize)>,
    /// Indexed by [`ManifestId`].
    pub sources: Vec<InputManifest>,
    pub head: Side,
    base: Option<Side>,
    /// The base gives the cluster exactly what the head does.
    is_untouched: bool,
    /// The base's manifests whose objects stay in the cluster even if the head lacks them.
    retained: HashSet<ManifestId>,
    pub removals: Removals,
    snapshot: Option<Vec<SyncInput>>,
    coverage: Option<Coverage>,
    /// The problems of reading the snapshot.
    pub problems: Vec<Problem>,
}

impl ClusterInputs {
    pub(super) fn new(
        root: &Path,
        options: &ScanOptions,
        (deployed, head): (RenderedCluster, &Revision),
        base: Option<(RenderedCluster, &Revision)>,
    ) -> Result<Self, Reason> {
        let mut entry_points: Vec<_> =
            deployed.entry_points.iter().map(|it| (it.clone(), 0)).collect();
        deployed.manifests.iter().for_each(|manifest| entry_points[manifest.entry_point].1 += 1);
        let (name, snapshot) =
            (deployed.name.clone(), options.snapshot.clone().or(deployed.snapshot.clone()));
        let is_untouched = snapshot.is_none()
            && base
                .as_ref()
                .is_some_and(|(it, base)| *it == deployed && head.has_settings_of(base, &name));
        let in_base = base.as_ref().map_or(0, |(it, base)| it.manifests.len() + base.named.len());
        let mut sources = Vec::with_capacity(deployed.manifests.len() + head.named.len() + in_base);
        let mut this = Self {
            name,
            entry_points,
            head: Side::new(options, deployed, head, &mut sources)?,
            base: None,
            is_untouched,
            retained: HashSet::default(),
            removals: Removals::default(),
            snapshot: None,
            coverage: None,
            problems: Vec::new(),
            sources,
        };
        if let Some((deployed, base)) = base {
            let installed = releases::Installed::new(&deployed.entry_points);
            let before = deployed.entry_points.clone();
            let mut side = Side::new(options, deployed, base, &mut this.sources)?;
            releases::compare(&mut this.head.inputs, &mut side.inputs, &installed, &this.sources);
            if !is_untouched || pairing::has_shared_keys(&this.head) {
                pairing::pair(&mut this.head, &mut side, &mut this.sources);
            }
            if !is_untouched {
                let entry_points = (&this.entry_points[..], &before[..]);
                hooks::run_again(&mut this.head, &side, &this.sources, entry_points);
                let (sides, unchecked) =
                    ((&this.head, &side), retained::newly_unchecked(&this.name, head, base));
                let retained = retained::find(sides, &this.sources, entry_points, &unchecked);
                this.removals = Removals::new(&this.name, sides, &retained, &this.sources, &before);
                this.retained = retained.all;
            }
            this.base = Some(side);
        }
        if let Some(path) = snapshot {
            this.read_snapshot(root, &path);
        }
        Ok(this)
    }

    fn read_snapshot(&mut self, root: &Path, path: &Path) {
        let (mut manifests, problems) = read_plain(root, &[path.into()]);
        self.problems = problems.into_iter().map(Problem::of_run).collect();
        if manifests.is_empty() && self.problems.is_empty() {
            let message =
                format!("the snapshot `{}` is empty, as if the cluster were", path.display());
            let problem = Problem::warning(Code::NotChecked, message);
            self.problems.push(
                problem.with_help("a `preadmit snapshot` that fails writes nothing").of_run(),
            );
        }
        for header in manifests.extract_if(.., |it| Coverage::is_header(&it.object)) {
            self.coverage = Some(super::snapshot_header::read(&header, &mut self.problems));
        }
        let inputs = manifests.into_iter().map(|manifest| {
            let object = state_file::restored(secrets::with_masks_unknown(&manifest.object));
            self.sources.push(InputManifest {
                manifest,
                entry_point: "snapshot".into(),
                is_deployed: false,
                is_from_chart: false,
                predecessor: Predecessor::Any,
            });
            let (source, user) = (self.sources.len() - 1, Str::default());
            SyncInput {
                object,
                source,
                namespace: "default".into(),
                user,
                apply_method: ApplyMethod::default(),
                obstacles: Vec::new(),
                is_in_crds_folder: false,
                is_update_uncertain: false,
                is_deployed: false,
                is_named: false,
                pairing: Pairing::ByKey,
            }
        });
        self.snapshot = Some(inputs.collect());
    }

    /// The number of manifests on both sides, for showing progress.
    pub fn work(&self) -> usize {
        self.head.inputs.len() + self.base.as_ref().map_or(0, |base| base.inputs.len())
    }

    /// Whether the change adds this cluster.
    pub fn is_new(&self) -> bool {
        self.base.as_ref().is_some_and(|base| base.inputs.iter().all(|input| !input.is_deployed))
    }

    /// Whether there is any object to check, apart from policies.
    pub fn has_resources(&self) -> bool {
        let sides = [&self.head].into_iter().chain(&self.base);
        let written = sides.flat_map(|side| &side.inputs).filter(|input| input.is_deployed);
        written.chain(self.snapshot.iter().flatten()).any(|input| !is_definition(&input.object))
    }

    /// Masks the Secrets that this cluster gets, and those that `cluster` holds.
    pub fn mask(&self, options: &ScanOptions, cluster: &Cluster) -> SecretMask {
        let written = self.sources.par_iter().map(|source| &source.manifest.object);
        let written: Vec<_> = written.filter(|object| SecretMask::reads(object)).collect();
        let objects = written.into_iter().chain(cluster.of_kind("", "Secret"));
        if options.shows_secrets { SecretMask::default() } else { SecretMask::new(objects) }
    }

    pub fn simulate(
        &self,
        scan: &ScanOptions,
        remote: &Remote,
        hooks: Hooks<'_>,
        cache: Option<&SyncCache>,
    ) -> Simulation {
        let snapshot = self.snapshot.as_deref();
        let start = || snapshot.map(|it| Cluster::from_snapshot(it, self.coverage.clone()));
        let is_untouched = self.is_untouched;
        let base =
            self.base.as_ref().map(|side| Base { side, retained: &self.retained, is_untouched });
        let mut simulation = simulation::run(&start, &self.head, base, scan, remote, hooks, cache);
        self.check_graphs(&mut simulation);
        simulation
    }

    /// The base is compared with itself, so that only the head can bring a new name or object.
    fn check_graphs(&self, simulation: &mut Simulation) {
        let objects = self.snapshot.as_ref().map(|it| it.iter().map(|input| &input.object));
        let snapshot = objects.map(|it| Snapshot::new(it, self.coverage.as_ref()));
        let (head, base) = (&self.head.graph, self.base.as_ref().map(|it| &it.graph));
        let prior = Prior::new(head, base, snapshot.as_ref());
        simulation.consequences = record_faults(head, prior, &mut simulation.head);
        if let Some((graph, sync)) =
            base.zip(simulation.base.as_mut()).filter(|_| !simulation.is_untouched)
        {
            record_faults(graph, Prior::new(graph, base, snapshot.as_ref()), sync);
        }
    }

    /// Adds what waits for each of this cluster's failed builds.
    pub(super) fn complete_consequences(&self, problems: &mut [Problem]) {
        let own =
            problems.iter_mut().filter(|it| it.cluster.as_ref().is_none_or(|it| *it == self.name));
        for consequence in own.filter_map(|it| it.holds_up.as_mut()) {
            let base = self.base.as_ref().map(|it| &it.graph);
            complete_consequence(Arc::make_mut(consequence), &self.head.graph, base);
        }
    }
}
