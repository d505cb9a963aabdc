//! All that a scan found in one revision.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::admission::Admission;
use super::deletion::Deletion;
use super::effect::Effect;
use super::finding::Finding;
use super::policy_summary::PolicySummary;
use super::resource::Resource;
use super::status::Counts;
use crate::kube::pod_security::Level;
use crate::problem::Problem;
use crate::value::Str;

/// Each list has one cluster's items after another's.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    pub clusters: Vec<ClusterSummary>,
    pub entry_points: Vec<EntryPointSummary>,
    /// Policies and PolicyExceptions.
    pub policies: Vec<PolicySummary>,
    /// Counts every result, including passes and skips that `findings` leaves out.
    pub counts: Counts,
    pub findings: Vec<Finding>,
    /// Every evaluated object with its cluster, including those without a request or a finding.
    pub objects: Vec<(Str, Arc<Resource>)>,
    /// The level of Pod Security that each Namespace enforces, by its cluster, entry point and name.
    pub namespace_levels: BTreeMap<(Str, Str, Str), Level>,
    pub admissions: Vec<Admission>,
    pub effects: Vec<Effect>,
    pub deletions: Vec<Deletion>,
    pub problems: Vec<Problem>,
    /// The number of YAML and JSON files that were read.
    pub files: usize,
    /// The number of documents in those files that are not Kubernetes objects.
    pub other_documents: usize,
}

impl Analysis {
    /// For a cluster that the change leaves alone. Marks every finding as one that the base has too,
    /// and gives an analysis for the base, with the same policies and problems.
    pub fn mirror_as_base(&mut self) -> Self {
        self.findings.iter_mut().for_each(|finding| finding.is_as_in_base = true);
        Self {
            clusters: self.clusters.clone(),
            policies: self.policies.clone(),
            namespace_levels: self.namespace_levels.clone(),
            problems: self.problems.clone(),
            ..Self::default()
        }
    }

    pub fn append(&mut self, other: Self) {
        let Self {
            clusters,
            entry_points,
            policies,
            counts,
            findings,
            objects,
            namespace_levels,
            admissions,
            effects,
            deletions,
            problems,
            files,
            other_documents,
        } = other;
        self.clusters.extend(clusters);
        self.entry_points.extend(entry_points);
        self.policies.extend(policies);
        self.counts.add_all(counts);
        // The only cluster's findings may be too many to copy.
        match self.findings.is_empty() {
            true => self.findings = findings,
            false => self.findings.extend(findings),
        }
        self.objects.extend(objects);
        self.namespace_levels.extend(namespace_levels);
        self.admissions.extend(admissions);
        self.effects.extend(effects);
        self.deletions.extend(deletions);
        self.problems.extend(problems);
        self.files += files;
        self.other_documents += other_documents;
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClusterSummary {
    pub name: Str,
    pub resources: usize,
    pub policies: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct EntryPointSummary {
    pub cluster: Str,
    pub name: Str,
    /// `plain`, `kustomize` or `helm`.
    pub renderer: Str,
    pub resources: usize,
}
