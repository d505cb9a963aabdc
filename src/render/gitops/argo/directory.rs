//! Renders a source that is a directory of manifests and Jsonnet files.

use globset::GlobMatcher;

use super::environment;
use super::source::SourceContext;
use crate::problem::Problem;
use crate::render::build::jsonnet;
use crate::render::build::output::RenderOutput;
use crate::render::build::plain::is_yaml_or_json;
use crate::render::gitops::glob::{self, Dialect};
use crate::render::manifest::documents::ParsedFile;
use crate::render::manifest::problems::{not_checked, unreadable, unusable_path};
use crate::render::manifest::traced::TracedValue;
use crate::render::source::file_set::SourcePath;
use crate::render::source::submodules;
use crate::repo::{ReadError, path};

/// Argo CD leaves out a file that has this text anywhere in it, without parsing the file.
const SKIP_FILE_MARKER: &str = "+argocd:skip-file-rendering";

pub(super) fn render(
    context: SourceContext<'_>,
    folder: &SourcePath,
) -> Result<RenderOutput, Problem> {
    let options = &context.source.directory;
    let (included, excluded) = (compile_glob(&options.include)?, compile_glob(&options.exclude)?);
    let paths =
        folder.source.all_files(&folder.path, &|_, is_folder| options.recurse || !is_folder);
    let mut output = RenderOutput::default();
    let absent = submodules::not_checked_out_in(folder)
        .filter(|it| options.recurse || it.path == folder.path);
    output.problems.extend(absent.map(|submodule| submodule.not_checked()));
    for path in paths.map_err(|(path, error)| unreadable(&path, &error))? {
        let relative = path::below(&path, &folder.path).unwrap_or(&path);
        let is_jsonnet = path.ends_with(".jsonnet");
        if excluded.as_ref().is_some_and(|it| it.is_match(relative))
            || included.as_ref().is_some_and(|it| !it.is_match(relative))
            || !(is_jsonnet || is_yaml_or_json(&path) || options.disable_extension_filter)
        {
            continue;
        }
        match folder.source.file(&path) {
            Ok(file) if file.text().text.contains(SKIP_FILE_MARKER) => output.record_use(&file),
            Ok(_) if is_jsonnet => {
                let program = SourcePath::new(&folder.source, path);
                let settings = jsonnet_settings(context, folder)?;
                output.extend(jsonnet::render(context.job.render, &program, &settings));
            }
            Ok(file) => add_manifests(file.parsed(), &mut output),
            // Argo CD passes over a link that leads nowhere.
            Err(ReadError::Missing) => {}
            Err(error) => output.problems.push(unreadable(&path, &error)),
        }
    }
    Ok(output)
}

/// Argo CD passes over a broken YAML file that is not meant for Kubernetes. It fails on broken JSON,
/// and on a broken document that follows an object.
fn add_manifests(file: &ParsedFile, output: &mut RenderOutput) {
    output.add_file(file);
    let first_object = file.manifests.first().map(|it| it.traced().location().span.start);
    let is_fatal = |problem: &&Problem| {
        let start = problem.location.as_ref().map(|it| it.span.start);
        file.source.path.ends_with(".json") || first_object.is_some() && first_object < start
    };
    if file.problems.is_empty() {
        output.problems.extend(file.problems_if_deployed.iter().filter(is_fatal).cloned());
    }
}

fn compile_glob(pattern: &TracedValue) -> Result<Option<GlobMatcher>, Problem> {
    let text = Some(pattern.text()).filter(|it| !it.is_empty());
    let glob = text.map(|it| glob::compile(it, Dialect::Gobwas)).transpose();
    glob.map_err(|error| not_checked(error.to_string(), pattern))
}

fn jsonnet_settings(
    context: SourceContext<'_>,
    folder: &SourcePath,
) -> Result<jsonnet::Settings, Problem> {
    let options = &context.source.directory.jsonnet;
    // `libs` are relative to the top of the repository that the source's `path` is in.
    let top = match folder.source.name.is_empty() {
        true => context.job.repo_identity.base_of(context.source.path.text()).path,
        false => "".into(),
    };
    let mut libraries = vec![folder.clone()];
    for library in &options.libs {
        let path = path::join(&top, library.text().trim_start_matches('/'));
        let path = path.ok_or_else(|| unusable_path(library, &ReadError::Outside))?;
        libraries.push(SourcePath::new(&folder.source, path));
    }
    let expanded = |arguments: &[jsonnet::Argument]| {
        let mut arguments = arguments.to_vec();
        for jsonnet::Argument { value, .. } in &mut arguments {
            value.value = value.value.rewritten(&|text| environment::expand(context, text));
        }
        arguments
    };
    Ok(jsonnet::Settings {
        libraries,
        external_variables: expanded(&options.ext_vars),
        top_level_arguments: expanded(&options.tlas),
    })
}
