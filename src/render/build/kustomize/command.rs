//! Runs `kustomize build`, and interprets its errors.

use std::sync::Arc;

use crate::program::{Program, ProgramError};
use crate::render::build::context::RenderContext;
use crate::render::build::parsed_output::ParsedOutput;
use crate::render::build::stage::{Argument, Stage};
use crate::render::source::file_set::FileMap;

/// The name of the folder that holds the repository's files in a stage.
pub(super) const REPOSITORY: &str = "@repository";

/// A flag of `kustomize build` that Flux always gives, and Argo CD only if it is told to.
#[derive(Clone, Copy, PartialEq)]
pub enum BuildFlag {
    NoLoadRestrictions,
    EnableHelm,
}

pub(super) fn run(
    context: RenderContext<'_>,
    files: &FileMap,
    folder: &str,
) -> Result<Arc<ParsedOutput>, ProgramError> {
    context.cache.runner.run(&stage(files, folder)).map_err(|error| error.map_stderr(shorten))
}

pub(super) fn stage(files: &FileMap, folder: &str) -> Stage {
    let arguments = vec![Argument::Path("", folder.into())];
    Stage { program: Program::Kustomize, files: files.clone(), arguments }
}

/// The name of the generator that found no object to merge into, if that is why kustomize failed.
pub(super) fn missing_merge_target(stderr: &str) -> Option<&str> {
    let (_, object_id) = stderr.split_once("merging from generator")?;
    Some(object_id.split_once("Name:\"")?.1.split_once('"')?.0)
}

/// Removes the parts of an error that only hide what is wrong.
fn shorten(stderr: &str) -> String {
    // kustomize quotes a plugin's settings in full.
    let text = match stderr.split_once(" with config: `").zip(stderr.rsplit_once("\n`: ")) {
        Some(((before, _), (_, after))) => format!("{before}: {after}"),
        None => stderr.into(),
    };
    // Go prints a generator as its addresses in memory, which differ from run to run.
    let around_addresses =
        text.split_once(" &{0x").and_then(|(before, rest)| Some((before, rest.split_once('}')?.1)));
    let text = around_addresses.map_or(text.clone(), |(before, after)| format!("{before}{after}"));
    // kustomize names every base on the way to the one that failed.
    let innermost = text.rsplit_once("recursed accumulation of path ").map(|(_, rest)| rest);
    let text = innermost.map_or(text.clone(), |rest| format!("in {rest}"));
    text.replace(&format!("{REPOSITORY}/"), "")
}
