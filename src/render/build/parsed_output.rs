//! Parses a renderer's output into objects, each with the file that it came from.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use rayon::prelude::*;

use crate::kube::Object;
use crate::problem::Problem;
use crate::render::manifest::documents::ParsedFile;
use crate::repo::SourceFile;
use crate::value::{FieldPath, Str, Value, parse_value};

pub const ORIGIN: &str = "config.kubernetes.io/origin";

pub struct ParsedOutput {
    pub objects: Vec<OutputObject>,
    /// Documents that are not Kubernetes objects, such as the settings of kustomize's plugins.
    pub others: Vec<Value>,
    /// The locations of these problems are in the output, which the user cannot open.
    pub problems: Vec<Problem>,
}

#[derive(Clone)]
pub struct OutputObject {
    pub value: Value,
    /// The object's YAML document, as the renderer wrote it.
    pub text: Arc<SourceFile>,
    /// Helm's template, or the file that kustomize read or was configured by. May be empty.
    pub from: Str,
    /// The first field whose key the document has twice.
    pub repeated_field: Option<FieldPath>,
}

impl ParsedOutput {
    pub fn parse(output: &str) -> Self {
        let pieces: Vec<_> = output.split("\n---\n").collect();
        let parse =
            |piece: &&str| ParsedFile::parse(SourceFile::new("//output", format!("{piece}\n")));
        let mut parsed = Self { objects: Vec::new(), others: Vec::new(), problems: Vec::new() };
        // helm writes one `# Source:` comment for all the documents of a file in `crds/`.
        let mut template = Str::default();
        for file in pieces.par_iter().map(parse).collect::<Vec<_>>() {
            let mut start = file.source.text.lines().take(2);
            template =
                start.find_map(|line| line.strip_prefix("# Source: ")).map_or(template, Str::from);
            if file.other_documents > 0 {
                parsed.others.extend(parse_value(&file.source.text));
            }
            for (index, manifest) in file.manifests.into_iter().enumerate() {
                let mut value = manifest.object;
                let from = take_origin(&mut value).unwrap_or_else(|| template.clone());
                mark_encrypted_unknown(&mut value);
                let repeated = file.repeated_fields.iter().find(|(at, _)| *at == index);
                let (text, repeated_field) =
                    (Arc::clone(&file.source), repeated.map(|(_, field)| field.clone()));
                parsed.objects.push(OutputObject { value, text, from, repeated_field });
            }
            parsed.problems.extend(file.problems.into_iter().chain(file.problems_if_deployed));
        }
        parsed
    }
}

fn take_origin(object: &mut Value) -> Option<Str> {
    let origin = object.remove(&["metadata", "annotations", ORIGIN])?;
    if object.annotations().entries().next().is_none() {
        object.remove(&["metadata", "annotations"]);
    }
    let origin = parse_value(origin.as_str()?).ok()?;
    origin.get("path").or(origin.get("configuredIn"))?.as_str().map(Str::from)
}

/// Makes SOPS-encrypted values of a generated Secret unknown. In the cluster, Flux decrypts a
/// generator's files before kustomize reads them.
fn mark_encrypted_unknown(object: &mut Value) {
    if !object.is("", "Secret") {
        return;
    }
    let is_encrypted = |text: &str| {
        let bytes = BASE64_STANDARD.decode(text.replace('\n', "")).unwrap_or_default();
        memchr::memmem::find(&bytes, b"ENC[AES256_GCM,").is_some()
    };
    let data = object.at(&["data"]).entries();
    let hidden = data.filter(|(_, value)| value.as_str().is_some_and(is_encrypted));
    for (key, value) in hidden.map(|(key, value)| (key.clone(), value.clone())).collect::<Vec<_>>()
    {
        object.set(&["data", &key], Value::unknown("the value is encrypted with SOPS", value));
    }
}
