//! The kinds that a cluster serves: their scopes and the plurals in their URLs.

use std::sync::{Arc, LazyLock};

use foldhash::HashMap;

use super::{Object, split_api_version};
use crate::value::{Str, Value};

/// A group, its namespaced kinds and its cluster-scoped kinds: those of Kubernetes 1.34, then
/// those that Kyverno installs. All have the plural that [`guess_plural`] gives.
const BUILT_IN: &[(&str, &str, &str)] = &[
    (
        "",
        "Binding ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate \
         ReplicationController ResourceQuota Secret Service ServiceAccount",
        "ComponentStatus Namespace Node PersistentVolume",
    ),
    (
        "admissionregistration.k8s.io",
        "",
        "MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration \
         ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding \
         ValidatingWebhookConfiguration",
    ),
    ("apiextensions.k8s.io", "", "CustomResourceDefinition"),
    ("apiregistration.k8s.io", "", "APIService"),
    ("apps", "ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet", ""),
    ("authentication.k8s.io", "", "SelfSubjectReview TokenReview"),
    (
        "authorization.k8s.io",
        "LocalSubjectAccessReview",
        "SelfSubjectAccessReview SelfSubjectRulesReview SubjectAccessReview",
    ),
    ("autoscaling", "HorizontalPodAutoscaler", ""),
    ("batch", "CronJob Job", ""),
    (
        "certificates.k8s.io",
        "PodCertificateRequest",
        "CertificateSigningRequest ClusterTrustBundle",
    ),
    ("coordination.k8s.io", "Lease LeaseCandidate", ""),
    ("discovery.k8s.io", "EndpointSlice", ""),
    ("events.k8s.io", "Event", ""),
    ("flowcontrol.apiserver.k8s.io", "", "FlowSchema PriorityLevelConfiguration"),
    ("networking.k8s.io", "Ingress NetworkPolicy", "IPAddress IngressClass ServiceCIDR"),
    ("node.k8s.io", "", "RuntimeClass"),
    ("policy", "PodDisruptionBudget", ""),
    ("rbac.authorization.k8s.io", "Role RoleBinding", "ClusterRole ClusterRoleBinding"),
    (
        "resource.k8s.io",
        "ResourceClaim ResourceClaimTemplate",
        "DeviceClass DeviceTaintRule ResourceSlice",
    ),
    ("scheduling.k8s.io", "", "PriorityClass"),
    (
        "storage.k8s.io",
        "CSIStorageCapacity",
        "CSIDriver CSINode StorageClass VolumeAttachment VolumeAttributesClass",
    ),
    ("internal.apiserver.k8s.io", "", "StorageVersion"),
    ("storagemigration.k8s.io", "", "StorageVersionMigration"),
    (
        "kyverno.io",
        "CleanupPolicy Policy PolicyException UpdateRequest",
        "ClusterCleanupPolicy ClusterPolicy GlobalContextEntry",
    ),
    (
        "policies.kyverno.io",
        "NamespacedDeletingPolicy NamespacedGeneratingPolicy NamespacedImageValidatingPolicy \
         NamespacedMutatingPolicy NamespacedValidatingPolicy PolicyException",
        "DeletingPolicy GeneratingPolicy ImageValidatingPolicy MutatingPolicy \
         ValidatingPolicy",
    ),
    ("reports.kyverno.io", "EphemeralReport", "ClusterEphemeralReport"),
    ("wgpolicyk8s.io", "PolicyReport", "ClusterPolicyReport"),
    ("openreports.io", "Report", "ClusterReport"),
];

/// Those of Kubernetes' own kinds that it serves only on request.
const UNSTABLE: [&str; 8] = [
    "ClusterTrustBundle",
    "DeviceTaintRule",
    "LeaseCandidate",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "PodCertificateRequest",
    "StorageVersion",
    "StorageVersionMigration",
];

/// The `apiVersion` and kind of all that Kubernetes serves by default.
pub fn stable_kinds() -> impl Iterator<Item = (String, &'static str)> {
    let own =
        BUILT_IN.iter().filter(|(group, ..)| !group.contains('.') || group.ends_with(".k8s.io"));
    let kinds = own.flat_map(|(group, namespaced, cluster)| {
        let version = if group.is_empty() { "v1".into() } else { format!("{group}/v1") };
        let kinds = namespaced.split_whitespace().chain(cluster.split_whitespace());
        kinds.filter(|kind| !UNSTABLE.contains(kind)).map(move |kind| (version.clone(), kind))
    });
    kinds.chain([("autoscaling/v2".into(), "HorizontalPodAutoscaler")])
}

