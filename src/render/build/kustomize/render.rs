//! Builds a kustomization, and reports why it cannot be built.

use std::sync::Arc;

use super::command::BuildFlag;
use super::layer::Kustomization;
use super::load::Loader;
use super::{command, inputs, partial, secrets, shortcuts, trace};
use crate::program::ProgramError;
use crate::render::build::context::RenderContext;
use crate::render::build::output::RenderOutput;
use crate::render::manifest::traced::TracedValue;
use crate::render::source::input_digest::record_inputs;
use crate::repo::SourceFile;

#[derive(Clone)]
pub struct KustomizeOutput {
    pub output: RenderOutput,
    /// The text of each object, which is what Flux substitutes variables in.
    pub texts: Vec<Arc<SourceFile>>,
    /// Each flag without which kustomize itself would refuse the build, and the field that needs it.
    pub needed_flags: Vec<(BuildFlag, TracedValue)>,
}

impl From<RenderOutput> for KustomizeOutput {
    fn from(output: RenderOutput) -> Self {
        Self { output, texts: Vec::new(), needed_flags: Vec::new() }
    }
}

/// Builds a kustomization. `extra_resources` holds further resources, such as helm's output for a
/// post-renderer.
pub fn build(
    context: RenderContext<'_>,
    top: Kustomization,
    extra_resources: Vec<TracedValue>,
) -> KustomizeOutput {
    let (subject, document) = (top.folder.display_path(), top.document.clone());
    let mut loader = Loader::new(context);
    let built = loader.load(top.clone(), extra_resources).map(|layer| {
        let mut parsed = shortcuts::run(context, &loader.files, &layer);
        while let Err(ProgramError::Rejected { stderr }) = &parsed
            && loader.output.is_partial()
            && partial::skip_edits_of_missing_objects(
                &mut loader.files,
                command::missing_merge_target(stderr),
            )
        {
            parsed = command::run(context, &loader.files, &layer.staged);
        }
        (parsed, layer)
    });
    let Loader { mut output, yaml_files, files, needed_flags, .. } = loader;
    let (parsed, layer) = match built {
        Ok((Ok(parsed), layer)) => (parsed, layer),
        Ok((Err(failure), _)) => {
            // preadmit's parser reports the line of a syntax error, whereas kustomize names at most
            // the file.
            match yaml_files.iter().find_map(|file| file.documents().err()) {
                Some(problem) => output.problems.push(problem),
                None => output.fail(
                    &failure,
                    secrets::redactor(&files).as_ref(),
                    &subject,
                    document.location(),
                ),
            }
            return failed_build(output, &top);
        }
        Err(problem) => {
            output.problems.push(problem);
            return failed_build(output, &top);
        }
    };
    output.add_output_problems(&parsed, &subject, || document.location());
    let texts = parsed.objects.iter().map(|object| Arc::clone(&object.text)).collect();
    output.objects = trace::objects(layer, parsed);
    KustomizeOutput { output, texts, needed_flags }
}

/// The result of a failed build. No object is checked, so every file counts as an input of its
/// problems.
fn failed_build(mut output: RenderOutput, top: &Kustomization) -> KustomizeOutput {
    record_inputs(&mut output.problems, |all| inputs::digest_all(top, all));
    output.into()
}
