//! Finds the files that no cluster gets, and names them in notices.

use std::collections::BTreeMap;

use foldhash::HashSet;
use rayon::prelude::*;

use super::chart_files;
use super::dismissal::Dismissed;
use super::file_index::FileIndex;
use super::path_names;
use crate::policy::{is_definition, is_policy};
use crate::problem::{Code, Problem};
use crate::render::build::{helm, kustomize};
use crate::render::gitops::entry_point::{RenderState, RenderedEntryPoint};
use crate::render::gitops::spec::is_deployer;
use crate::render::manifest::Manifest;
use crate::render::manifest::documents::ParsedFile;
use crate::render::source::file_set::SourcePath;
use crate::repo::path;
use crate::value::{Str, Value};

/// How many files a notice names.
const NAMED_FILES: usize = 3;
const HELP: &str = "if a cluster gets them, list them under its `entryPoints` in `.preadmit.yaml`; \
                    if not, under `exclude`";

pub struct Undeployed<'a> {
    index: &'a FileIndex,
    /// The files that an entry point read, or would have read if it had been rendered.
    used: HashSet<Str>,
    /// Whether an entry point that was not rendered may deploy further Flux or Argo CD objects.
    may_hide_deployers: bool,
    /// Whether an entry point that was not rendered has policies, or is named after them.
    may_hide_policies: bool,
    has_failure: bool,
}

impl<'a> Undeployed<'a> {
    pub fn new(index: &'a FileIndex, entry_points: &[&RenderedEntryPoint]) -> Self {
        let unbuilt = || entry_points.iter().filter(|it| it.has_rendered_nothing());
        let folders: HashSet<_> = unbuilt().flat_map(|it| it.folders()).collect();
        let mut unread: HashSet<_> = folders.iter().flat_map(|it| index.inputs_of(it)).collect();
        let files = || index.files.iter().filter(|it| unread.contains(&it.source.path));
        let objects = || files().flat_map(|it| &it.manifests).map(|it| &it.object);
        let charts = || folders.iter().map(|it| SourcePath::new(&index.source, (*it).clone()));
        let may_hide_deployers =
            objects().any(is_deployer) || charts().any(|it| chart_files::makes_applications(&it));
        let may_hide_policies = objects().any(is_policy)
            || charts().any(|it| chart_files::makes_policies(&it))
            || entry_points.iter().any(|it| is_unrendered_policy_set(it));
        unread.extend(folders.iter().map(|it| path::child(it, helm::CHART_FILE)));
        unread.extend(entry_points.iter().flat_map(|it| it.output.used.iter().cloned()));
        let has_failure = entry_points.iter().any(|it| it.output.has_failed());
        Self { index, used: unread, may_hide_deployers, may_hide_policies, has_failure }
    }

