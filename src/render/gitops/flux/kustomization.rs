//! A Flux Kustomization: builds its path with its settings, substitutes variables, and adds labels.

use std::sync::Arc;

use super::artifact::Artifact;
use super::variables::{AssumedDefaults, Variables};
use super::{kustomization_file, source};
use crate::applier::{ApplyMethod, FluxVersion, PrunePolicy, is_skipped_by_flux};
use crate::kube::Object;
use crate::problem::{Cause, Code, Problem};
use crate::render::build::context::RenderContext;
use crate::render::build::kustomize;
use crate::render::build::kustomize::{GeneratedKustomization, KustomizeOutput};
use crate::render::build::output::RenderOutput;
use crate::render::build::placeholders::Placeholders;
use crate::render::gitops::entry_point::{RenderedEntryPoint, Renderer};
use crate::render::gitops::job::JobContext;
use crate::render::gitops::metadata::{set_metadata, with_common_metadata};
use crate::render::gitops::spec::{DeletionPolicy, FLUX_NAMESPACE, Kustomization, KustomizeEdits};
use crate::render::manifest::problems::{not_checked, render_error, unusable_path};
use crate::render::manifest::repeated_keys::refusal_by_flux;
use crate::render::manifest::traced::TracedValue;
use crate::render::source::fetch::Remote;
use crate::render::source::file_set::SourcePath;
use crate::render::source::input_digest::record_inputs;
use crate::repo::ReadError;
use crate::value::ByAddress;

pub fn render(context: &JobContext<'_>, spec: &Kustomization) -> RenderedEntryPoint {
    let key = spec.object.value.key();
    let name = if key.namespace == FLUX_NAMESPACE { key.name } else { key.qualified_name() };
    let mut entry_point = RenderedEntryPoint::new(name, Renderer::Kustomize);
    entry_point.requester = Some(spec.identity.requester("kustomize-controller"));
    entry_point.destination = spec.identity.remote_cluster();
    entry_point.apply_method = ApplyMethod::Flux { force: spec.force };
    entry_point.pruning = if spec.prune { PrunePolicy::Flux } else { PrunePolicy::Never };
    entry_point.cascade = match spec.deletion_policy {
        DeletionPolicy::Orphan => PrunePolicy::Never,
        DeletionPolicy::Delete => PrunePolicy::Flux,
        DeletionPolicy::MirrorPrune => entry_point.pruning,
    };
    entry_point.output = match find_folder(context, spec) {
        Ok((folder, artifact)) => {
            entry_point.reads_this_repository = true;
            entry_point.flux_folder = folder.source.name.is_empty().then(|| folder.path.clone());
            let mut built = build(context.render, &folder, spec, &artifact, context.flux.version);
            let missing = artifact.missing_input(&folder, &built.output.used, &spec.path);
            built.output.problems.extend(missing);
            post_build(context, spec, built)
        }
        Err(problem) => problem.into(),
    };
    // Files that could not be rendered may use any of the variables.
    record_inputs(&mut entry_point.output.problems, |inputs| {
        let none = Default::default();
        let settings = spec.post_build.as_ref().unwrap_or(&none);
        Variables::read(context, settings, &mut Vec::new()).add_to(inputs);
    });
    entry_point
}

/// Builds a folder that Flux was bootstrapped with. `stand_in` is a null value that gives problems
/// a location.
pub fn bootstrap(
    context: RenderContext<'_>,
    folder: &SourcePath,
    stand_in: &TracedValue,
) -> RenderOutput {
    let artifact = Artifact::new(None, &SourcePath::new(&folder.source, ""));
    build(context, folder, &Kustomization::parse(stand_in), &artifact, FluxVersion::default())
        .output
}

fn find_folder<'a>(
    context: &JobContext<'a>,
    spec: &Kustomization,
) -> Result<(SourcePath, Artifact<'a>), Problem> {
    if spec.path.value.known().is_err() {
        let message =
            format!("the path of `{}` holds a variable that is not known", spec.object.value.key());
        return Err(not_checked(message, &spec.path).because(Cause::VariablesMissing));
    }
    let (key, path) = (&spec.source_ref.key, spec.path.text().trim_start_matches('/'));
    let base = source::local_base(context, key, path, &spec.object)?
        .ok_or_else(|| source::unavailable(context, key, &spec.object))?;
    match base.follow(path) {
        Ok((folder, true)) => Ok((folder, Artifact::new(context.find_source(key), &base))),
        Ok(_) => Err(unusable_path(&spec.path, &ReadError::Other("it is not a folder".into()))),
        Err(error) => Err(unusable_path(&spec.path, &error)),
    }
}

