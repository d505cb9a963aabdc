//! Copies a kustomization and everything that it refers to into a stage.

use std::sync::Arc;

use super::command::BuildFlag;
use super::inputs::{copies_fields, digest_all, digest_edits};
use super::layer::{Kustomization, Layer, Resource};
use super::references::{PLUGIN_LISTS, Reference};
use super::separators::documents_after_carriage_return;
use super::staged_paths::{relative_path, stage_by_digest, stage_file, staged_folder};
use super::{charts, references};
use crate::problem::{Code, Problem};
use crate::program::redact_urls;
use crate::render::build::context::RenderContext;
use crate::render::build::output::RenderOutput;
use crate::render::build::plain::is_yaml_or_json;
use crate::render::manifest::problems::{not_checked, render_error, unusable_path};
use crate::render::manifest::traced::TracedValue;
use crate::render::source::fetch::Remote;
use crate::render::source::file::limit_error;
use crate::render::source::file_set::{File, FileMap, SourcePath};
use crate::render::source::input_digest::record_inputs;
use crate::repo::path;
use crate::value::{Str, Value};

const MAX_DEPTH: usize = 64;
/// kustomize builds a base once for each way to it, so a few layers can ask for very many.
const MAX_LAYERS: usize = 10_000;

pub(super) struct Loader<'a> {
    pub context: RenderContext<'a>,
    pub files: FileMap,
    pub output: RenderOutput,
    pub yaml_files: Vec<Arc<File>>,
    pub needed_flags: Vec<(BuildFlag, TracedValue)>,
    /// The staged folders of the layers that are being loaded, outermost first.
    ancestors: Vec<Str>,
    layers: usize,
}

/// A layer that is being loaded, with the rewritten kustomization that will be staged for it.
pub(super) struct Draft {
    pub folder: SourcePath,
    pub layer: Layer,
    pub staged: Value,
    /// Whether a Component or a transformer that would change the layer's objects had to be left
    /// out.
    pub is_missing_an_edit: bool,
}

impl<'a> Loader<'a> {
    pub fn new(context: RenderContext<'a>) -> Self {
        let (files, output, yaml_files, needed_flags, ancestors) = Default::default();
        Self { context, files, output, yaml_files, needed_flags, ancestors, layers: 0 }
    }

    pub fn load(
        &mut self,
        written: Kustomization,
        extra_resources: Vec<TracedValue>,
    ) -> Result<Arc<Layer>, Problem> {
        let Kustomization { folder, document, file } = written.clone();
        let earlier_problems = self.output.problems.len();
        file.inspect(|file| self.output.record_use(file));
        let (resources, components, plugins, files) = Default::default();
        let staged = staged_folder(&folder);
        let layer =
            Layer { staged, document: document.clone(), resources, components, plugins, files };
        let mut draft =
            Draft { folder, layer, staged: document.value.clone(), is_missing_an_edit: false };
        if self.ancestors.is_empty() {
            let mut wanted = document.value.at(&["buildMetadata"]).items().to_vec();
            wanted.push("originAnnotations".into());
            draft.staged.set(&["buildMetadata"], wanted);
        }
        self.ancestors.push(draft.layer.staged.clone());

        let references = references::in_kustomization(&document.value);
        draft.staged = self.stage_references(&mut draft, &document, references)?;
        let mut resources = Vec::new();
        for key in ["resources", "bases"] {
            for reference in paths(&document, key)? {
                resources.extend(self.load_resource(&mut draft, reference)?);
            }
        }
        let mut components = Vec::new();
        for reference in paths(&document, "components")? {
            if let Some(Resolved::Folder(folder)) =
                self.resolve(&draft.folder, &reference, Expected::Folder)?
            {
                let component = self.load_base(&folder, &reference)?;
                components.push(relative_path(&draft.layer.staged, &component.staged));
                draft.layer.components.push((reference, component));
            } else {
                draft.is_missing_an_edit = true;
            }
        }
        self.needed_flags
            .extend(document.at(&["helmCharts"]).items().map(|it| (BuildFlag::EnableHelm, it)));
        let mut rendered = vec![(document.clone(), extra_resources)];
        rendered.extend(charts::render_helm_charts(
            self.context,
            &mut self.output,
            &draft.folder,
            &document,
        ));
        for key in PLUGIN_LISTS {
            self.load_plugins(&mut draft, key, &mut rendered)?;
        }
        for (cause, objects) in rendered.into_iter().filter(|(_, objects)| !objects.is_empty()) {
            let file = File::generated(objects.iter().map(|object| &object.value));
            let name =
                stage_by_digest(&mut self.files, &draft.layer.staged, "rendered.yaml", &file);
            let staged = path::child(&draft.layer.staged, &name);
            draft.layer.resources.push((cause, Resource::Objects(staged, objects)));
            resources.push(name);
        }

        for key in ["bases", "helmCharts", "helmGlobals", "helmChartInflationGenerator"] {
            draft.staged.remove(&[key]);
        }
        draft.staged.set(&["resources"], Value::list(resources));
        draft.staged.set(&["components"], Value::list(components));
        // kustomize refuses an empty kustomization, so the staged one always has a name.
        draft.staged.set(&["metadata", "name"], "staged");
        let path = path::child(&draft.layer.staged, references::FILE_NAMES[0]);
        self.files.insert(path, File::generated([&draft.staged]));
        self.ancestors.pop();
        record_inputs(&mut self.output.problems[earlier_problems..], |inputs| {
            match draft.is_missing_an_edit || copies_fields(&draft.layer) {
                true => digest_all(&written, inputs),
                false => digest_edits(&draft.layer, inputs),
            }
        });
        Ok(Arc::new(draft.layer))
    }

