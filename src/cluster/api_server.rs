//! Answers the API server's own checks from the store, and says where git cannot know.

use super::context::SyncContext;
use super::options::Rendering;
use super::state::Cluster;
use crate::admission::{ApiServerState, Presence, Quota};
use crate::applier::LiveState;
use crate::kube::{KubernetesVersion, Object, ObjectKey, STANDING_NAMESPACES};
use crate::validation::Schemas;

const SYSTEM_PRIORITY_CLASSES: [&str; 2] = ["system-cluster-critical", "system-node-critical"];

#[derive(Clone, Copy)]
pub struct ClusterApiServer<'a> {
    pub cluster: &'a Cluster,
    pub context: &'a SyncContext<'a>,
}

impl ClusterApiServer<'_> {
    /// Whether the snapshot and the rendered manifests together hold every object of this kind.
    fn knows_all(&self, group: &str, kind: &str) -> bool {
        self.context.options().rendering == Rendering::Complete
            && self.cluster.snapshot_lists(group, kind)
    }
}

impl ApiServerState for ClusterApiServer<'_> {
    fn version(&self) -> Option<KubernetesVersion> {
        self.context.options().kubernetes_version
    }

    fn schemas(&self) -> &Schemas {
        self.context.schemas()
    }

    fn presence(&self, key: &ObjectKey) -> Presence {
        let name = key.name.as_str();
        let exists = match key.kind.as_str() {
            "Namespace" => {
                STANDING_NAMESPACES.contains(&name) || self.cluster.snapshot_uses_namespace(name)
            }
            "ServiceAccount" => name == "default",
            "PriorityClass" => SYSTEM_PRIORITY_CLASSES.contains(&name),
            _ => false,
        };
        // An operator may make a ServiceAccount for an object of the same change.
        let may_follow = key.kind == "ServiceAccount"
            && self.context.plan_summary().creates_custom_resource_in(&key.namespace);
        if exists || self.cluster.get(key).is_some() {
            Presence::Exists
        } else if self.knows_all(&key.group, &key.kind) && !may_follow {
            Presence::Absent
        } else {
            Presence::NotInGit
        }
    }

    fn lacks_kind(&self, group: &str, kind: &str) -> bool {
        // An aggregated API server provides kinds without CRDs, so the whole group must be missing.
        let groups = self.cluster.coverage().and_then(|it| it.groups.as_ref());
        groups.is_some_and(|groups| !group.is_empty() && !groups.contains(group))
            && self.knows_all("apiextensions.k8s.io", "CustomResourceDefinition")
            && self.cluster.kinds().scope(group, kind).is_none()
            && !self.context.plan_summary().may_install_operator()
    }

    fn quotas(&self, namespace: &str) -> Vec<Quota<'_>> {
        let quotas = self.cluster.store().within("", "ResourceQuota", namespace);
        let quotas = quotas.into_iter().map(|object| Quota {
            object,
            is_new: self.context.plan_summary().creates_quota(&object.key()),
            may_be_freed: self.context.plan_summary().edits_namespace(namespace),
        });
        quotas.collect()
    }

    fn may_hide_limit_ranges(&self) -> bool {
        let is_unlisted =
            self.cluster.has_snapshot() && !self.cluster.snapshot_covers("", "LimitRange");
        self.context.options().rendering == Rendering::Partial || is_unlisted
    }
}