static BUILT_IN_KINDS: LazyLock<Kinds> = LazyLock::new(|| {
    let mut kinds = Kinds { by_name: Arc::default() };
    for (group, namespaced, cluster) in BUILT_IN {
        for (names, scope) in [(namespaced, Scope::Namespaced), (cluster, Scope::Cluster)] {
            for name in names.split_whitespace() {
                kinds.insert(
                    name,
                    Kind {
                        group: (*group).into(),
                        plural: guess_plural(name),
                        scope,
                        versions: Value::Null,
                    },
                );
            }
        }
    }
    kinds
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Namespaced,
    Cluster,
}

/// The built-in kinds, and those of the CRDs added. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Kinds {
    by_name: Arc<HashMap<Str, Vec<Kind>>>,
}

#[derive(Clone, Debug)]
struct Kind {
    group: Str,
    plural: Str,
    scope: Scope,
    /// A CRD's `versions`, with their schemas.
    versions: Value,
}

impl Default for Kinds {
    fn default() -> Self {
        BUILT_IN_KINDS.clone()
    }
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        let Self { group, plural, scope, versions } = self;
        (group, plural, scope) == (&other.group, &other.plural, &other.scope)
            && versions.is_identical(&other.versions)
    }
}

impl PartialEq for Kinds {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.by_name, &other.by_name) || self.by_name == other.by_name
    }
}

impl Kinds {
    /// A later definition replaces an earlier one. One that the API server would refuse for its
    /// group, or that names no kind, is ignored.
    pub fn add_crd(&mut self, crd: &Value) {
        let spec = crd.at(&["spec"]);
        let (group, name) = (spec.text_at(&["group"]), spec.text_at(&["names", "kind"]));
        if !group.contains('.') || name.is_empty() {
            return;
        }
        let plural = spec.at(&["names", "plural"]).as_str();
        let plural = plural.map_or_else(|| guess_plural(name), Str::from);
        let is_cluster_scoped = spec.text_at(&["scope"]) == "Cluster";
        let scope = if is_cluster_scoped { Scope::Cluster } else { Scope::Namespaced };
        let versions = spec.at(&["versions"]).clone();
        self.insert(name, Kind { group: group.into(), plural, scope, versions });
    }

    /// `None` for a kind that is not known.
    pub fn scope(&self, group: &str, kind: &str) -> Option<Scope> {
        self.find(group, kind).map(|known| known.scope)
    }

    /// Guessed for a kind that is not known.
    pub fn plural(&self, group: &str, kind: &str) -> Str {
        self.find(group, kind).map_or_else(|| guess_plural(kind), |known| known.plural.clone())
    }

    pub fn kind_of(&self, group: &str, plural: &str) -> Option<Str> {
        let is_wanted = |known: &Kind| known.plural == plural && known.group == group;
        let holders = self.by_name.iter().filter(|(_, kinds)| kinds.iter().any(is_wanted));
        holders.map(|(name, _)| name).min().cloned()
    }

    /// The groups that have a kind of this name, built-in ones first.
    pub fn groups_of(&self, kind: &str) -> Vec<Str> {
        self.by_name.get(kind).into_iter().flatten().map(|known| known.group.clone()).collect()
    }

    /// The group and the kind whose name or plural this is, but for letter case.
    pub fn resembling(&self, word: &str, is_meant: impl Fn(&str) -> bool) -> Option<(Str, Str)> {
        let all =
            self.by_name.iter().flat_map(|(name, kinds)| kinds.iter().map(move |it| (name, it)));
        let alike = all.filter(|(name, known)| {
            [name, &known.plural].iter().any(|it| it.eq_ignore_ascii_case(word))
                && is_meant(&known.group)
        });
        alike.map(|(name, known)| (known.group.clone(), name.clone())).min()
    }

    /// Whether a built-in kind is served in this version and in another.
    pub fn is_one_of_two_versions(group: &str, kind: &str, version: &str) -> bool {
        (group, kind) == ("autoscaling", "HorizontalPodAutoscaler")
            && ["v1", "v2"].contains(&version)
    }

    /// Whether a CRD serves its kind in this version.
    pub fn serves(&self, group: &str, kind: &str, version: &str) -> bool {
        let mut versions = self.find(group, kind).into_iter().flat_map(|it| it.versions.items());
        versions.any(|it| {
            it.text_at(&["name"]) == version && it.at(&["served"]).as_bool() != Some(false)
        })
    }

    /// The versions that a CRD serves. `None` if no CRD defines the kind.
    pub fn served_versions(&self, group: &str, kind: &str) -> Option<Vec<&str>> {
        let versions = self.find(group, kind)?.versions.as_list()?.iter();
        let names: Option<Vec<_>> = versions.map(|it| it.at(&["name"]).as_str()).collect();
        Some(names?.into_iter().filter(|version| self.serves(group, kind, version)).collect())
    }

    /// Whether the kind is not one of Kubernetes' own.
    pub fn is_custom(&self, group: &str, kind: &str) -> bool {
        let is_own = |(own, ..): &(&str, &str, &str)| *own == group && group.ends_with(".k8s.io");
        let has_crd = self.find(group, kind).is_some_and(|it| !it.versions.is_null());
        has_crd || (group.contains('.') && !BUILT_IN.iter().any(is_own))
    }