    fn load_resource(
        &mut self,
        draft: &mut Draft,
        reference: TracedValue,
    ) -> Result<Option<Str>, Problem> {
        let (name, resource) =
            match self.resolve(&draft.folder, &reference, Expected::FileOrFolder)? {
                None => return Ok(None),
                Some(Resolved::Folder(folder)) => {
                    let base = self.load_base(&folder, &reference)?;
                    (relative_path(&draft.layer.staged, &base.staged), Resource::Base(base))
                }
                Some(Resolved::File(file)) => {
                    file.check_limits()?;
                    self.output.record_use(&file);
                    self.output.assumptions.extend(documents_after_carriage_return(&file));
                    let name =
                        stage_file(&mut self.files, &draft.layer.staged, reference.text(), &file);
                    self.yaml_files.push(Arc::clone(&file));
                    (name.clone(), Resource::File(path::child(&draft.layer.staged, &name), file))
                }
            };
        draft.layer.resources.push((reference, resource));
        Ok(Some(name))
    }

    pub(super) fn load_base(
        &mut self,
        folder: &SourcePath,
        reference: &TracedValue,
    ) -> Result<Arc<Layer>, Problem> {
        let cannot_use = |reason| {
            render_error(
                format!("cannot use `{}`: {reason}", redact_urls(reference.text())),
                reference,
            )
        };
        let staged = staged_folder(folder);
        self.layers += 1;
        if self.ancestors.iter().any(|it| path::is_within(it, &staged)) {
            return Err(cannot_use(
                "kustomize takes a base that holds its own overlay for a cycle".into(),
            ));
        }
        if self.ancestors.len() >= MAX_DEPTH || self.layers > MAX_LAYERS {
            return Err(cannot_use(format!(
                "bases pass the limit of {MAX_DEPTH} levels or {MAX_LAYERS} in all"
            )));
        }
        let base = Kustomization::read(folder)?;
        self.load(
            base.ok_or_else(|| cannot_use("it has no `kustomization.yaml`".into()))?,
            Vec::new(),
        )
    }

    /// The file or folder that a path or URL refers to. `None` for a remote that is not available;
    /// the rest is built without it.
    pub(super) fn resolve(
        &mut self,
        folder: &SourcePath,
        reference: &TracedValue,
        expected: Expected,
    ) -> Result<Option<Resolved>, Problem> {
        let text = reference.text();
        let remote = match (folder.follow(text), Remote::in_kustomization(text)) {
            (Ok((folder, true)), _) => return Ok(Some(Resolved::Folder(folder))),
            (Ok(_), _) if expected == Expected::Folder => {
                return Err(render_error(
                    format!("cannot use `{text}`: it is not a folder"),
                    reference,
                ));
            }
            (Ok((found, false)), _) => {
                if !path::is_within(&found.path, &folder.path) {
                    self.needed_flags.push((BuildFlag::NoLoadRestrictions, reference.clone()));
                }
                let file = folder.file(text).map_err(|error| unusable_path(reference, &error))?;
                return Ok(Some(Resolved::File(file)));
            }
            (Err(error), None) => return Err(unusable_path(reference, &error)),
            (Err(_), Some(remote)) => remote,
        };
        let (context, output) = (self.context, &mut self.output);
        Ok(match remote {
            Remote::File(url) => {
                output.add_fetched(context.fetcher().file(&url, reference)).map(Resolved::File)
            }
            Remote::Git(repository, inside) => {
                let Some(source) =
                    output.add_fetched(context.fetcher().checkout(&repository, reference))
                else {
                    return Ok(None);
                };
                let found = SourcePath::new(&source, "").follow(&inside);
                Some(Resolved::Folder(found.map_err(|error| unusable_path(reference, &error))?.0))
            }
        })
    }

