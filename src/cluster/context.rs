//! What all requests of one sync share.

use std::sync::{Arc, PoisonError, RwLock};

use foldhash::{HashMap, HashSet};

use super::options::SyncOptions;
use super::plan_summary::PlanSummary;
use super::reuse::{CacheForKinds, Environment};
use super::schemas::SchemaSources;
use super::state::Cluster;
use super::{pod, rbac};
use crate::admission::KyvernoInstall;
use crate::applier::{LiveState, ManifestId, SyncPlan};
use crate::engine::{Outcome, Overruns};
use crate::kube::{Object, ObjectKey, Requester};
use crate::policy::PolicySet;
use crate::validation::Schemas;
use crate::value::{Str, Value};

pub struct SyncContext<'a> {
    options: SyncOptions<'a>,
    cache: Option<&'a CacheForKinds>,
    install: Arc<KyvernoInstall>,
    schema_sources: Arc<SchemaSources>,
    schemas: Schemas,
    plan_summary: PlanSummary,
    /// The manifest of each object that the revision applies.
    manifests: HashMap<ObjectKey, ManifestId>,
    users: HashMap<Str, Arc<Requester>>,
    pod_controllers: [Arc<Requester>; pod::CONTROLLERS.len()],
    background_controller: Arc<Requester>,
    overruns: Overruns,
    matched_exceptions: RwLock<HashSet<ObjectKey>>,
}

impl<'a> SyncContext<'a> {
    /// Kyverno's settings and the RBAC bindings are read from `cluster`, which must already hold
    /// the plan's provisional objects.
    pub fn new(
        cluster: &Cluster,
        plan: &SyncPlan<'_>,
        options: SyncOptions<'a>,
        cache: Option<&'a CacheForKinds>,
    ) -> Self {
        let requester = |name: &str, groups: &[Str]| match name {
            "" => Arc::default(),
            name => Arc::new(rbac::requester(cluster.store(), name, groups)),
        };
        let controller =
            |name: &str| requester(if options.mode.has_controllers() { name } else { "" }, &[]);
        let mut users = HashMap::default();
        for user in plan.steps().map(|step| &step.input.user) {
            if !users.contains_key(user) {
                users.insert(user.clone(), requester(user, options.groups));
            }
        }
        let of_kind = |group: &str, kind: &str| cluster.of_kind(group, kind);
        let (manifests, plan_summary): (HashMap<_, _>, _) = rayon::join(
            || plan.applied().iter().map(|it| (it.key.clone(), it.input.source)).collect(),
            || PlanSummary::new(plan, cluster.kinds()),
        );
        let is_in_revision = |object: &Value| manifests.contains_key(&object.key());
        let install = KyvernoInstall::resolve(of_kind, is_in_revision, options.install);
        let background_controller = controller(install.background_controller());
        let pod_controllers = pod::CONTROLLERS.map(controller);
        let schema_sources = SchemaSources::new(cluster, options.extra_schemas);
        Self {
            options,
            cache,
            install: install.into(),
            manifests,
            schemas: schema_sources.schemas(),
            schema_sources: schema_sources.into(),
            plan_summary,
            users,
            pod_controllers,
            background_controller,
            overruns: Overruns::default(),
            matched_exceptions: RwLock::default(),
        }
    }

    pub fn options(&self) -> &SyncOptions<'a> {
        &self.options
    }

    /// `None` if no other sync could use this one's work.
    pub fn cache(&self) -> Option<&'a CacheForKinds> {
        self.cache
    }

    /// Brings the cluster's set of policies up to date with its definitions.
    pub fn compile_policies(&self, cluster: &mut Cluster) {
        cluster.registry_mut().compile(|definitions| match self.cache {
            Some(cache) => cache.policy_set(definitions),
            None => Arc::new(PolicySet::new(definitions)),
        });
    }

    pub fn environment(&self, cluster: &Cluster) -> Environment {
        Environment {
            policies: Arc::clone(cluster.registry().policies()),
            install: Arc::clone(&self.install),
            schemas: Arc::clone(&self.schema_sources),
            kubernetes_version: self.options.kubernetes_version,
            rendering: self.options.rendering,
        }
    }

    pub fn install(&self) -> &KyvernoInstall {
        &self.install
    }

    pub fn schemas(&self) -> &Schemas {
        &self.schemas
    }

    pub fn plan_summary(&self) -> &PlanSummary {
        &self.plan_summary
    }

    pub fn overruns(&self) -> &Overruns {
        &self.overruns
    }

    /// The object's manifest, if the revision applies the object.
    pub fn manifest_of(&self, key: &ObjectKey) -> Option<ManifestId> {
        self.manifests.get(key).copied()
    }

    /// The object's manifest in the revision, or else in the snapshot.
    pub fn source_of(&self, cluster: &Cluster, key: &ObjectKey) -> Option<ManifestId> {
        self.manifest_of(key).or_else(|| cluster.snapshot_source(key))
    }

    /// `name` must be the user of one of the plan's steps.
    pub fn user(&self, name: &Str) -> &Arc<Requester> {
        &self.users[name]
    }

    pub fn pod_controller(&self, workload: &Value) -> &Arc<Requester> {
        &self.pod_controllers[pod::controller_index(workload)]
    }

    pub fn background_controller(&self) -> &Arc<Requester> {
        &self.background_controller
    }

    /// Called for every outcome as soon as it is made, because many never reach the sync's result.
    pub fn record_exceptions(&self, outcome: &Outcome) {
        self.record_matched(outcome.exceptions.iter().map(|it| &it.key));
    }

    pub fn record_matched<'k>(&self, exceptions: impl Iterator<Item = &'k ObjectKey>) {
        for key in exceptions.filter(|it| !self.has_matched(it)) {
            let mut keys = self.matched_exceptions.write().unwrap_or_else(PoisonError::into_inner);
            keys.insert(key.clone());
        }
    }

    pub fn has_matched(&self, exception: &ObjectKey) -> bool {
        self.matched_exceptions.read().unwrap_or_else(PoisonError::into_inner).contains(exception)
    }
}
