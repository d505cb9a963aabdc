//! Chooses how a staged kustomization is built.

use std::sync::Arc;

use super::{built_in_schema, comparison, resource_list};
use crate::program::{Fault, Program, ProgramError};
use crate::render::build::context::RenderContext;
use crate::render::build::kustomize::command;
use crate::render::build::kustomize::layer::Layer;
use crate::render::build::parsed_output::ParsedOutput;
use crate::render::source::file_set::FileMap;

const SETTING: &str = "PREADMIT_KUSTOMIZE_SHORTCUTS";

pub fn run(
    context: RenderContext<'_>,
    files: &FileMap,
    top: &Layer,
) -> Result<Arc<ParsedOutput>, ProgramError> {
    let in_full = || command::run(context, files, &top.staged);
    let setting = std::env::var(SETTING).unwrap_or_default();
    let runner = &context.cache.runner;
    if setting == "off" || !is_version_5(&runner.version(Program::Kustomize)?) {
        return in_full();
    }
    let stage = command::stage(files, &top.staged);
    let (name, built) = match runner.predict(&stage, || resource_list::build(top))? {
        Some(built) => ("without kustomize", Ok(built)),
        None => match built_in_schema::stage_without_it(files, top) {
            Some(files) => {
                ("without the built-in schema", command::run(context, &files, &top.staged))
            }
            None => return in_full(),
        },
    };
    tracing::debug!("built `{}` {name}", top.staged);
    if setting == "compare"
        && let Some(difference) = comparison::difference(&built, &in_full(), &top.staged)
    {
        let message = format!("the build {name} differs from kustomize's own: {difference}");
        return Err(ProgramError::new(Fault::Machine, message));
    }
    built
}

/// `reported` is what `kustomize version` or `kubectl version --client` prints.
fn is_version_5(reported: &[u8]) -> bool {
    let reported = String::from_utf8_lossy(reported);
    reported.lines().any(|line| line.trim_start_matches("Kustomize Version: ").starts_with("v5."))
}
