//! Sorts a file's documents into Kubernetes objects, invalid manifests, and YAML for other tools.

use std::sync::Arc;

use super::identity_errors::{missing_name_problem, missing_type_error, misspelt_kind_error};
use super::traced::TracedValue;
use super::{Manifest, missing_separator, repeated_keys, templated};
use crate::kube::{Coverage, Object};
use crate::problem::{Code, Problem};
use crate::repo::{Location, Precision, SourceFile, Written};
use crate::value::{FieldPath, ParseError, Value, parse_documents};

/// API groups of configuration files that look like objects, but that no API server reads.
const TOOL_GROUPS: [&str; 13] = [
    "backstage.io",
    "chainsaw.kyverno.io",
    "cli.kyverno.io",
    "eksctl.io",
    "k3d.io",
    "kind.x-k8s.io",
    "kpt.dev",
    "kubeadm.k8s.io",
    "kubelet.config.k8s.io",
    "kustomize.config.k8s.io",
    "kuttl.dev",
    "scaffolder.backstage.io",
    "skaffold",
];

#[derive(Clone)]
pub struct ParsedFile {
    pub source: Arc<SourceFile>,
    pub manifests: Vec<Manifest>,
    pub problems: Vec<Problem>,
    /// Syntax errors in documents that may not be manifests. They are reported only if the file is
    /// deployed.
    pub problems_if_deployed: Vec<Problem>,
    pub other_documents: usize,
    /// The index of each manifest that has a key twice, with the first such field.
    pub repeated_fields: Vec<(usize, FieldPath)>,
}

impl ParsedFile {
    pub fn parse(source: Arc<SourceFile>) -> Self {
        let documents = parse_documents(&source.text);
        let mut file = Self {
            source,
            manifests: Vec::new(),
            problems: Vec::new(),
            problems_if_deployed: Vec::new(),
            other_documents: 0,
            repeated_fields: Vec::new(),
        };
        for document in documents {
            match document {
                Ok(document) => {
                    let written = Written { file: Arc::clone(&file.source), document };
                    let mut lost = missing_separator::overwritten(&written);
                    if lost.is_empty() && !written.document.value.kind().is_empty() {
                        lost = repeated_keys::overwritten_values(&written);
                    }
                    file.problems.extend(lost);
                    let (index, repeated) =
                        (file.manifests.len(), repeated_keys::first_field(&written.document));
                    file.add(written);
                    let repeated = repeated.filter(|_| file.manifests.len() == index + 1);
                    file.repeated_fields.extend(repeated.map(|field| (index, field)));
                }
                Err(error) => file.add_broken(error),
            }
        }
        file
    }

    pub fn is_snapshot(&self) -> bool {
        self.manifests.first().is_some_and(|first| Coverage::is_header(&first.object))
    }

    fn add(&mut self, written: Written) {
        let value = &written.document.value;
        if let Some(items) = list_items(value) {
            for (index, item) in items.iter().enumerate() {
                let path = if value.as_list().is_some() {
                    FieldPath::new()
                } else {
                    FieldPath::of(&["items"])
                };
                let Some(document) = written.document.part(&path.item(index)) else { continue };
                let written = Written { file: Arc::clone(&written.file), document };
                match with_type_of_list(item, value) {
                    Some(object) => self.add_object(object, written),
                    None => self.add(written),
                }
            }
        } else if value.api_version().is_empty() || value.kind().is_empty() {
            match missing_type_error(&written) {
                Some(problem) => self.problems.push(problem),
                None => self.other_documents += 1,
            }
        } else if is_for_a_tool(value) {
            self.other_documents += 1;
        } else {
            self.add_object(value.clone(), written);
        }
    }

