//! Reuses what admission made of creating an object. That is the base's request, the head's check of
//! an unchanged object, and the request of every cluster that gets the object.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::reads::{ClusterState, Recorder, Recording};
use crate::admission::{AdmissionResult, Purpose, Submission};
use crate::cache::object_memo::ConcurrentMap;
use crate::cluster::api_server::ClusterApiServer;
use crate::cluster::context::SyncContext;
use crate::cluster::state::Cluster;
use crate::kube::Requester;
use crate::policy::BoundRule;
use crate::value::{ByAddress, Value};

/// How many results are kept for one object. Clusters that answer its lookups differently, such as
/// staging and production, each need one.
const MAX_VARIANTS: usize = 4;

/// A request to create an object, or the first Pod of a workload.
pub struct Creation<'a> {
    /// The object, or the Pod's workload.
    pub object: &'a Value,
    pub requester: &'a Arc<Requester>,
    pub submission: Submission<'a>,
    /// The validating rules that are left out, with their variants.
    pub skipped_rules: &'a [Arc<BoundRule>],
    pub lists_faults: bool,
}

#[derive(Default)]
pub(super) struct Admissions {
    /// By object, and by whether the request is for its Pod.
    recorded: ConcurrentMap<(ByAddress, bool), Vec<Arc<Recorded>>>,
    misses: AtomicUsize,
}

impl Admissions {
    pub fn count(&self) -> usize {
        self.recorded.len()
    }

    /// How many requests have had no result to reuse.
    pub fn misses(&self) -> usize {
        self.misses.load(Ordering::Relaxed)
    }
}

struct Recorded {
    requester: Arc<Requester>,
    written: Option<ByAddress>,
    /// Without its `written`.
    submission: Submission<'static>,
    skipped_rules: Box<[Arc<BoundRule>]>,
    lists_faults: bool,
    recording: Recording,
    result: AdmissionResult,
}

impl Recorded {
    fn is_for(&self, creation: &Creation<'_>) -> bool {
        let Creation { object: _, requester, submission, skipped_rules, lists_faults } = *creation;
        let Submission {
            written,
            options,
            is_from_template: _,
            is_known_to_be_applied,
            old_object: _,
            purpose,
        } = submission;
        // Only a quota tells a request that is sent from one that is merely checked.
        let is_same_purpose = purpose == self.submission.purpose
            || ![purpose, self.submission.purpose].contains(&Purpose::CheckLive)
                && !self.recording.reads.iter().any(|it| it.has_found_quota());
        is_same_purpose
            && lists_faults == self.lists_faults
            && options == self.submission.options
            && is_known_to_be_applied == self.submission.is_known_to_be_applied
            && written.cloned().map(ByAddress) == self.written
            && skipped_rules.iter().map(Arc::as_ptr).eq(self.skipped_rules.iter().map(Arc::as_ptr))
            && *requester == self.requester
    }
}

/// Serves one phase of a sync, during which the cluster does not change.
pub struct AdmissionReuse<'a> {
    admissions: Arc<Admissions>,
    state: ClusterState<'a>,
    context: &'a SyncContext<'a>,
}

impl<'a> AdmissionReuse<'a> {
    /// `None` if an observer must see every evaluation, or if the cluster has a snapshot. Requests
    /// are then merged with its objects, and seldom repeat.
    pub fn new(cluster: &'a Cluster, context: &'a SyncContext<'a>) -> Option<Self> {
        let cache = context.cache()?;
        (context.options().observer.is_none() && !cluster.has_snapshot()).then(|| Self {
            admissions: cache.admissions(context.environment(cluster)),
            state: ClusterState::new(ClusterApiServer { cluster, context }),
            context,
        })
    }

    /// `admit` must depend only on `creation` and on what it reads through the recorder.
    pub fn get_or_admit(
        &self,
        creation: &Creation<'_>,
        admit: impl FnOnce(Option<&Recorder<'_>>) -> AdmissionResult,
    ) -> AdmissionResult {
        // Passing a limit counts towards disabling a policy, which a reused result would not.
        let overruns = self.context.overruns();
        if overruns.has_any() {
            return admit(None);
        }
        let key = (ByAddress(creation.object.clone()), creation.submission.is_from_template);
        for index in 0..MAX_VARIANTS {
            let variant = self.admissions.recorded.get(&key).and_then(|it| it.get(index).cloned());
            let Some(variant) = variant else { break };
            let Recording { reads, matched_exceptions } = &variant.recording;
            if variant.is_for(creation) && reads.iter().all(|it| self.state.agrees_with(it)) {
                self.context.record_matched(matched_exceptions.iter());
                return variant.result.clone();
            }
        }
        self.admissions.misses.fetch_add(1, Ordering::Relaxed);
        let recorder = Recorder::new(&self.state);
        let result = admit(Some(&recorder));
        if let Some(recording) = recorder.finish().filter(|_| !overruns.has_any()) {
            let recorded = Arc::new(Recorded {
                requester: Arc::clone(creation.requester),
                written: creation.submission.written.cloned().map(ByAddress),
                submission: Submission { written: None, ..creation.submission },
                skipped_rules: creation.skipped_rules.into(),
                lists_faults: creation.lists_faults,
                recording,
                result: result.clone(),
            });
            let mut variants = self.admissions.recorded.entry(key).or_default();
            variants.truncate(MAX_VARIANTS - 1);
            variants.insert(0, recorded);
        }
        result
    }
}
