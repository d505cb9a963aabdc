//! The files that source-controller leaves out of a source's artifact.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use foldhash::HashMap;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::render::gitops::spec::Source;
use crate::render::source::file_set::SourcePath;
use crate::repo::path;
use crate::value::Str;

const IGNORE_FILE: &str = ".sourceignore";

/// The files and folders that are left out as long as the source has no pattern of its own.
const DEFAULT_NAMES: [&str; 12] = [
    ".github",
    ".circleci",
    ".sops.yaml",
    ".flux.yaml",
    ".goreleaser.yml",
    ".gitlab-ci.yml",
    ".travis.yml",
    ".drone.yml",
    "appveyor.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
];
const DEFAULT_ENDINGS: [&str; 8] =
    [".jpg", ".jpeg", ".gif", ".png", ".wmv", ".flv", ".tar.gz", ".zip"];

/// Why a file is not in the artifact.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exclusion {
    Default,
    IgnoreFile,
    IgnoreField,
    SparseCheckout,
}

pub(super) struct Exclusions {
    /// The top of the artifact.
    base: SourcePath,
    ignore_field: Patterns,
    sparse_checkout: Vec<Str>,
    /// The `.sourceignore` of each folder that has been asked about.
    ignore_files: RefCell<HashMap<Str, Rc<Patterns>>>,
    has_patterns: OnceCell<bool>,
}

/// Each pattern is a matcher of its own. Unlike git, Flux lets the last pattern that matches a
/// path or any folder above it decide.
struct Patterns(Vec<Gitignore>);

impl Patterns {
    fn parse(text: &str) -> Self {
        let lines = text.lines().filter(|line| !line.starts_with('#') && !line.trim().is_empty());
        let compile = |line| GitignoreBuilder::new("/").add_line(None, line).ok()?.build().ok();
        Self(lines.filter_map(compile).collect())
    }

    /// `None` if no pattern matches.
    fn ignores(&self, relative: &str, is_folder: bool) -> Option<bool> {
        self.0.first()?;
        let rooted = format!("/{relative}");
        let mut matches =
            self.0.iter().rev().map(|it| it.matched_path_or_any_parents(&rooted, is_folder));
        matches.find(|it| !it.is_none()).map(|it| it.is_ignore())
    }
}

impl Exclusions {
    pub fn new(source: Option<&Source>, base: &SourcePath) -> Self {
        let folders = source.iter().flat_map(|it| &it.sparse_checkout);
        Self {
            base: base.clone(),
            ignore_field: Patterns::parse(source.map_or("", |it| it.ignore.text())),
            sparse_checkout: folders.filter_map(|it| path::join("", it.text())).collect(),
            ignore_files: RefCell::default(),
            has_patterns: OnceCell::new(),
        }
    }

    /// `path` is relative to the top of the repository.
    pub fn of(&self, path: &str, is_folder: bool) -> Option<Exclusion> {
        let relative = path::below(path, &self.base.path).filter(|it| !it.is_empty())?;
        let is_checked_out =
            |folder: &Str| path::is_within(relative, folder) || path::is_within(folder, relative);
        if !self.sparse_checkout.is_empty() && !self.sparse_checkout.iter().any(is_checked_out) {
            return Some(Exclusion::SparseCheckout);
        }
        if let Some(is_ignored) = self.ignore_field.ignores(relative, is_folder) {
            return is_ignored.then_some(Exclusion::IgnoreField);
        }
        let by_file = path::ancestors(relative).skip(1).find_map(|folder| {
            self.ignore_file(folder).ignores(path::below(relative, folder)?, is_folder)
        });
        if let Some(is_ignored) = by_file {
            return is_ignored.then_some(Exclusion::IgnoreFile);
        }
        let is_default = relative.split('/').any(|name| {
            DEFAULT_NAMES.contains(&name) || DEFAULT_ENDINGS.iter().any(|it| name.ends_with(it))
        });
        (is_default && !self.has_patterns()).then_some(Exclusion::Default)
    }

    fn ignore_file(&self, folder: &str) -> Rc<Patterns> {
        let read = || {
            let file = self.base.file(&path::child(folder, IGNORE_FILE));
            Rc::new(Patterns::parse(file.as_ref().map_or("", |it| &it.text().text)))
        };
        Rc::clone(self.ignore_files.borrow_mut().entry(folder.into()).or_insert_with(read))
    }

    /// Whether the source has a pattern anywhere, which turns the default exclusions off.
    fn has_patterns(&self) -> bool {
        *self.has_patterns.get_or_init(|| {
            let has_some = |folder: &str| !self.ignore_file(folder).0.is_empty();
            let in_subfolder = || {
                let files = self.base.source.versioned_files(&self.base.path).unwrap_or_default();
                let files = files.iter().filter(|it| path::file_name(it) == IGNORE_FILE);
                files
                    .filter_map(|it| path::below(it, &self.base.path))
                    .map(path::parent)
                    .any(has_some)
            };
            !self.ignore_field.0.is_empty() || has_some("") || in_subfolder()
        })
    }
}
