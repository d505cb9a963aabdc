//! The head's analysis, indexed for the questions that the comparison asks of it.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use super::identity::{FindingId, FindingIndex, ObjectId};
use crate::analysis::{Admission, Analysis, Finding, Operation, Sender};
use crate::problem::Problem;

pub(super) struct Head<'a> {
    pub analysis: &'a Analysis,
    /// The findings that are not known to be unchanged. The two indexes hold only these.
    pub compared: Vec<&'a Finding>,
    pub by_id: FindingIndex<'a, FindingId<'a>>,
    pub by_object: FindingIndex<'a, ObjectId<'a>>,
    objects: OnceCell<HashSet<ObjectId<'a>>>,
    operations: HashMap<ObjectId<'a>, Operation>,
    /// The problems that leave something unchecked in the head, and not in the base.
    newly_unchecked: Vec<&'a Problem>,
}

impl<'a> Head<'a> {
    pub fn new(analysis: &'a Analysis, base: &Analysis) -> Self {
        let old_problems: HashSet<_> = base.problems.iter().map(Problem::identity).collect();
        let unchecked = analysis.problems.iter().filter(|it| it.impact().leaves_unchecked());
        let compared: Vec<_> = analysis.findings.iter().filter(|it| !it.is_as_in_base).collect();
        let operation =
            |it: &'a Admission| (ObjectId::new(&it.cluster, &it.resource), it.operation);
        Self {
            analysis,
            by_id: FindingIndex::new(compared.iter().copied(), FindingId::of),
            by_object: FindingIndex::new(compared.iter().copied(), ObjectId::of),
            compared,
            objects: OnceCell::new(),
            operations: requests_of_repository(analysis).map(operation).collect(),
            newly_unchecked: unchecked
                .filter(|it| !old_problems.contains(&it.identity()))
                .collect(),
        }
    }

    /// The requests that the change itself sends.
    pub fn requests(&self) -> impl Iterator<Item = &'a Admission> + Clone + use<'a> {
        requests_of_repository(self.analysis)
    }

    /// What the change does to the finding's object, or to the workload or trigger behind it.
    pub fn operation_on(&self, finding: &Finding) -> Option<Operation> {
        let resource = finding.owner.as_ref().unwrap_or(&finding.resource);
        self.operations.get(&ObjectId::new(&finding.cluster, resource)).copied()
    }

    /// Whether the head still has the finding's object. An object that is not pruned leaves git
    /// without a DELETE request, so the requests cannot tell.
    pub fn has_object_of(&self, finding: &'a Finding) -> bool {
        let all = self.analysis.objects.iter().map(|(cluster, it)| ObjectId::new(cluster, it));
        !self.by_object.get(ObjectId::of(finding)).is_empty()
            || self
                .objects
                .get_or_init(|| all.collect())
                .contains(&ObjectId::new(&finding.cluster, &finding.resource))
    }

    /// Whether part of the cluster was checked in the base and could not be in the head.
    pub fn is_newly_incomplete(&self, cluster: &str) -> bool {
        self.newly_unchecked.iter().any(|it| it.cluster.as_ref().is_none_or(|it| it == cluster))
    }
}

fn requests_of_repository(analysis: &Analysis) -> impl Iterator<Item = &Admission> + Clone {
    analysis.admissions.iter().filter(|it| it.by == Sender::Repository)
}