fn build(
    context: RenderContext<'_>,
    folder: &SourcePath,
    spec: &Kustomization,
    artifact: &Artifact<'_>,
    version: FluxVersion,
) -> KustomizeOutput {
    let mut output = RenderOutput::default();
    let written = kustomization_file::read(folder, &mut output.assumptions).transpose();
    // Flux generates a `kustomization.yaml` for a folder that has none.
    let generate = || {
        let GeneratedKustomization { kustomization, non_objects, unparsable } =
            kustomize::generate(folder, |file| artifact.contains(file), &spec.object, &mut output)?;
        // For a bootstrapped folder, the Kustomization that syncs it reports these.
        if spec.object.is_set() {
            let non_objects = non_objects.iter().map(|(file, it)| artifact.non_manifest(file, it));
            output.problems.extend(non_objects.chain(artifact.absent_submodules(folder)));
        }
        Ok((kustomization, unparsable))
    };
    let written = written.map(|read| read.map(|top| (top, Vec::new())));
    let (mut top, unparsable) = match written.unwrap_or_else(generate) {
        Ok(found) => found,
        Err(problem) => return RenderOutput::from(problem).into(),
    };
    if let Some(remote) = spec.components.iter().find(|it| !is_relative_path(it.text())) {
        let message = "Flux takes only relative paths in a Kustomization's `components`";
        return RenderOutput::from(render_error(message, remote)).into();
    }
    let unedited = top.document.value.clone();
    top.set("namespace", &spec.target_namespace);
    top.set("namePrefix", &spec.name_prefix);
    top.set("nameSuffix", &spec.name_suffix);
    let is_used =
        |it: &&TracedValue| !spec.ignore_missing_components || folder.follow(it.text()).is_ok();
    top.append("components", spec.components.iter().filter(is_used).cloned());
    add_patches(&mut top, &spec.edits);
    kustomization_file::add_images(&mut top, &spec.edits.images, version);
    let objects = unparsable.iter().map(|(object, _)| object.clone()).collect();
    let mut built = match unparsable.is_empty() && top.document.value.is_same_node(&unedited) {
        true => kustomize::build_unedited(context, top),
        false => kustomize::build(context, top, objects),
    };
    for (written, field) in unparsable {
        let Some(field) = field else { continue };
        // The build may have changed the object's name and namespace.
        let place = |it: &TracedValue| {
            let location = it.location();
            (location.file.path.clone(), location.span)
        };
        let mut objects = built.output.objects.iter();
        match objects.find(|it| place(it) == place(&written)) {
            Some(object) => output.add_obstacle(object.value.key(), refusal_by_flux(field)),
            None => output.problems.push(render_error("a key is repeated", &written.part(field))),
        }
    }
    built.output.extend(output);
    built.output.point_problems_at(&spec.object);
    built
}

fn is_relative_path(text: &str) -> bool {
    !text.starts_with('/') && Remote::in_kustomization(text).is_none()
}

pub(super) fn add_patches(top: &mut kustomize::Kustomization, edits: &KustomizeEdits) {
    // Flux's deprecated fields hold a patch as YAML, where kustomize wants text.
    let as_text = |patch: &TracedValue| {
        patch.with_value(serde_json::to_string(&patch.value).unwrap_or_default().into())
    };
    top.append("patches", edits.patches.iter().cloned());
    top.append("patchesStrategicMerge", edits.patches_strategic_merge.iter().map(as_text));
    let json_patches = edits.patches_json6902.iter();
    top.append(
        "patches",
        json_patches.map(|it| it.with_field(&["patch"], &as_text(&it.at(&["patch"])))),
    );
}

/// Substitutes variables in the built objects, and adds the metadata that the controller adds.
fn post_build(
    context: &JobContext<'_>,
    spec: &Kustomization,
    KustomizeOutput { mut output, texts, .. }: KustomizeOutput,
) -> RenderOutput {
    let mut objects = std::mem::take(&mut output.objects);
    let injected = context.flux.has_injected_variables.then(Default::default);
    if let Some(settings) = spec.post_build.as_ref().or(injected.as_ref()) {
        let variables = Arc::new(Variables::read(context, settings, &mut output.problems));
        if variables.are_substituted() {
            output.problems.extend(variables.invalid_name(&objects));
            let mut defaults = AssumedDefaults::default();
            for (object, text) in std::mem::take(&mut objects).into_iter().zip(texts) {
                let mut obstacles =
                    output.obstacles.remove(&object.value.key()).unwrap_or_default();
                obstacles.extend(variables.unset_in(
                    &object.value,
                    context.flux,
                    &spec.written.value,
                ));
                match variables.apply(object, &text.text, &mut defaults) {
                    Ok(object) => {
                        obstacles
                            .into_iter()
                            .for_each(|it| output.add_obstacle(object.value.key(), it));
                        objects.push(object);
                    }
                    Err(problem) => output.problems.push(problem),
                }
            }
            output.assumptions.extend(variables.warning_about(defaults));
        } else {
            let texts = texts.iter().map(|it| it.text.as_str());
            output
                .assumptions
                .extend(variables.leave(objects.iter_mut().zip(texts), &spec.written));
        }
    }
    let mut unknown = Placeholders::default();
    unknown.gather(&spec.written.value);
    let owner = spec.object.value.key();
    for object in objects {
        let mut object = with_common_metadata(&object, &spec.common_metadata);
        if is_skipped_by_flux(&object.value) {
            let key = object.value.key();
            let message = format!("Flux does not apply `{key}`, which is marked to be skipped");
            output
                .assumptions
                .push(Problem::notice(Code::NotDeployed, message).at(object.location()));
            output.skipped.push(key);
            continue;
        }
        unknown.mark_unknown_in_object(&mut object.value);
        let key = (ByAddress(object.value.clone()), owner.namespace.clone(), owner.name.clone());
        object.value = context.render.cache.labelled.get_or_make(key, |_| {
            set_metadata(
                &mut object,
                "labels",
                "kustomize.toolkit.fluxcd.io/name",
                owner.name.clone(),
            );
            set_metadata(
                &mut object,
                "labels",
                "kustomize.toolkit.fluxcd.io/namespace",
                owner.namespace.clone(),
            );
            object.value.clone()
        });
        output.objects.push(object);
    }
    output
}