    fn files(&self) -> impl Iterator<Item = &'a ParsedFile> {
        let files = self.index.files.iter().filter(|file| !file.manifests.is_empty());
        files.filter(|file| self.is_unused(&file.source.path))
    }

    fn is_unused(&self, path: &str) -> bool {
        !self.used.contains(path)
            && !self.index.named_kustomizations.iter().any(|folder| path::is_within(path, folder))
    }

    /// The policies, exceptions and bindings that no cluster gets.
    pub fn definitions(&self) -> Vec<Manifest> {
        definitions_in(self.files())
    }

    /// Those of the definitions that may be applied from outside git. There are none if a part that
    /// was not rendered may deploy policies, because the rest are then more likely retired.
    pub fn definitions_applied_by_hand(&self) -> Vec<Manifest> {
        if self.may_hide_deployers || self.may_hide_policies {
            return Vec::new();
        }
        let is_retired = |file: &&ParsedFile| {
            let path = &file.source.path;
            self.index.commented_out_in(path).is_some()
                || path_names::archive_on(self.index.split_at_searched_folder(path).1).is_some()
        };
        // What a retired Kustomization or Application points at is retired with it.
        let retired = self.files().filter(is_retired).flat_map(|it| &it.manifests);
        let folders: Vec<_> = retired.flat_map(|it| source_paths(&it.object)).collect();
        let is_in_folders =
            |file: &ParsedFile| folders.iter().any(|it| path::is_within(&file.source.path, it));
        definitions_in(self.files().filter(|it| !is_retired(it) && !is_in_folders(it)))
    }

    /// `configured` are the files and folders that the scan reads for policies, schemas or a snapshot.
    pub fn notices(&self, dismissed: &[Dismissed], configured: &[Str]) -> Vec<Problem> {
        let is_news = |path: &&Str| {
            self.is_unused(path) && !configured.iter().any(|it| path::is_within(path, it))
        };
        let notice = |message| Problem::notice(Code::NotDeployed, message).with_help(HELP);
        let mut by_reason: BTreeMap<_, Vec<&Str>> = BTreeMap::new();
        for Dismissed { reason, files } in dismissed {
            by_reason.entry(*reason).or_default().extend(files.iter().filter(is_news));
        }
        let mut notices = Vec::new();
        for (reason, files) in &by_reason {
            notices.extend(list(files.clone()).map(|files| {
                let reason = reason.describe();
                notice(format!("the objects in {files} are taken not to be applied: {reason}"))
            }));
        }

        let explained: HashSet<_> = by_reason.into_values().flatten().collect();
        let charts: Vec<_> =
            self.index.charts.iter().map(|it| path::child(it, helm::CHART_FILE)).collect();
        let rest = self.files().map(|it| &it.source.path).chain(&charts);
        let rest = rest.filter(is_news).filter(|it| !explained.contains(it)).collect();
        // A build that failed may not have got as far as all its files.
        notices.extend(list(rest).filter(|_| !self.has_failure).map(|files| {
            let rendered = if self.may_hide_deployers { " that was rendered" } else { "" };
            notice(format!("nothing{rendered} deploys the objects in {files}"))
        }));

        let tests = self.index.test_files.par_iter().filter(is_news);
        notices.extend(list(tests.filter(|it| self.has_objects(it)).collect()).map(|files| {
            let message =
                format!("the objects in {files} are taken for test data, and not checked");
            let help = "if a cluster gets them, move the test to a folder of its own; \
                        if not, list them under `exclude` in `.preadmit.yaml`";
            Problem::notice(Code::NotDeployed, message).with_help(help)
        }));
        notices
    }

    fn has_objects(&self, path: &str) -> bool {
        kustomize::FILE_NAMES.contains(&path::file_name(path))
            || (self.index.source.file(path)).is_ok_and(|it| !it.parsed().manifests.is_empty())
    }
}

/// Whether the entry point or its chart is called something like `kyverno-policies`, and is missing.
fn is_unrendered_policy_set(entry_point: &RenderedEntryPoint) -> bool {
    let charts = entry_point.output.releases.iter().map(|it| &it.name);
    let mut words = charts.chain([&entry_point.name]).flat_map(|it| it.split(['-', '/', ' ']));
    entry_point.state() != RenderState::Complete && words.any(|word| word == "policies")
}

/// The folders below the repository's top that a Flux Kustomization or an Application names.
fn source_paths(object: &Value) -> impl Iterator<Item = Str> {
    let spec = object.at(&["spec"]);
    let sources = spec.at(&["sources"]).items().iter().chain([spec.at(&["source"]), spec]);
    let written = sources.filter(|_| is_deployer(object)).map(|it| it.text_at(&["path"]));
    written.filter_map(|it| path::join("", it.trim_start_matches('/'))).filter(|it| !it.is_empty())
}

fn definitions_in<'a>(files: impl Iterator<Item = &'a ParsedFile>) -> Vec<Manifest> {
    files.flat_map(|it| &it.manifests).filter(|it| is_definition(&it.object)).cloned().collect()
}

/// The first few paths and the number of the others. `None` if there are none.
fn list(mut paths: Vec<&Str>) -> Option<String> {
    paths.sort_unstable();
    paths.dedup();
    let named: Vec<_> = paths.iter().take(NAMED_FILES).map(|it| it.as_str()).collect();
    let more = match paths.len() - named.len() {
        0 => String::new(),
        more => format!(" and {more} more"),
    };
    (!named.is_empty()).then(|| format!("`{}`{more}", named.join("`, `")))
}
