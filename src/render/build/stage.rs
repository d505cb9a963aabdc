//! Runs a renderer on a stage: a private, temporary copy of its input files. The files, the
//! arguments and the renderer's version are the key of the result in the cache.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use super::parsed_output::ParsedOutput;
use crate::cache::bounded_memo::BoundedMemo;
use crate::cache::memo::Memo;
use crate::cache::{Area, Cache, Key, private_temp_folder};
use crate::program;
use crate::program::{Fault, Program, ProgramError};
use crate::render::source::file_set::FileMap;
use crate::value::Str;

/// The first byte of a cache entry tells whether the rest is output or an error.
const SUCCEEDED: u8 = b'+';
const REJECTED: u8 = b'-';

pub enum Argument {
    Text(String),
    /// A flag, which may be empty, followed by a staged path.
    Path(&'static str, Str),
}

pub struct Stage {
    pub program: Program,
    pub files: FileMap,
    pub arguments: Vec<Argument>,
}

type Outcome<T> = Result<Arc<T>, ProgramError>;

/// The limit for the renderers' output that a scan keeps in memory, in bytes of text.
const MAX_KEPT_BYTES: usize = 128 << 20;

/// Runs each distinct stage of a scan once, whichever revision or cluster asks for it.
pub struct StageRunner {
    versions: Memo<Program, Result<Vec<u8>, ProgramError>>,
    /// Holds a run until its output is parsed, so that other threads wait for the same process.
    running: Memo<Key, Outcome<Vec<u8>>>,
    parsed: BoundedMemo<Key, Outcome<ParsedOutput>>,
    predicted: BoundedMemo<Key, Option<Arc<ParsedOutput>>>,
}

impl Default for StageRunner {
    fn default() -> Self {
        fn size_of(output: &ParsedOutput) -> usize {
            output.objects.iter().map(|object| object.text.text.len()).sum()
        }
        Self {
            versions: Memo::default(),
            running: Memo::default(),
            parsed: BoundedMemo::new(MAX_KEPT_BYTES, |outcome| match outcome {
                Ok(output) => size_of(output),
                Err(failure) => failure.to_string().len(),
            }),
            predicted: BoundedMemo::new(MAX_KEPT_BYTES, |it| it.as_deref().map_or(0, size_of)),
        }
    }
}

impl StageRunner {
    /// What the program prints when it is asked for its version.
    pub fn version(&self, program: Program) -> Result<Vec<u8>, ProgramError> {
        self.versions.once(program, || program.version())
    }

    /// The stage's output, if `predict` can tell it without running the program.
    pub fn predict(
        &self,
        stage: &Stage,
        predict: impl FnOnce() -> Option<String>,
    ) -> Result<Option<Arc<ParsedOutput>>, ProgramError> {
        let key = stage.key(&self.version(stage.program)?);
        Ok(self.predicted.shared(key, || predict().map(|it| ParsedOutput::parse(&it).into())))
    }

    pub fn run(&self, stage: &Stage) -> Outcome<ParsedOutput> {
        let key = stage.key(&self.version(stage.program)?);
        let parsed = self.parsed.shared(key, || {
            let output = self.running.once(key, || stage.cached_or_run(key).map(Arc::new))?;
            Ok(Arc::new(ParsedOutput::parse(&String::from_utf8_lossy(&output))))
        });
        self.running.remove(&key);
        parsed
    }
}

impl Stage {
    fn key(&self, version: &[u8]) -> Key {
        let arguments = self.arguments.iter().map(|argument| argument.under(Path::new("")));
        let files = self
            .files
            .iter()
            .map(|(path, file)| Key::of([path.as_bytes(), file.digest().as_ref()]));
        Key::of([
            Key::of([self.program.name().as_bytes(), version]),
            Key::of(arguments.map(OsString::into_encoded_bytes)),
            Key::of(files),
        ])
    }

    fn cached_or_run(&self, key: Key) -> Result<Vec<u8>, ProgramError> {
        let cache = Cache::open(Area::Rendered);
        match cache.get(key).as_deref() {
            Some([SUCCEEDED, output @ ..]) if !is_blank(output) => return Ok(output.to_vec()),
            Some([REJECTED, stderr @ ..]) => {
                return Err(ProgramError::Rejected {
                    stderr: String::from_utf8_lossy(stderr).into_owned(),
                });
            }
            _ => {}
        }
        let outcome = self.run();
        let entry = match &outcome {
            Ok(output) if !is_blank(output) => [&[SUCCEEDED], output.as_slice()].concat(),
            Err(ProgramError::Rejected { stderr }) => [&[REJECTED], stderr.as_bytes()].concat(),
            Ok(_) | Err(_) => return outcome,
        };
        if let Err(error) = cache.put(key, &entry) {
            tracing::debug!("cannot write to the cache: {error}");
        }
        outcome
    }

    fn run(&self) -> Result<Vec<u8>, ProgramError> {
        let failed = |error| {
            ProgramError::new(Fault::Machine, format!("cannot stage the renderer's input: {error}"))
        };
        let folder = private_temp_folder().map_err(failed)?;
        // Renderers print real paths, which are stripped from their errors below. On Windows they
        // misread a canonical path.
        let real = folder.path().canonicalize().ok().filter(|_| cfg!(unix));
        let root = real.unwrap_or_else(|| folder.path().into());
        for (path, file) in &self.files {
            let path = root.join(path);
            path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(failed)?;
            std::fs::write(path, &file.bytes).map_err(failed)?;
        }
        let mut command = self.program.command()?;
        command.args(self.arguments.iter().map(|argument| argument.under(&root)));
        // The renderer must not run a plugin, reach a cluster, or fetch a remote base.
        let nothing = root.join("nothing");
        command.envs(["HELM_PLUGINS", "KUBECONFIG"].map(|name| (name, &nothing)));
        command.env("GIT_ALLOW_PROTOCOL", "none").env_remove("HELM_DEBUG");
        let prefix = root.join("").display().to_string();
        program::run_renderer(&mut command)
            .map_err(|error| error.map_stderr(|text| text.replace(&prefix, "")))
    }
}

/// Blank output is never cached. It may come from a broken renderer, and would then hide an entry
/// point's objects from every later scan.
fn is_blank(output: &[u8]) -> bool {
    output.trim_ascii().is_empty()
}

impl Argument {
    fn under(&self, root: &Path) -> OsString {
        match self {
            Self::Text(text) => text.into(),
            Self::Path(flag, path) => {
                let mut argument = OsString::from(flag);
                argument.push(root.join(path));
                argument
            }
        }
    }
}
