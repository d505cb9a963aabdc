//! Builds a kustomization that only lists files and such bases, and may set a namespace.
//!
//! Every function gives `None` for what kustomize might refuse or treat specially, and kustomize then
//! does the build.

use foldhash::HashSet;

use super::output_text;
use crate::kube::{Kinds, Object, Scope, split_api_version};
use crate::render::build::kustomize::layer::{Layer, Resource};
use crate::render::build::kustomize::staged_paths::relative_path;
use crate::render::build::parsed_output::ORIGIN;
use crate::render::source::file_set::File;
use crate::validation::{Reason, SchemaOrigin, Schemas};
use crate::value::{Str, Value, is_portable};

/// kustomize prints these kinds first, in this order.
const FIRST_KINDS: &str = "Namespace ResourceQuota StorageClass CustomResourceDefinition \
    ServiceAccount PodSecurityPolicy Role ClusterRole RoleBinding ClusterRoleBinding ConfigMap Secret \
    Endpoints Service LimitRange PriorityClass PersistentVolume PersistentVolumeClaim Deployment \
    StatefulSet CronJob PodDisruptionBudget";
/// The kinds without a namespace that a kustomization's `namespace` leaves as they are.
const CLUSTER_KINDS: [&str; 3] = ["ClusterRole", "PriorityClass", "StorageClass"];
/// The kinds without a namespace that a kustomization's `namespace` may edit all the same.
const OTHER_CLUSTER_KINDS: [&str; 3] =
    ["ClusterRoleBinding", "CustomResourceDefinition", "Namespace"];

/// The text that kustomize would print, apart from its layout.
pub fn build(top: &Layer) -> Option<String> {
    if !only_lists(top) {
        return None;
    }
    let mut objects = objects_of(top, &top.staged)?;
    // A binding's subjects follow their ServiceAccounts into a namespace that any layer sets.
    let is_binding = |object: &Value| matches!(object.kind(), "RoleBinding" | "ClusterRoleBinding");
    if sets_namespace(top) && objects.iter().any(is_binding) {
        return None;
    }
    let mut seen = HashSet::default();
    if !objects.iter().all(|it| seen.insert(identity(it))) {
        return None;
    }
    objects.sort_by_cached_key(order);
    let documents: Option<Vec<_>> = objects.iter().map(output_text::document).collect();
    Some(documents?.join("---\n"))
}

fn only_lists(layer: &Layer) -> bool {
    let is_simple = |(key, value): (&Str, &Value)| match key.as_str() {
        "apiVersion" => value.as_str() == Some("kustomize.config.k8s.io/v1beta1"),
        "kind" => value.as_str() == Some("Kustomization"),
        "namespace" => value.as_str().is_some_and(|it| !it.is_empty()),
        key => key == "resources",
    };
    layer.document.value.entries().all(is_simple)
        && layer.resources.iter().all(|(_, resource)| match resource {
            Resource::Base(base) => only_lists(base),
            Resource::File(..) => true,
            Resource::Objects(..) => false,
        })
}

fn sets_namespace(layer: &Layer) -> bool {
    let mut resources = layer.resources.iter();
    layer.document.value.get("namespace").is_some()
        || resources.any(|(_, it)| matches!(it, Resource::Base(base) if sets_namespace(base)))
}

fn objects_of(layer: &Layer, top: &str) -> Option<Vec<Value>> {
    let mut objects = Vec::new();
    for (_, resource) in &layer.resources {
        match resource {
            Resource::Base(base) => objects.extend(objects_of(base, top)?),
            Resource::File(staged, file) => {
                objects.extend(read(file, &relative_path(top, staged))?)
            }
            Resource::Objects(..) => return None,
        }
    }
    if let Some(namespace) = layer.document.value.at(&["namespace"]).as_str() {
        objects.iter_mut().try_for_each(|object| set_namespace(object, namespace))?;
    }
    Some(objects)
}

