//! Carries out an applier's plan, phase by phase.
//!
//! The steps of a phase are evaluated in parallel against one state of the cluster. Their results
//! are then committed in the order of the manifests, so that threads cannot affect the outcome.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use foldhash::HashMap;
use rayon::prelude::*;

use super::background::{BackgroundController, Event};
use super::context::SyncContext;
use super::deleted::Deleted;
use super::evaluator::Evaluator;
use super::kyverno_upgrade::BeforeSync;
use super::options::{OnDenial, SyncOptions};
use super::record::{DeclaredPolicy, ManifestProblem, SyncResult};
use super::reuse::{AdmissionReuse, CacheForKinds, SyncCache};
use super::state::Cluster;
use super::step_result::{self, StepResult};
use super::store::IndexedObject;
use super::{loading, policy_problems, scheduled, schemas};
use crate::admission::server_fields::assign_identity;
use crate::admission::{API_SERVER, AdmissionMode, Verdict};
use crate::applier::{Applier, LiveState, Pairing, Phase, Step, SyncInput, SyncPlan};
use crate::policy::{Definition, Loaded, is_definition};
use crate::problem::{Code, Problem};
use crate::value::ByAddress;

/// Applies `desired`. Only what differs from `last_applied` is sent, and what has gone is deleted.
pub fn sync(
    cluster: &mut Cluster,
    desired: &[SyncInput],
    last_applied: &[SyncInput],
    options: SyncOptions<'_>,
    cache: Option<&SyncCache>,
) -> SyncResult {
    cluster.learn_missing_kinds(&options.extra_schemas.crds);
    cluster.learn_kinds(desired);
    let cache = cache.map(|it| it.for_kinds(cluster.kinds()));
    let cache = cache.as_deref();
    let applier = Applier::new(cluster, options.mode).reusing(cache.map(|it| &it.prepared));
    let plan = applier.plan(desired, last_applied);
    let live_definitions = loading::snapshot_definitions(cluster, &options);
    let before = BeforeSync::read(cluster, &plan);
    store_provisionally(cluster, &plan, cache);
    let context = SyncContext::new(cluster, &plan, options, cache);
    let mut problems = loading::load_snapshot(cluster, &live_definitions, &context);
    if options.mode == AdmissionMode::Cluster && options.on_denial == OnDenial::Reject {
        problems.extend(schemas::count_missing(&plan, cluster, context.schemas()));
    }
    let (install, refused_upgrade) = before.upgrade_to(context.install(), &plan, &options);
    let exception_scopes = context.install().exceptions().cloned().unwrap_or_default();
    cluster.registry_mut().start_sync(exception_scopes, install.ignores_classic_kinds);
    cluster.last_install = Some(install);
    let mut executor = PlanExecutor {
        controller: BackgroundController::new(desired.len() + cluster.snapshot_size()),
        result: SyncResult {
            problems,
            deployed_count: count_deployed(&plan),
            ..SyncResult::default()
        },
        context: &context,
        cluster,
    };
    plan.phases().into_iter().for_each(|phase| executor.run(phase));
    if let Some(refusal) = refused_upgrade {
        refusal.add_to(&mut executor.result);
    }
    executor.finish()
}

fn store_provisionally(cluster: &mut Cluster, plan: &SyncPlan<'_>, cache: Option<&CacheForKinds>) {
    let with_identity = |ByAddress(object): &ByAddress| {
        let mut object = object.clone();
        assign_identity(&mut object);
        object
    };
    let visible = plan.applied().par_iter().filter(|step| plan.is_visible_early(step));
    let indexed = visible.map(|step| {
        let new = ByAddress(step.new.clone());
        let object = match cache {
            Some(cache) => cache.stored.get_or_make(new, with_identity),
            None => with_identity(&new),
        };
        (IndexedObject::from(object), step.old.clone())
    });
    cluster.put_provisional(indexed.collect());
}

fn count_deployed(plan: &SyncPlan<'_>) -> usize {
    let mut keys =
        foldhash::HashSet::with_capacity_and_hasher(plan.applied().len(), Default::default());
    keys.extend(plan.applied().iter().filter(|it| it.input.is_deployed).map(|it| &it.key));
    keys.len()
}

struct PlanExecutor<'a> {
    cluster: &'a mut Cluster,
    context: &'a SyncContext<'a>,
    controller: BackgroundController,
    result: SyncResult,
}

