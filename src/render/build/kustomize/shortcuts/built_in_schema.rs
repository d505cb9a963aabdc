//! Spares kustomize loading its schema of Kubernetes, which takes five times as long as a small build.
//!
//! kustomize loads it for any strategic merge patch, to learn the merge keys of lists. A custom
//! resource has none there, so an empty schema does just as well for patches of those.

use crate::kube::{Kinds, Object};
use crate::render::build::kustomize::layer::{Layer, Resource};
use crate::render::build::kustomize::references::{FILE_NAMES, is_inline};
use crate::render::build::kustomize::staged_paths::stage_by_digest;
use crate::render::source::file_set::{File, FileMap};
use crate::repo::path;
use crate::value::{Value, parse_documents};

const EMPTY_SCHEMA: &str = r#"{"definitions": {}}"#;
/// With this in a comment, any field can be given a type of the built-in schema.
const TYPE_REFERENCE: &[u8] = b"#/definitions/io.k8s";

/// The stage with an empty schema, if that saves time and changes nothing.
pub fn stage_without_it(files: &FileMap, top: &Layer) -> Option<FileMap> {
    let mut merge_patches = 0;
    let refers_to_type = |file: &File| memchr::memmem::find(&file.bytes, TYPE_REFERENCE).is_some();
    if !needs_no_schema(top, &mut merge_patches)
        || merge_patches == 0
        || files.values().any(|file| refers_to_type(file))
    {
        return None;
    }
    let (mut files, top_file) = (files.clone(), path::child(&top.staged, FILE_NAMES[0]));
    let mut kustomization = files.get(&top_file)?.document().ok()?.value;
    let schema = File::new("//generated", EMPTY_SCHEMA);
    let name = stage_by_digest(&mut files, &top.staged, "openapi.json", &schema);
    kustomization.set(&["openapi", "path"], name);
    files.insert(top_file, File::generated([&kustomization]));
    Some(files)
}

fn needs_no_schema(layer: &Layer, merge_patches: &mut usize) -> bool {
    let document = &layer.document.value;
    let has_own_schema = document.entries().any(|(key, _)| key.eq_ignore_ascii_case("openapi"));
    let older = document.at(&["patchesStrategicMerge"]).items().iter().map(|patch| {
        let key = if patch.as_str().is_some_and(is_inline) { "patch" } else { "path" };
        Value::map([(key, patch.clone())])
    });
    let newer =
        ["patches", "patchesJson6902"].into_iter().flat_map(|key| document.at(&[key]).items());
    let mut patches = older.chain(newer.cloned());
    !has_own_schema
        && layer.plugins.is_empty()
        && patches.all(|entry| is_for_custom_resources(layer, &entry, merge_patches))
        && layer.components.iter().all(|(_, it)| needs_no_schema(it, merge_patches))
        && layer.resources.iter().all(|(_, resource)| match resource {
            Resource::Base(base) => needs_no_schema(base, merge_patches),
            Resource::Objects(_, objects) => !objects.iter().any(|it| embeds_built_in(&it.value)),
            Resource::File(_, file) => {
                file.documents().is_ok_and(|all| !all.iter().any(|it| embeds_built_in(&it.value)))
            }
        })
}

fn is_for_custom_resources(layer: &Layer, entry: &Value, merge_patches: &mut usize) -> bool {
    let file = layer.files.get(entry.text_at(&["path"]));
    let text = file.map_or(entry.text_at(&["patch"]), |file| &file.text().text);
    let (kinds, documents) = (Kinds::default(), parse_documents(text));
    let is_custom_target = |target: &Value| {
        let [group, kind] = ["group", "kind"].map(|key| target.text_at(&[key]));
        // Both are regular expressions.
        let is_literal = |text: &str| text.chars().all(|it| it.is_alphanumeric() || it == '-');
        !kind.is_empty() && is_literal(kind) && !is_in_schema(kind)
            || group.split('.').all(is_literal) && kinds.is_custom(group, kind)
    };
    // kustomize also takes these keys in other letter cases.
    let is_usual_key = |key: &str| ["path", "patch", "target", "options"].contains(&key);
    entry.entries().all(|(key, _)| is_usual_key(key))
        && !documents.is_empty()
        && documents.iter().all(|document| {
            let Ok(patch) = document.as_ref().map(|it| &it.value) else { return false };
            if let Some(operations) = patch.as_list() {
                return !operations.iter().any(embeds_built_in);
            }
            *merge_patches += 1;
            !embeds_built_in(patch)
                && !is_in_schema(patch.kind())
                && entry.get("target").map_or(!patch.kind().is_empty(), is_custom_target)
        })
}

/// kustomize's schema is of a Kubernetes that still had PodSecurityPolicy.
fn is_in_schema(kind: &str) -> bool {
    kind == "PodSecurityPolicy" || Kinds::is_built_in_name(kind)
}

/// Whether a custom resource or a patch holds a built-in object, as a chart's values may. kustomize
/// merges that one by its schema.
fn embeds_built_in(object: &Value) -> bool {
    fn is_in(node: &Value) -> bool {
        node.get("apiVersion").is_some() && is_in_schema(node.kind())
            || node.entries().any(|(_, child)| is_in(child))
    }
    let is_list = object.kind().ends_with("List");
    is_list && object.at(&["items"]).items().iter().any(embeds_built_in)
        || !is_in_schema(object.kind()) && object.entries().any(|(_, it)| is_in(it))
}
