//! The kustomization that Flux writes for a folder that has none.

use super::layer::Kustomization;
use crate::kube::Object;
use crate::problem::{Code, Problem, Severity};
use crate::render::build::output::RenderOutput;
use crate::render::manifest::documents::ParsedFile;
use crate::render::manifest::problems::unreadable;
use crate::render::manifest::traced::TracedValue;
use crate::render::source::file_set::SourcePath;
use crate::repo::path;
use crate::value::{FieldPath, Str, Value};

pub struct GeneratedKustomization {
    pub kustomization: Kustomization,
    /// Documents that are not objects, each with its file's path. Flux would fail on them, and they
    /// are left out here.
    pub non_objects: Vec<(Str, TracedValue)>,
    /// The objects of files that kustomize cannot parse because of a repeated key, each with its
    /// first such field. They are not listed in the kustomization.
    pub unparsable: Vec<(TracedValue, Option<FieldPath>)>,
}

/// Lists every manifest at any depth as a resource. A subfolder that has a kustomization is listed
/// in place of its files. Only the files for which `is_in_artifact` holds count.
pub fn generate(
    folder: &SourcePath,
    is_in_artifact: impl Fn(&str) -> bool,
    cause: &TracedValue,
    output: &mut RenderOutput,
) -> Result<GeneratedKustomization, Problem> {
    let files = folder.source.versioned_files(&folder.path);
    let mut files = files.map_err(|(path, error)| unreadable(&path, &error))?;
    let is_kustomization = |file: &&Str| super::FILE_NAMES.contains(&path::file_name(file));
    let is_yaml = |file: &str| file.ends_with(".yaml") || file.ends_with(".yml");
    files.retain(|file| (is_yaml(file) || is_kustomization(&file)) && is_in_artifact(file));
    let bases: Vec<_> = files.iter().filter(is_kustomization).map(|it| path::parent(it)).collect();
    let (mut resources, mut non_objects) = (Vec::<&str>::new(), Vec::new());
    let mut unparsable = Vec::new();
    for file in &files {
        let outermost = path::ancestors(file).filter(|folder| bases.contains(folder)).last();
        match outermost {
            Some(base) if resources.contains(&base) => {}
            Some(base) => resources.push(base),
            None if is_yaml(file) => {
                let read = folder.source.file(file).map_err(|error| unreadable(file, &error))?;
                let parsed = read.parsed();
                if parsed.manifests.is_empty() {
                    output.record_use(&read);
                    if parsed.problems.iter().all(|it| it.severity == Severity::Notice) {
                        let mut documents = read.documents().unwrap_or_default().iter();
                        let non_object = documents.find(|it| !is_decodable(&it.value));
                        non_objects.extend(non_object.map(|it| (file.clone(), it.clone())));
                    }
                    output.problems.extend(
                        parsed.problems.iter().chain(&parsed.problems_if_deployed).cloned(),
                    );
                } else if fails_only_on_repeated_keys(parsed) {
                    output.record_use(&read);
                    unparsable.extend(parsed.manifests.iter().enumerate().map(|(index, it)| {
                        let repeated = parsed.repeated_fields.iter().find(|(at, _)| *at == index);
                        (it.traced(), repeated.map(|(_, field)| field.clone()))
                    }));
                } else {
                    resources.push(file);
                }
            }
            None => {}
        }
    }
    let relative = resources.iter().filter_map(|resource| path::below(resource, &folder.path));
    let mut kustomization = Kustomization::empty(folder, cause);
    kustomization.set("resources", &cause.derive(Value::list(relative)));
    Ok(GeneratedKustomization { kustomization, non_objects, unparsable })
}

/// A repeated `kind` is a missing `---`, which loses an object and stays an error of the build.
fn fails_only_on_repeated_keys(file: &ParsedFile) -> bool {
    !file.repeated_fields.is_empty()
        && file.repeated_fields.iter().all(|(_, field)| field.steps().len() > 1)
        && file.problems.iter().all(|it| it.code == Code::FieldIgnored)
        && file.problems_if_deployed.is_empty()
        && file.manifests.iter().all(|it| it.object.fully_known().is_ok())
}

/// Whether kustomize accepts a document: an empty one, a list of objects, or anything with a kind
/// and a name.
fn is_decodable(document: &Value) -> bool {
    match document {
        Value::List(items) => items.iter().all(is_decodable),
        Value::Map(map) => {
            let kind = document.kind();
            map.is_empty()
                || kind.ends_with("List")
                || !kind.is_empty() && !document.name().is_empty()
        }
        _ => false,
    }
}