    /// Stages the files that a kustomization or a plugin's settings name, and returns `holder` with
    /// the paths of the staged copies.
    pub(super) fn stage_references(
        &mut self,
        draft: &mut Draft,
        holder: &TracedValue,
        references: Vec<Reference>,
    ) -> Result<Value, Problem> {
        check_inline_patches(holder)?;
        let is_kustomization = holder.value.is_same_node(&draft.layer.document.value);
        let mut staged = if is_kustomization { draft.staged.clone() } else { holder.value.clone() };
        for Reference { field, key, path } in references {
            let reference = holder.part(field.clone()).with_value(path.as_str().into());
            let earlier_problems = self.output.problems.len();
            let file = match self.resolve(&draft.folder, &reference, Expected::FileOrFolder)? {
                Some(Resolved::File(file)) => file,
                Some(Resolved::Folder(_)) => {
                    return Err(unusable_path(&reference, &crate::repo::ReadError::NotAFile));
                }
                // A missing dashboard changes no other object. YAML may be a chart's values, which do.
                None if references::is_generator_data(&field)
                    && key.as_deref().unwrap_or(&path).ends_with(".json") =>
                {
                    let RenderOutput { problems, assumptions, .. } = &mut self.output;
                    assumptions.extend(problems.drain(earlier_problems..));
                    File::new(format!("//{}", path::file_name(&path)), "")
                }
                None => {
                    let message = format!(
                        "`{}` cannot be built without `{}`",
                        draft.folder.display_path(),
                        redact_urls(&path)
                    );
                    return Err(not_checked(message, &reference));
                }
            };
            if !references::is_generator_data(&field) {
                file.check_limits()?;
            }
            self.output.record_use(&file);
            let name = stage_file(&mut self.files, &draft.layer.staged, &path, &file);
            if key.is_none() && is_yaml_or_json(&path) {
                self.yaml_files.push(Arc::clone(&file));
            }
            let text = key.map_or(name.to_string(), |key| format!("{key}={name}"));
            references::replace(&mut staged, &field, text.into());
            draft.layer.files.insert(path, file);
        }
        Ok(staged)
    }
}

#[derive(PartialEq, Eq)]
pub(super) enum Expected {
    Folder,
    FileOrFolder,
}

pub(super) enum Resolved {
    File(Arc<File>),
    Folder(SourcePath),
}

pub(super) fn paths(document: &TracedValue, key: &str) -> Result<Vec<TracedValue>, Problem> {
    let list = document.at(&[key]);
    if list.is_set() && list.value.as_list().is_none() {
        return Err(render_error(format!("`{key}` must be a list"), &list));
    }
    let path = |item: TracedValue| match item.value.as_str() {
        Some(_) => Ok(item),
        None => {
            Err(render_error(format!("expected a path, found {}", item.value.type_name()), &item))
        }
    };
    list.items().filter(TracedValue::is_set).map(path).collect()
}

/// Fails if an inline patch exceeds the YAML limits. `holder` is a kustomization or a built-in
/// plugin's settings.
fn check_inline_patches(holder: &TracedValue) -> Result<(), Problem> {
    for field in references::PATCH_FIELDS.map(|key| holder.at(&[key])) {
        let items = field.items().flat_map(|item| [item.at(&["patch"]), item]);
        for patch in items.chain([field.clone()]) {
            if let Some(error) = limit_error(patch.text()) {
                return Err(Problem::error(Code::ParseFailed, error.message).at(patch.location()));
            }
        }
    }
    Ok(())
}
