//! Runs admission and single rules against the cluster's current state. Every rule that a sync
//! evaluates goes through here.

use std::sync::Arc;

use super::api_server::ClusterApiServer;
use super::context::SyncContext;
use super::lookups::{ClusterLookups, Reader};
use super::reuse::{AdmissionReuse, Creation, Recorder};
use super::state::Cluster;
use crate::admission::{AdmissionChain, AdmissionResult, Purpose, RequestLookups, Submission};
use crate::applier::LiveState;
use crate::engine::{Fault, Outcome, RuleResult, Wanted};
use crate::kube::{Request, Requester};
use crate::policy::{BoundRule, Stage};
use crate::value::Value;

#[derive(Clone, Copy)]
pub struct Evaluator<'a> {
    cluster: &'a Cluster,
    context: &'a SyncContext<'a>,
    chain: AdmissionChain<'a>,
    reuse: Option<&'a AdmissionReuse<'a>>,
    /// Set while [`Self::submit`] and [`Self::faults`] work on a result that may be reused.
    recorder: Option<&'a Recorder<'a>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(cluster: &'a Cluster, context: &'a SyncContext<'a>) -> Self {
        let chain = AdmissionChain {
            mode: context.options().mode,
            policies: cluster.registry().policies(),
            kinds: cluster.kinds(),
            install: context.install(),
            overruns: context.overruns(),
            observer: context.options().observer,
        };
        Self { cluster, context, chain, reuse: None, recorder: None }
    }

    #[must_use]
    pub fn reusing(self, reuse: Option<&'a AdmissionReuse<'a>>) -> Self {
        Self { reuse, ..self }
    }

    /// An earlier result for the same creation, or else that of `admit`. It must read the cluster
    /// only through [`Self::submit`] and [`Self::faults`] of the evaluator that it is given.
    pub fn reuse_or(
        &self,
        creation: &Creation<'_>,
        admit: impl FnOnce(&Evaluator<'_>) -> AdmissionResult,
    ) -> AdmissionResult {
        let Some(reuse) = self.reuse else { return admit(self) };
        reuse.get_or_admit(creation, |recorder| admit(&Evaluator { recorder, ..*self }))
    }

    /// For evaluations that `explain` and the timings should not show.
    #[must_use]
    pub fn without_observer(self) -> Self {
        Self { chain: AdmissionChain { observer: None, ..self.chain }, ..self }
    }

    pub fn cluster(&self) -> &'a Cluster {
        self.cluster
    }

    pub fn context(&self) -> &'a SyncContext<'a> {
        self.context
    }

    pub fn request(&self, old: Value, new: Value, requester: &Arc<Requester>) -> Request {
        Request::new(old, new, requester, self.cluster.kinds())
    }

    /// Whether a rule of one of these stages may match a request of this kind.
    pub fn has_rules_for(&self, stages: &[Stage], request: &Request) -> bool {
        self.chain.policies.candidates(request).iter().any(|it| stages.contains(&it.rule().stage))
    }

    pub fn kyverno_ignores(&self, request: &Request) -> bool {
        self.chain.kyverno_ignores(request)
    }

    /// Admits a request of Kyverno's controllers.
    pub fn admit(&self, request: &Request, purpose: Purpose) -> AdmissionResult {
        self.submit(request, Submission::of_controller(purpose), &|_| false)
    }

    pub fn submit(
        &self,
        request: &Request,
        submission: Submission<'_>,
        skips_validation: Wanted<'_>,
    ) -> AdmissionResult {
        let admission = self.reading_during(request, |lookups| {
            self.chain.admit(request, submission, lookups, skips_validation)
        });
        self.recorder.inspect(|recorder| recorder.add_exceptions(&admission.results));
        self.record_exceptions(&admission.results);
        admission
    }

    /// Evaluates rules outside admission, where lookups see the store as it is.
    pub fn evaluate(
        &self,
        stages: &[Stage],
        request: &Request,
        wanted: Wanted<'_>,
    ) -> Vec<RuleResult> {
        let lookups = self.lookups(Reader::Policy, None);
        let results = self.chain.engine(&lookups).evaluate(stages, request, wanted);
        self.record_exceptions(&results);
        results
    }

    /// Evaluates one validating rule as admission would.
    pub fn validate(&self, bound_rule: &BoundRule, request: &Request) -> Option<RuleResult> {
        let lookups = self.lookups(Reader::Policy, Some(request));
        let is_wanted = |candidate: &BoundRule| std::ptr::eq(candidate, bound_rule);
        let mut results =
            self.chain.engine(&lookups).evaluate(&[Stage::Validate], request, &is_wanted);
        self.record_exceptions(&results);
        results.pop()
    }

    /// Every fault for which a request fails a rule.
    pub fn faults(&self, bound_rule: &Arc<BoundRule>, request: &Request) -> Vec<Fault> {
        self.reading_during(request, |it| {
            self.chain.engine(it.for_policies).faults(bound_rule, request)
        })
    }

    /// Applies a MutatingPolicy to its existing targets, if it needs no trigger to find them.
    pub fn mutate_existing(&self, bound_rule: &Arc<BoundRule>) -> Option<Outcome> {
        let outcome =
            self.chain.engine(&self.lookups(Reader::Policy, None)).mutate_existing(bound_rule)?;
        self.context.record_exceptions(&outcome);
        Some(outcome)
    }

    pub fn matches(&self, bound_rule: &BoundRule, request: &Request) -> bool {
        self.chain.engine(&self.lookups(Reader::Policy, None)).matches(bound_rule, request)
    }

    pub fn lookups<'r>(&self, reader: Reader, during: Option<&'r Request>) -> ClusterLookups<'r>
    where
        'a: 'r,
    {
        ClusterLookups::new(self.cluster, self.context.options(), reader, during)
    }

    fn reading_during<T>(
        &self,
        request: &Request,
        work: impl FnOnce(RequestLookups<'_>) -> T,
    ) -> T {
        let [for_policies, for_plugins] =
            [Reader::Policy, Reader::Plugin].map(|reader| self.lookups(reader, Some(request)));
        match self.recorder {
            Some(recorder) => work(RequestLookups {
                for_policies: &recorder.lookups(for_policies),
                for_plugins: &recorder.lookups(for_plugins),
                api_server: recorder,
            }),
            None => work(RequestLookups {
                for_policies: &for_policies,
                for_plugins: &for_plugins,
                api_server: &ClusterApiServer { cluster: self.cluster, context: self.context },
            }),
        }
    }

    fn record_exceptions(&self, results: &[RuleResult]) {
        results.iter().for_each(|result| self.context.record_exceptions(&result.outcome));
    }
}