/// The error is the report of a panic, which costs only this step.
type Evaluated = Result<StepResult, Box<ManifestProblem>>;

impl PlanExecutor<'_> {
    fn run(&mut self, phase: Phase<'_>) {
        match phase {
            Phase::Prune(steps) if steps.is_empty() => {}
            Phase::Prune(steps) => self.prune(&steps),
            Phase::ApplyDefinitions(steps) => self.apply_definitions(&steps),
            Phase::ApplyLimits(steps) => {
                for (step, evaluated) in steps.iter().zip(self.evaluate(&steps)) {
                    if !self.commit(step, evaluated, None) {
                        self.cluster.roll_back(&step.key);
                    }
                }
            }
            Phase::Apply(steps) => {
                self.result.objects.reserve(steps.len());
                for (step, evaluated) in steps.iter().zip(self.evaluate(&steps)) {
                    self.commit(step, evaluated, None);
                }
            }
            Phase::AwaitControllers => {
                self.controller.process_events(self.cluster, self.context, &mut self.result);
            }
            Phase::StopRetrying => self.cluster.roll_back_provisional(),
        }
    }

    fn finish(self) -> SyncResult {
        let Self { cluster, context, mut controller, mut result } = self;
        let has_controllers = context.options().mode.has_controllers();
        if has_controllers {
            controller.process_policy_changes(cluster, context, &mut result);
        }
        context.compile_policies(cluster);
        result.drop_superseded_predictions();
        if has_controllers {
            scheduled::run(Evaluator::new(cluster, context), &mut result);
        }
        result.declared.extend(loading::declared(cluster, context));
        result.ignored = cluster.registry().ignored().cloned().collect();
        result.problems.extend(policy_problems::find(cluster, context));
        SyncResult { policies: Arc::clone(cluster.registry().policies()), ..result }
    }

    fn evaluate(&mut self, steps: &[&Step<'_>]) -> Vec<Evaluated> {
        let context = self.context;
        context.compile_policies(self.cluster);
        let reuse = AdmissionReuse::new(self.cluster, context);
        let evaluator = Evaluator::new(self.cluster, context).reusing(reuse.as_ref());
        let evaluate = |step: &&Step<'_>| {
            let result = catch_unwind(AssertUnwindSafe(|| step_result::evaluate(&evaluator, step)));
            (context.options().on_progress)();
            result.map_err(|_| {
                let message = format!("preadmit failed on {}, which is not checked", step.key);
                let problem = Problem::error(Code::Internal, message).with_help("please report it");
                Box::new(ManifestProblem::about(&step.key, problem, Some(step.input.source)))
            })
        };
        context.overruns().repeat_until_stable(|| steps.par_iter().map(evaluate).collect())
    }

    fn prune(&mut self, steps: &[&Step<'_>]) {
        let deleted: Vec<_> = steps.iter().map(|step| Deleted::by(step, self.cluster)).collect();
        for ((step, mut evaluated), deleted) in steps.iter().zip(self.evaluate(steps)).zip(deleted)
        {
            let is_admitted = evaluated.as_ref().is_ok_and(|it| !it.resource.is_denied());
            self.result.deleted.extend(is_admitted.then_some(deleted));
            // The store holds another overlay's object under this key, which must stay.
            if let (Pairing::Unpaired, Ok(evaluated)) = (step.input.pairing, &mut evaluated) {
                evaluated.request = None;
            }
            if self.commit(step, evaluated, None) {
                self.controller.cascade_deletion(self.cluster, self.context, &step.old);
            }
        }
    }

    /// Policies guard exceptions and each other, so every definition is in force while they go
    /// through admission. A definition that is denied is taken out again.
    fn apply_definitions(&mut self, steps: &[&Step<'_>]) {
        let options = self.context.options();
        let load = |step: &&Step<'_>| {
            let is_selected = loading::is_selected(&step.new, options)
                || (step.input.is_named && is_definition(&step.new));
            // A policy that cannot be updated is deleted and created, if the applier does that.
            let is_update = step.is_sent && !step.input.apply_method.recreates(&step.new);
            let previous = Some(&step.old).filter(|old| is_update && !old.is_null());
            is_selected.then(|| loading::load(&step.new, previous, self.cluster, self.context))
        };
        let loaded: Vec<_> = steps.par_iter().map(load).collect();
        let (mut replaced, mut latest) = (Vec::new(), HashMap::default());
        for (step, loaded) in steps.iter().zip(&loaded) {
            if let Some(loaded) = loaded {
                loading::report_mistakes(
                    &step.new,
                    loaded,
                    Some(step.input.source),
                    &mut self.result,
                );
            }
            let definition = loaded.as_ref().and_then(|loaded| loaded.definition.clone());
            if definition.is_some() {
                self.result.problems.extend(loading::recreation(step, self.cluster, self.context));
            }
            if definition.is_some()
                && let Some(earlier) = latest.insert(&step.key, step)
                && earlier.new != step.new
            {
                let message = format!("{} is written again later, and that one counts", step.key);
                let problem = Problem::warning(Code::NotChecked, message);
                let source = Some(earlier.input.source);
                self.result.problems.push(ManifestProblem::about(&step.key, problem, source));
            }
            let registry = self.cluster.registry_mut();
            replaced.push(definition.map(|new| registry.replace(&step.key, Some(new))));
        }
        let evaluated = steps.iter().zip(self.evaluate(steps));
        for ((step, evaluated), (loaded, replaced)) in evaluated.zip(loaded.iter().zip(replaced)) {
            let is_committed = self.commit(step, evaluated, loaded.as_deref());
            match replaced {
                Some(old) if step.is_sent && !is_committed => self.restore_definition(step, old),
                Some(old) => self.confirm_definition(step, old),
                None => {}
            }
        }
    }

    fn restore_definition(&mut self, step: &Step<'_>, old: Option<Definition>) {
        self.cluster.registry_mut().replace(&step.key, old);
        let (object, source) = (step.new.clone(), Some(step.input.source));
        self.result.declared.push(DeclaredPolicy { object, source, is_loaded: false });
    }

    /// A definition that a policy has mutated is loaded again, as it was stored.
    fn confirm_definition(&mut self, step: &Step<'_>, old: Option<Definition>) {
        let stored = self.cluster.get(&step.key).filter(|_| step.is_sent);
        if let Some(mutated) = stored.filter(|it| it.at(&["spec"]) != step.new.at(&["spec"]))
            && let definition @ Some(_) =
                loading::load(mutated, None, self.cluster, self.context).definition.clone()
        {
            self.cluster.registry_mut().replace(&step.key, definition);
        }
        self.cluster.registry_mut().record_change(&step.key, old);
    }

    /// Records a step's results and returns whether its request was carried out. `loaded` is given
    /// for a definition, whose request is denied if it does not load.
    fn commit(&mut self, step: &Step<'_>, evaluated: Evaluated, loaded: Option<&Loaded>) -> bool {
        let mut evaluated = match evaluated {
            Ok(evaluated) => evaluated,
            Err(problem) => {
                self.result.problems.push(*problem);
                return false;
            }
        };
        let resource = &mut evaluated.resource;
        let is_invalid = loaded.is_some_and(|loaded| loaded.definition.is_none());
        if let Some((_, verdict)) = resource.request.as_mut().filter(|_| is_invalid) {
            *verdict = Verdict::Deny;
        }
        // A mistake that the policy's own check has reported is not reported for its schema too.
        for mistake in loaded.iter().flat_map(|it| &it.mistakes).filter(|it| it.is_fatal) {
            let field = mistake.field.to_string();
            resource.plugin_results.retain(|it| it.kind != API_SERVER || it.rule != field);
        }
        let is_rejected = is_invalid
            || (resource.is_denied() && self.context.options().on_denial == OnDenial::Reject);
        let request = evaluated.request.filter(|_| !is_rejected);
        let is_committed = request.is_some();
        if let Some(request) = request {
            self.cluster.commit(&step.key, &request.object);
            if resource.is_denied() {
                self.cluster.mark_stored_despite_denial(step.key.clone());
            }
            if step.input.is_deployed && BackgroundController::has_rules(self.cluster, self.context)
            {
                let index = Some(self.result.objects.len());
                self.controller.notify(Event::new(request, resource.source, index));
            }
        }
        self.result.objects.push(evaluated.resource);
        self.result.objects.append(&mut evaluated.dependents);
        if evaluated.is_recreated {
            self.result.deleted.push(Deleted::by(step, self.cluster));
        }
        self.result.effects.append(&mut evaluated.effects);
        self.result.problems.append(&mut evaluated.problems);
        is_committed
    }
}
