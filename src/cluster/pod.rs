//! Builds the first Pod that Kubernetes will create for a workload.

use crate::kube::{Object, pod_template_keys};
use crate::value::Value;

/// Stands for the hash of a template, which differs with every change.
const HASH: &str = "xxxxxxxxxx";

/// The users under which Kubernetes' controllers create Pods.
pub const CONTROLLERS: [&str; 5] = [
    "system:serviceaccount:kube-system:replicaset-controller",
    "system:serviceaccount:kube-system:statefulset-controller",
    "system:serviceaccount:kube-system:daemon-set-controller",
    "system:serviceaccount:kube-system:job-controller",
    "system:serviceaccount:kube-system:replication-controller",
];

/// The controller that creates a workload's Pods, as an index into [`CONTROLLERS`].
pub fn controller_index(workload: &Value) -> usize {
    match workload.kind() {
        "Deployment" | "ReplicaSet" => 0,
        "StatefulSet" => 1,
        "DaemonSet" => 2,
        "Job" | "CronJob" => 3,
        _ => 4,
    }
}

/// `None` if the object is no workload, or is scaled to zero.
pub fn running_template(workload: &Value) -> Option<&Value> {
    let template = workload.at(pod_template_keys(workload).filter(|keys| !keys.is_empty())?);
    (!template.is_null() && workload.at(&["spec", "replicas"]).as_i64() != Some(0))
        .then_some(template)
}

pub fn first_pod(workload: &Value) -> Option<Value> {
    running_template(workload).map(|template| from_template(workload, template))
}

pub fn from_template(workload: &Value, template: &Value) -> Value {
    let name = workload.name();
    let (api_version, kind, owner) = match workload.kind() {
        "Deployment" => ("apps/v1", "ReplicaSet", format!("{name}-{HASH}")),
        "ReplicaSet" => ("apps/v1", "ReplicaSet", name.into()),
        "StatefulSet" => ("apps/v1", "StatefulSet", name.into()),
        "DaemonSet" => ("apps/v1", "DaemonSet", name.into()),
        "Job" => ("batch/v1", "Job", name.into()),
        "CronJob" => ("batch/v1", "Job", format!("{name}-00000000")),
        _ => ("v1", "ReplicationController", name.into()),
    };
    // A field of the template is unknown if any of its ancestors is.
    let template_field = |keys: &[&str]| {
        let mut ancestors = (0..keys.len()).map(|depth| template.at(&keys[..depth]));
        ancestors.find(|ancestor| ancestor.known().is_err()).unwrap_or(template.at(keys)).clone()
    };
    let reference = Value::map([
        ("apiVersion", api_version.into()),
        ("kind", kind.into()),
        ("name", owner.as_str().into()),
        ("uid", workload.at(&["metadata", "uid"]).clone()),
        ("controller", true.into()),
        ("blockOwnerDeletion", true.into()),
    ]);
    let generated = [
        ("generateName", format!("{owner}-").into()),
        ("namespace", workload.at(&["metadata", "namespace"]).clone()),
        ("ownerReferences", Value::list([reference])),
    ];
    let from_template = ["labels", "annotations", "finalizers"]
        .map(|key| (key, template_field(&["metadata", key])));
    let mut metadata =
        Value::map(generated.into_iter().chain(from_template).filter(|(_, it)| !it.is_null()));
    let first_name = format!("{name}-0");
    let labels: &[(&str, &str)] = match workload.kind() {
        "Deployment" => &[("pod-template-hash", HASH)],
        "DaemonSet" => &[("controller-revision-hash", HASH), ("pod-template-generation", "1")],
        "Job" | "CronJob" => &[("job-name", &owner), ("batch.kubernetes.io/job-name", &owner)],
        "StatefulSet" => &[
            ("controller-revision-hash", HASH),
            ("statefulset.kubernetes.io/pod-name", &first_name),
            ("apps.kubernetes.io/pod-index", "0"),
        ],
        _ => &[],
    };
    if metadata.at(&["labels"]).known().is_ok() {
        labels.iter().for_each(|(key, value)| metadata.set(&["labels", key], *value));
    }
    let mut spec = template_field(&["spec"]);
    if kind == "StatefulSet" {
        metadata.set(&["name"], first_name.as_str());
        add_claims(&mut spec, workload, &first_name);
    }
    let header = [("apiVersion", "v1".into()), ("kind", "Pod".into())];
    Value::map(header.into_iter().chain([("metadata", metadata), ("spec", spec)]))
}

/// Whether an update makes the controller create Pods.
pub fn rolls_out(old: &Value, new: &Value) -> bool {
    let replicas = |workload: &Value| workload.at(&["spec", "replicas"]).as_i64();
    let is_resumed = || !replaces_pods(old) || partition(new) < partition(old);
    let starts_pods = || replaces_pods(new) && (is_resumed() || first_pod(old) != first_pod(new));
    !old.is_null() && (replicas(old) < replicas(new) || starts_pods())
}

/// Whether the controller creates Pods for an edited template of its own accord.
fn replaces_pods(workload: &Value) -> bool {
    let spec = workload.at(&["spec"]);
    !matches!(workload.kind(), "ReplicaSet" | "ReplicationController")
        && ["paused", "suspend"].iter().all(|key| spec.at(&[key]).as_bool() != Some(true))
        && spec.text_at(&["updateStrategy", "type"]) != "OnDelete"
        && spec.at(&["replicas"]).as_i64().is_none_or(|replicas| partition(workload) < replicas)
}

/// A StatefulSet leaves the Pods below this ordinal as they are.
fn partition(workload: &Value) -> i64 {
    workload
        .at(&["spec", "updateStrategy", "rollingUpdate", "partition"])
        .as_i64()
        .unwrap_or_default()
}

/// How many more Pods a workload runs than its old version, which is null for a new workload. Of a
/// DaemonSet or a Job, only one Pod is certain.
pub fn added_count(old: &Value, new: &Value) -> u32 {
    let count = |workload: &Value| match workload.at(&["spec", "replicas"]).as_i64() {
        Some(replicas) => u32::try_from(replicas).unwrap_or_default(),
        None => u32::from(!workload.is_null()),
    };
    count(new).saturating_sub(count(old))
}

fn add_claims(spec: &mut Value, set: &Value, pod: &str) {
    let claims = set.at(&["spec", "volumeClaimTemplates"]).items();
    if claims.is_empty() || spec.known().is_err() || spec.at(&["volumes"]).known().is_err() {
        return;
    }
    let claimed = claims.iter().map(|claim| {
        let source = Value::map([("claimName", format!("{}-{pod}", claim.name()).into())]);
        Value::map([("name", claim.name().into()), ("persistentVolumeClaim", source)])
    });
    let is_kept = |volume: &&Value| claims.iter().all(|it| it.name() != volume.text_at(&["name"]));
    let volumes = claimed.chain(spec.at(&["volumes"]).items().iter().filter(is_kept).cloned());
    spec.set(&["volumes"], Value::list(volumes));
}

/// The Pod's kind and name alone, to save memory when no result refers to its fields.
pub fn name_only(pod: &Value) -> Value {
    if pod.get("spec").is_none() {
        return pod.clone();
    }
    let names = ["name", "namespace"].map(|key| (key, pod.at(&["metadata", key]).clone()));
    Value::map([
        ("apiVersion", "v1".into()),
        ("kind", "Pod".into()),
        ("metadata", Value::map(names)),
    ])
}