    fn add_object(&mut self, mut object: Value, written: Written) {
        if object.at(&["sops"]).get("mac").is_some() {
            object.remove(&["sops"]);
            mark_encrypted_unknown(&mut object);
            if [object.api_version(), object.kind(), object.name()].contains(&"") {
                let message = "SOPS hides even the kind or the name of this object";
                let problem = Problem::warning(Code::NotChecked, message).with_help(
                    "encrypt only its data, with `encrypted_regex: ^(data|stringData)$`",
                );
                return self.problems.push(problem.at(written.locate(&FieldPath::new())));
            }
        }
        if object.name().is_empty() && object.text_at(&["metadata", "generateName"]).is_empty() {
            let location = written.locate(&FieldPath::of(&["metadata", "name"]));
            return self.problems.push(missing_name_problem(&object).at(location));
        }
        if let Some(problem) = misspelt_kind_error(&object) {
            return self.problems.push(problem.at(written.locate(&FieldPath::of(&["kind"]))));
        }
        self.manifests.push(TracedValue { value: object, ..written.into() }.into());
    }

    fn add_broken(&mut self, error: ParseError) {
        let text = self.source.text.get(error.document.range()).unwrap_or_default();
        let file = Arc::clone(&self.source);
        let location = Location { file, span: error.span, precision: Precision::Exact };
        let mut problem = Problem::error(Code::ParseFailed, &error.message).at(location.clone());
        if text.contains(":\u{a0}") {
            problem = problem.with_help("a colon is followed by a no-break space; use a plain one");
        }
        // Past a limit, the text may be several documents, some of them JSON.
        let may_be_json = error.is_past_limit || self.source.path.ends_with(".json");
        if !looks_like_manifest(text, may_be_json) {
            self.other_documents += 1;
            self.problems_if_deployed.push(problem);
        } else if templated::is_broken_by_actions(text, &error) {
            let message = format!("`{}` is a template that no chart renders", self.source.path);
            self.problems.push(Problem::warning(Code::NotChecked, message).at(location));
            self.problems_if_deployed.push(problem);
        } else {
            self.problems.push(problem);
        }
    }
}

/// The items of a `List`, or of a bare array of objects.
fn list_items(value: &Value) -> Option<&[Value]> {
    match value.as_list() {
        Some(items) => {
            let is_object =
                |item: &Value| !item.api_version().is_empty() && !item.name().is_empty();
            items.iter().any(is_object).then_some(items)
        }
        None => {
            let items = value.get("items").filter(|_| value.kind().ends_with("List"))?;
            (items.is_null() || items.as_list().is_some()).then(|| items.items())
        }
    }
}

/// The item with the type of its list. The API server leaves the type out of a `PodList`'s items.
fn with_type_of_list(item: &Value, list: &Value) -> Option<Value> {
    let kind = list.kind().strip_suffix("List").filter(|kind| !kind.is_empty())?;
    (item.get("kind").is_none() && item.get("apiVersion").is_none()).then(|| {
        let mut object = item.clone();
        object.set(&["apiVersion"], list.api_version());
        object.set(&["kind"], kind);
        object
    })
}

fn is_for_a_tool(object: &Value) -> bool {
    TOOL_GROUPS.contains(&object.group())
        || object.is("", "Config")
        || object.api_version() == "builtin"
        || object.annotations().text_at(&["config.kubernetes.io/local-config"]) == "true"
}

fn looks_like_manifest(text: &str, may_be_json: bool) -> bool {
    let is_json = may_be_json || text.trim_start().starts_with('{');
    let has = |key: &str| match is_json {
        true => text.contains(&format!("\"{key}\"")) || text.contains(&format!("{key}:")),
        false => text.lines().any(|line| {
            let rest = line.trim_start_matches(['"', '\'']).strip_prefix(key);
            rest.is_some_and(|rest| rest.starts_with([':', ' ', '"', '\'']))
        }),
    };
    ["apiVersion", "kind", "metadata"].into_iter().filter(|key| has(key)).count() >= 2
}

