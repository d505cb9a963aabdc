//! What to scan, and how.

use std::path::PathBuf;
use std::str::FromStr;

use crate::admission::AdmissionMode;
use crate::analysis::ListedResults;
use crate::report::FailOn;
use crate::secrets::SecretMask;
use crate::value::{Str, Value};

/// The default scans the current folder. Each field stands for a flag of `preadmit scan`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ScanOptions {
    /// Files and folders; `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// Policies to use in place of the discovered ones.
    pub policies: Vec<PathBuf>,
    /// Compare with the merge base of this revision and the head.
    pub base: Option<String>,
    /// Scan this revision in place of the work tree.
    pub head: Option<String>,
    /// The live cluster's objects.
    pub snapshot: Option<PathBuf>,
    /// Scan only this cluster.
    pub cluster: Option<String>,
    /// The namespace of namespaced objects that get none from anywhere; by default `default`.
    pub namespace: Option<String>,
    /// Who applies; by default the GitOps controller's service account.
    pub user: Option<String>,
    /// The groups of the user who applies.
    pub groups: Vec<String>,
    /// Which PolicyExceptions count: `all`, `none` or a namespace.
    pub exceptions: Option<String>,
    /// The cluster's Kyverno version, such as `1.19`.
    pub kyverno_version: Option<String>,
    /// The cluster's Kubernetes version, such as `1.34`.
    pub kubernetes_version: Option<String>,
    /// Evaluate each object alone, as the Kyverno CLI does.
    pub as_written: bool,
    /// Let the scan use the network.
    pub online: bool,
    /// Let the scan use the network for remote charts and bases only.
    pub fetches: bool,
    /// Which findings block.
    pub fail_on: FailOn,
    /// Unknown results and anything not checked block too.
    pub strict: bool,
    /// No policies or no resources is not an error.
    pub allows_empty: bool,
    /// Keep passes and skips among the report's results.
    pub lists_passes: bool,
    /// Do not mask the values of Secrets.
    pub shows_secrets: bool,
    /// Report the time that each policy takes.
    pub measures_time: bool,
    pub(crate) block_on: Vec<crate::config::BlockOn>,
    pub(crate) outside: crate::remote::Settings,
    pub(crate) shard: Option<Shard>,
    pub(crate) needs_one_cluster: bool,
    /// Clusters and revisions share no work, which must give the same report.
    pub(crate) forbids_reuse: bool,
    /// The contents of files that the scan sees in the head without their being written to disk.
    pub(crate) edits: Vec<(Str, Vec<u8>)>,
}

impl ScanOptions {
    pub(super) fn admission_mode(&self) -> AdmissionMode {
        if self.as_written { AdmissionMode::AsWritten } else { AdmissionMode::Cluster }
    }

    pub(super) fn listed_results(&self) -> ListedResults {
        if self.lists_passes { ListedResults::All } else { ListedResults::WithoutPassesAndSkips }
    }

    /// Masks the Secrets among `objects`, unless `--show-secrets` was passed.
    pub(super) fn secret_mask<'a>(&self, objects: impl Iterator<Item = &'a Value>) -> SecretMask {
        if self.shows_secrets { SecretMask::default() } else { SecretMask::new(objects) }
    }

    /// A snapshot or a state file describes one cluster, so the scan must have only one.
    pub(super) fn has_one_cluster(&self) -> bool {
        self.snapshot.is_some() || self.needs_one_cluster
    }
}

/// One of several runs that share a repository's clusters between them.
#[derive(Clone, Copy, Debug)]
pub struct Shard {
    /// Counted from 1.
    pub number: usize,
    pub count: usize,
}

impl Shard {
    pub fn takes(self, cluster: usize) -> bool {
        cluster % self.count + 1 == self.number
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        let parts = parts.filter(|(number, count)| (1..=*count).contains(number));
        let (number, count) = parts.ok_or("expected `I/N`, with I from 1 to N")?;
        Ok(Self { number, count })
    }
}
