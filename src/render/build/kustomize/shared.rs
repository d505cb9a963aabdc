//! Builds a folder once for all the Flux Kustomizations that deploy it without editing it.

use super::layer::Kustomization;
use super::render::{KustomizeOutput, build};
use crate::render::build::context::RenderContext;
use crate::render::manifest::traced::{TracedValue, is_editable};
use crate::render::source::file_set::File;
use crate::repo::Precision;
use crate::value::{ByContent, Span};

/// `top` must be as its file has it, or else generated with every field located at one line.
pub fn build_unedited(context: RenderContext<'_>, top: Kustomization) -> KustomizeOutput {
    let is_generated = top.file.is_none();
    if is_generated && !is_editable(&top.document.location()) {
        return build(context, top, Vec::new());
    }
    let document = ByContent(top.document.value.clone());
    let key = (top.folder.clone(), document, context.api_versions.clone());
    let shared = context.cache.shared_builds.get_or_build(key, || {
        let mut top = top.clone();
        if is_generated {
            // Each caller has another line for it.
            let nowhere = File::new("//generated", "").location(Span::default());
            top.document = TracedValue::new(top.document.value, move |_| nowhere.clone().into());
        }
        build(context, top, Vec::new())
    });
    let has_problems =
        |it: &KustomizeOutput| !it.output.problems.is_empty() || !it.output.assumptions.is_empty();
    let Some(shared) = shared.filter(|it| !(is_generated && has_problems(it))) else {
        return build(context, top, Vec::new());
    };
    let mut built = KustomizeOutput::clone(&shared);
    if is_generated {
        for object in &mut built.output.objects {
            let (origin, cause) = (object.origin.clone(), top.document.origin.clone());
            *object = TracedValue::new(object.value.clone(), move |field| match origin(field) {
                located if is_editable(&located.primary) => located,
                _ => cause(field).limit_precision(Precision::Guess),
            });
        }
    }
    built
}