fn mark_encrypted_unknown(value: &mut Value) {
    if value.as_str().is_some_and(|text| text.starts_with("ENC[")) {
        *value = Value::unknown("the value is encrypted with SOPS", value.clone());
    } else if let Some(items) = value.as_list_mut() {
        items.iter_mut().for_each(mark_encrypted_unknown);
    } else if let Some(map) = value.as_map_mut() {
        map.iter_mut().for_each(|(_, child)| mark_encrypted_unknown(child));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const POD: &str = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\n";

    #[test]
    fn no_document_that_is_meant_as_an_object_vanishes() {
        let broken_then_whole = format!("apiVersion: v1\nkind: Pod\nspec: [\n---\n{POD}");
        let deep =
            format!("---\n{{kind: Pod, metadata: {{}}, a: '{{{{ .a }}}}', b: {}", "[".repeat(300));
        for (text, objects, problem) in [
            (POD, 1, None),
            (&broken_then_whole, 1, Some(Code::ParseFailed)),
            (&deep, 0, Some(Code::ParseFailed)),
            ("steps: [\n", 0, None),
            ("apiVersion: v2\nname: chart\n", 0, None),
            ("apiVersion: v1\nkind: Pod\n", 0, Some(Code::ManifestInvalid)),
            ("apiVersion: v1\nkind: Pod\nmetadata: {generateName: a-}\n", 1, None),
            ("apiVersion: v1\nkind: Pod\nmetadata: {name: 7}\n", 0, Some(Code::ManifestInvalid)),
            (&POD.replace("Pod", "pod"), 0, Some(Code::ManifestInvalid)),
            (&POD.replace("Pod", "Pod."), 0, Some(Code::ManifestInvalid)),
            ("apiversion: v1\nKind: Pod\n", 0, Some(Code::ManifestInvalid)),
            ("kind: Pod\nmetadata: {name: web}\n", 0, Some(Code::ManifestInvalid)),
            ("apiVersion: a.test/v1\nkind: Settings\n", 0, Some(Code::NotChecked)),
            ("apiVersion: v1\nkind: Pod\n{{- if .x }}\n", 0, Some(Code::NotChecked)),
            (&format!("{POD}a: '{{{{ .b }}}}'\n c: d\n"), 0, Some(Code::ParseFailed)),
            (&POD.repeat(2), 1, Some(Code::NotChecked)),
            (&format!("{POD}apiVersion: v1\nmetadata: {{name: b}}\n"), 1, Some(Code::NotChecked)),
            (&format!("data: |\n  kind: Pod\n  metadata: {{}}\n{POD}"), 1, None),
            (&format!("kind: Pod\n{POD}"), 1, None),
            (&format!("{POD}a: 1\na: 2\n"), 1, Some(Code::FieldIgnored)),
            (&format!("{POD}a: &a {{b: 1}}\nc: {{<<: *a, b: 2}}\n"), 1, None),
            ("apiVersion: v1\nkind: PodList\nitems: [{metadata: {name: a}}]\n", 1, None),
            ("apiVersion: v1\nkind: List\nitems: []\n", 0, None),
            ("apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n", 0, None),
        ] {
            let file = ParsedFile::parse(SourceFile::new("a.yaml", text));
            let codes: Vec<_> = file.problems.iter().map(|problem| problem.code).collect();
            assert_eq!((file.manifests.len(), codes), (objects, Vec::from_iter(problem)), "{text}");
        }
    }

    #[test]
    fn a_json_manifest_under_a_comment_is_an_error() {
        let text = "// exported\n{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"Pod\"\n}\n";
        let file = ParsedFile::parse(SourceFile::new("a.json", text));
        assert_eq!(file.problems[0].code, Code::ParseFailed);
    }

    #[test]
    fn sops_values_are_unknown() {
        let text = format!("{POD}data: {{a: 'ENC[AES256_GCM,data:x]', b: c}}\nsops: {{mac: x}}");
        let object = &ParsedFile::parse(SourceFile::new("a.yaml", text)).manifests[0].object;
        assert!(object.at(&["data", "a"]).known().is_err());
        assert_eq!((object.text_at(&["data", "b"]), object.get("sops")), ("c", None));
    }
}
