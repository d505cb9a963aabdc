//! All that admission depends on, apart from the request, the kinds and the answers to lookups.

use std::sync::Arc;

use crate::admission::KyvernoInstall;
use crate::cluster::options::Rendering;
use crate::cluster::schemas::SchemaSources;
use crate::kube::KubernetesVersion;
use crate::policy::PolicySet;

pub struct Environment {
    pub policies: Arc<PolicySet>,
    pub install: Arc<KyvernoInstall>,
    pub schemas: Arc<SchemaSources>,
    pub kubernetes_version: Option<KubernetesVersion>,
    pub rendering: Rendering,
}

impl Environment {
    pub(super) fn is_same(&self, other: &Self) -> bool {
        let Self { policies, install, schemas, kubernetes_version, rendering } = self;
        Arc::ptr_eq(policies, &other.policies)
            && (*kubernetes_version, *rendering) == (other.kubernetes_version, other.rendering)
            && install.admits_like(&other.install)
            && schemas.is_identical(&other.schemas)
    }
}