    /// Whether one of Kubernetes' own groups has a kind of this name.
    pub fn is_built_in_name(kind: &str) -> bool {
        let kinds = &*BUILT_IN_KINDS;
        kinds.by_name.get(kind).into_iter().flatten().any(|it| !kinds.is_custom(&it.group, kind))
    }

    /// Whether the kind is a custom one whose CRD has not been added.
    pub fn lacks_crd(&self, group: &str, kind: &str) -> bool {
        self.is_custom(group, kind) && self.find(group, kind).is_none_or(|it| it.versions.is_null())
    }

    /// The group and the name of every kind.
    pub fn names(&self) -> impl Iterator<Item = (&str, &str)> {
        let by_name = self.by_name.iter();
        by_name.flat_map(|(name, kinds)| kinds.iter().map(|it| (it.group.as_str(), name.as_str())))
    }

    /// The schema that a CRD gives this version of its kind.
    pub(super) fn schema(&self, api_version: &str, kind: &str) -> Option<&Value> {
        let (group, version) = split_api_version(api_version);
        let mut versions = self.find(group, kind)?.versions.items().iter();
        let served = versions.find(|served| served.text_at(&["name"]) == version)?;
        served.at(&["schema"]).get("openAPIV3Schema")
    }

    fn find(&self, group: &str, kind: &str) -> Option<&Kind> {
        self.by_name.get(kind)?.iter().find(|known| known.group == group)
    }

    fn insert(&mut self, name: &str, kind: Kind) {
        let namesakes = Arc::make_mut(&mut self.by_name).entry(name.into()).or_default();
        match namesakes.iter_mut().find(|known| known.group == kind.group) {
            Some(known) => *known = kind,
            None => namesakes.push(kind),
        }
    }
}

/// As the tools that write CRDs form it. A wrong guess would make a policy for `gateways` pass over
/// every Gateway whose CRD is not at hand.
fn guess_plural(kind: &str) -> Str {
    let singular = kind.to_lowercase();
    let is_sibilant = ["s", "x", "z", "ch", "sh"].iter().any(|end| singular.ends_with(end));
    match singular.strip_suffix('y').filter(|stem| !stem.ends_with(['a', 'e', 'o', 'u'])) {
        Some(stem) => format!("{stem}ies").into(),
        None if singular.is_empty() || singular.ends_with("endpoints") => singular.into(),
        None if is_sibilant => format!("{singular}es").into(),
        None => format!("{singular}s").into(),
    }
}

/// The keys from an object to its Pod template; none are needed for a Pod itself.
pub fn pod_template_keys(object: &Value) -> Option<&'static [&'static str]> {
    match (object.group(), object.kind()) {
        ("", "Pod") => Some(&[]),
        ("", "ReplicationController")
        | ("apps", "DaemonSet" | "Deployment" | "ReplicaSet" | "StatefulSet")
        | ("batch", "Job") => Some(&["spec", "template"]),
        ("batch", "CronJob") => Some(&["spec", "jobTemplate", "spec", "template"]),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::yaml;

    #[test]
    fn kinds_have_scopes_and_plurals() {
        let mut kinds = Kinds::default();
        kinds.add_crd(&yaml(
            "spec: {group: zoo.test, scope: Cluster, names: {kind: Policy, plural: rulebooks}}",
        ));
        for (group, kind, scope, plural) in [
            ("", "Endpoints", Some(Scope::Namespaced), "endpoints"),
            ("storage.k8s.io", "StorageClass", Some(Scope::Cluster), "storageclasses"),
            ("kyverno.io", "Policy", Some(Scope::Namespaced), "policies"),
            ("zoo.test", "Policy", Some(Scope::Cluster), "rulebooks"),
            ("zoo.test", "Pod", None, "pods"),
            ("zoo.test", "Gateway", None, "gateways"),
            ("zoo.test", "Mesh", None, "meshes"),
            ("zoo.test", "Proxy", None, "proxies"),
        ] {
            assert_eq!(kinds.scope(group, kind), scope, "{kind}");
            assert_eq!(kinds.plural(group, kind), plural);
            assert_eq!(kinds.kind_of(group, plural), scope.map(|_| kind.into()));
        }
        assert_eq!(kinds.groups_of("Policy"), ["kyverno.io", "zoo.test"]);
        assert_eq!(Kinds::default().groups_of("Policy"), ["kyverno.io"]);
    }

    #[test]
    fn only_built_in_workloads_have_a_pod_template() {
        let depth = |text| pod_template_keys(&yaml(text)).map(<[_]>::len);
        assert_eq!(depth("{apiVersion: v1, kind: Pod}"), Some(0));
        assert_eq!(depth("{apiVersion: batch/v1, kind: CronJob}"), Some(4));
        assert_eq!(depth("{apiVersion: zoo.test/v1, kind: Job}"), None);
    }
}