fn read(file: &File, path: &str) -> Option<Vec<Value>> {
    let parsed = file.parsed();
    if !str::from_utf8(&file.bytes).is_ok_and(is_portable)
        || !parsed.problems.is_empty()
        || !parsed.repeated_fields.is_empty()
        || parsed.other_documents > 0
    {
        return None;
    }
    let origin = format!("path: {}\n", serde_json::to_string(path).ok()?);
    let documents = file.documents().ok()?.iter();
    let objects = documents.map(|document| {
        let mut object = Some(&document.value).filter(|it| is_ordinary(it))?.clone();
        object.set(&["metadata", "annotations", ORIGIN], origin.as_str());
        Some(object)
    });
    objects.collect()
}

fn is_ordinary(object: &Value) -> bool {
    let is_text_map = |map: &Value| {
        let is_ordinary = |(key, value): (&Str, &Value)| {
            let domain = key.split_once('/').map_or("", |(domain, _)| domain);
            let is_for_kustomize =
                domain.ends_with("config.kubernetes.io") || domain.ends_with("config.k8s.io");
            // kustomize loses the quotes of an annotation's key.
            let is_text = key.starts_with(|it: char| it.is_ascii_alphabetic())
                && !["true", "false", "null"].iter().any(|it| key.eq_ignore_ascii_case(it));
            is_text && value.as_str().is_some() && !is_for_kustomize
        };
        map.as_map().is_some() && map.entries().all(is_ordinary)
    };
    let metadata = object.at(&["metadata"]);
    let (group, kind) = (object.group(), object.kind());
    let has_known_kind = match Kinds::default().is_custom(group, kind) {
        // kustomize follows references by the kind's name alone.
        true => !Kinds::is_built_in_name(kind),
        false => is_well_typed_built_in(object),
    };
    has_known_kind
        && !kind.ends_with("List")
        && !object.name().is_empty()
        && object.api_version().matches('/').count() <= 1
        && ![kind, object.name(), object.namespace()].iter().any(|it| it.contains(','))
        && (metadata.get("namespace").is_none() || !object.namespace().is_empty())
        && ["labels", "annotations"].iter().all(|key| metadata.get(key).is_none_or(is_text_map))
}

/// kustomize fails if the way to a field that may name another object has the wrong type.
fn is_well_typed_built_in(object: &Value) -> bool {
    let (schemas, kind) = (Schemas::default(), object.kind());
    let mut object = object.clone();
    object.remove(&["sops"]);
    let object = &object;
    let schema = schemas.find(object.api_version(), kind);
    (!is_cluster_scoped(object)
        || CLUSTER_KINDS.contains(&kind)
        || OTHER_CLUSTER_KINDS.contains(&kind))
        && object.at(&["subjects"]).items().iter().all(|it| it.at(&["name"]).as_str().is_some())
        && schema.filter(|it| it.origin() == SchemaOrigin::BuiltIn).is_some_and(|schema| {
            schema.decode(object).iter().all(|error| error.reason == Reason::DuplicateListKey)
        })
}

/// kustomize takes every custom resource for a namespaced one.
fn is_cluster_scoped(object: &Value) -> bool {
    let kinds = Kinds::default();
    !kinds.is_custom(object.group(), object.kind())
        && kinds.scope(object.group(), object.kind()) != Some(Scope::Namespaced)
}

fn set_namespace(object: &mut Value, namespace: &str) -> Option<()> {
    match object.kind() {
        "Namespace" => object.set(&["metadata", "name"], namespace),
        kind if is_cluster_scoped(object) => return CLUSTER_KINDS.contains(&kind).then_some(()),
        _ => object.set(&["metadata", "namespace"], namespace),
    }
    Some(())
}

/// kustomize refuses two objects with the same kind, namespace and name.
fn identity(object: &Value) -> [&str; 3] {
    let namespace = match object.namespace() {
        namespace if namespace == "default" || is_cluster_scoped(object) => "",
        namespace => namespace,
    };
    [object.kind(), namespace, object.name()]
}

/// A `~` in place of a missing group or namespace sorts it last.
fn order(object: &Value) -> (usize, String, String) {
    let ((group, version), kind) = (split_api_version(object.api_version()), object.kind());
    let or_last = |text: &str| if text.is_empty() { "~".to_owned() } else { text.to_owned() };
    (
        FIRST_KINDS.split(' ').position(|it| it == kind).unwrap_or(usize::MAX),
        format!("{}_{version}_{kind}", or_last(group)),
        format!("{}|{}", or_last(object.namespace()), object.name()),
    )
}
