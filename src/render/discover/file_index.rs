//! Sorts the files in some folders into kustomizations, charts and loose manifests.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::chart_files::{is_chart_part, reads_files};
use super::{commented_out, test_files};
use crate::config::Config;
use crate::kube::Object;
use crate::problem::Problem;
use crate::render::build::folder_search::FolderSearch;
use crate::render::build::kustomize::Kustomization;
use crate::render::build::plain::{is_yaml_or_json, read_entry};
use crate::render::build::{helm, kustomize};
use crate::render::manifest::documents::ParsedFile;
use crate::render::manifest::problems::unreadable;
use crate::render::source::file_set::{FileSet, SourcePath};
use crate::repo::{Entry, EntryKind, HiddenFolders, Tree, path};
use crate::value::Str;

/// A folder to search for manifests.
pub struct Folder {
    pub path: Str,
    /// Whether the user named the folder. If it has a kustomization, only that is scanned.
    pub is_named: bool,
}

pub struct FileIndex {
    pub source: FileSet,
    /// Every YAML and JSON file outside charts and tests, in order.
    pub files: Vec<ParsedFile>,
    /// The YAML and JSON files of tests.
    pub test_files: Vec<Str>,
    pub problems: Vec<Problem>,
    /// The folders of the kustomizations that no other kustomization refers to.
    pub kustomizations: Vec<Str>,
    /// The folders of the charts that no kustomization or other chart refers to.
    pub charts: Vec<Str>,
    /// Indexes into `files` of the files that no kustomization refers to.
    loose: Vec<usize>,
    /// The kustomizations that the user named. The rest of their folders is not scanned.
    pub named_kustomizations: Vec<Str>,
    pub folders: Vec<Str>,
    /// What each kustomization refers to.
    references: HashMap<Str, Vec<Str>>,
    /// The paths that only a comment names, each with the folder of that comment's kustomization.
    commented_out: HashMap<Str, Str>,
}

impl FileIndex {
    pub fn new(tree: &Tree, source: FileSet, folders: &[Folder], config: &Config) -> Self {
        let (mut entries, mut tests, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        let is_named =
            |path: &Str| folders.iter().any(|folder| folder.is_named && folder.path == *path);
        let mut search =
            FolderSearch::new(tree, folders.iter().map(|it| it.path.clone()).collect());
        while let Some(folder) = search.next_folder() {
            let mut walk = tree.walk(&folder, HiddenFolders::Skipped);
            problems.extend(walk.unreadable.iter().map(|(path, error)| unreadable(path, error)));
            walk.files.retain(|entry| !config.excludes(&entry.path));
            let (deployable, of_tests) = test_files::split(&source, &folder, walk.files);
            if !(is_named(&folder) && Kustomization::is_in(&SourcePath::new(&source, folder))) {
                let links = deployable.iter().filter(|it| may_link_to_manifests(&source, it));
                links.for_each(|link| search.follow(link));
            }
            entries.extend(deployable);
            tests.extend(of_tests.into_iter().map(|entry| entry.path));
        }
        problems.extend(search.problems);
        if search.folders.len() > 1 {
            entries.sort_unstable();
            entries.dedup();
        }
        let folders_with = |names: &[&str]| -> BTreeSet<Str> {
            let named =
                entries.iter().filter(|entry| names.contains(&path::file_name(&entry.path)));
            named.map(|entry| path::parent(&entry.path).into()).collect()
        };
        let (all_charts, all_kustomizations) =
            (folders_with(&[helm::CHART_FILE]), folders_with(&kustomize::FILE_NAMES));
        // A chart that uses `.Files` may read any file in its folder, so none of them is a manifest.
        let may_read_any_file = |chart: &&Str| {
            let folder = SourcePath::new(&source, (*chart).clone());
            !all_kustomizations.contains(*chart) && reads_files(&folder)
        };
        let file_reading_charts: HashSet<&str> =
            all_charts.iter().filter(may_read_any_file).map(Str::as_str).collect();
        let is_in_chart = |path: &str| {
            !all_charts.is_empty()
                && (path::ancestors(path)
                    .skip(1)
                    .any(|folder| file_reading_charts.contains(folder))
                    || path::ancestors(path).any(|part| is_chart_part(part, &all_charts)))
        };
        tests.retain(|path| {
            is_yaml_or_json(path)
                && !is_in_chart(path)
                && (search.folders.len() == 1 || !entries.iter().any(|it| it.path == *path))
        });
        let wanted = entries
            .par_iter()
            .filter(|entry| is_yaml_or_json(&entry.path) && !is_in_chart(&entry.path));
        // A snapshot that was written into the repository is not deployed.
        let read = wanted.map(|entry| {
            let read = || read_entry(tree, entry, &source.name);
            source.shared_files().map_or_else(read, |shared| shared.parsed(tree, entry, read))
        });
        let read: Vec<_> =
            read.filter(|it| !it.as_ref().is_ok_and(ParsedFile::is_snapshot)).collect();
        let mut files = Vec::with_capacity(read.len());
        let mut seen = HashSet::with_capacity_and_hasher(read.len(), Default::default());
        for read in read {
            match read {
                Ok(file) if seen.insert(file.source.path.clone()) => files.push(file),
                Ok(_) => {}
                Err(problem) => problems.push(problem),
            }
        }

        let read = |folder: &Str| {
            (
                folder.clone(),
                Kustomization::read(&SourcePath::new(&source, folder.clone())).ok().flatten(),
            )
        };
        let read: Vec<_> = all_kustomizations
            .par_iter()
            .filter(|it| !is_in_chart(&path::child(it, "_")))
            .map(read)
            .collect();
        let references: HashMap<_, _> = read
            .par_iter()
            .map(|(folder, it)| {
                (folder.clone(), it.as_ref().map(kustomize::referenced_paths).unwrap_or_default())
            })
            .collect();
        let mut used: HashSet<Str> = references
            .iter()
            .flat_map(|(own, all)| all.iter().filter(move |it| *it != own))
            .cloned()
            .collect();
        let mut charts = Vec::new();
        let inflates_itself =
            |folder: &Str| references.get(folder).is_some_and(|it| it.contains(folder));
        for folder in all_charts.iter().filter(|it| !is_in_chart(it) && !inflates_itself(it)) {
            let source_path = SourcePath::new(&source, folder.clone());
            let manifest =
                source_path.file(helm::CHART_FILE).ok().and_then(|file| file.document().ok());
            let manifest = manifest.map(|it| it.value).unwrap_or_default();
            used.extend(helm::local_dependencies(&source_path, &manifest));
            if manifest.text_at(&["type"]) != "library" {
                charts.push(folder.clone());
            }
        }
        charts.retain(|chart| !used.contains(chart));
        let is_component = |it: &Option<Kustomization>| {
            it.as_ref().is_some_and(|it| it.document.value.kind() == "Component")
        };
        let commented_out = (read.iter())
            .filter_map(|(folder, it)| Some((folder, commented_out::paths(it.as_ref()?))))
            .flat_map(|(folder, paths)| paths.into_iter().map(|path| (path, folder.clone())))
            .filter(|(path, _)| !used.contains(path) && !is_named(path))
            .collect();
        let mut file_index = Self {
            source,
            files,
            test_files: tests,
            commented_out,
            problems,
            kustomizations: Vec::new(),
            charts,
            loose: Vec::new(),
            named_kustomizations: Vec::new(),
            folders: search.folders,
            references,
        };
        // Kustomizations in a cycle are all referred to. They are rendered so that the cycle is reported.
        let is_root = |folder: &Str| {
            !used.contains(folder) || is_named(folder) || file_index.is_in_cycle(folder)
        };
        let roots = read.iter().filter(|(folder, it)| !is_component(it) && is_root(folder));
        file_index.kustomizations = roots.map(|(folder, _)| folder.clone()).collect();

        let named_kustomizations: Vec<_> =
            file_index.kustomizations.iter().filter(|it| is_named(it)).cloned().collect();
        let is_left_out = |path: &str| {
            named_kustomizations
                .iter()
                .any(|folder| path != folder && path::is_within(path, folder))
        };
        file_index.kustomizations.retain(|folder| is_named(folder) || !is_left_out(folder));
        file_index.charts.retain(|folder| !is_left_out(folder));
        // The files beside an unreadable kustomization may be its patches, so they are not loose.
        let broken: Vec<_> =
            read.iter().filter(|(_, it)| it.is_none()).map(|(folder, _)| folder.as_str()).collect();
        let is_loose = |at: &usize| {
            let path = file_index.inside(&file_index.files[*at]);
            let is_kustomization = kustomize::FILE_NAMES.contains(&path::file_name(path));
            !is_kustomization
                && !used.contains(path)
                && !is_left_out(path)
                && !broken.contains(&path::parent(path))
        };
        file_index.loose = (0..file_index.files.len()).into_par_iter().filter(is_loose).collect();
        file_index.named_kustomizations = named_kustomizations;
        file_index
    }

    fn inside<'a>(&self, file: &'a ParsedFile) -> &'a str {
        path::below(&file.source.path, &self.source.name).unwrap_or(&file.source.path)
    }

    pub fn is_searched(&self, path: &str) -> bool {
        self.folders.iter().any(|folder| path::is_within(path, folder))
    }

    /// The searched folder that holds the path, and the rest of the path.
    pub fn split_at_searched_folder<'a>(&'a self, path: &'a str) -> (&'a str, &'a str) {
        let split =
            self.folders.iter().filter_map(|it| Some((it.as_str(), path::below(path, it)?)));
        split.min_by_key(|(_, rest)| rest.len()).unwrap_or(("", path))
    }

    /// The folder of the kustomization that has the path, or a folder above it, commented out.
    pub fn commented_out_in(&self, path: &str) -> Option<&Str> {
        path::ancestors(path).find_map(|it| self.commented_out.get(it))
    }

    /// Whether more than half of the files that hold objects pass the test.
    pub fn holds_mostly(&self, test: impl Fn(&ParsedFile) -> bool + Sync) -> bool {
        let files = || self.files.par_iter().filter(|file| !file.manifests.is_empty());
        2 * files().filter(|file| test(file)).count() > files().count()
    }

    /// The files that a build of the folder would read, as far as that shows without building it.
    pub fn inputs_of(&self, folder: &Str) -> Vec<Str> {
        if self.references.contains_key(folder) {
            return self.reachable_from(folder).into_iter().cloned().collect();
        }
        let loose = self.loose_files().map(|it| &it.source.path);
        let inside = loose.chain(self.references.keys()).filter(|it| path::is_within(it, folder));
        inside.flat_map(|it| self.reachable_from(it).into_iter().chain([it])).cloned().collect()
    }

    fn is_in_cycle(&self, folder: &Str) -> bool {
        self.reachable_from(folder).contains(folder)
    }

    /// Every file and folder that a kustomization refers to, at any depth.
    pub fn reachable_from<'a>(&'a self, folder: &'a Str) -> HashSet<&'a Str> {
        let (mut reached, mut pending) = (HashSet::default(), vec![folder]);
        while let Some(folder) = pending.pop() {
            pending.extend(
                self.references
                    .get(folder)
                    .into_iter()
                    .flatten()
                    .filter(|path| reached.insert(*path)),
            );
        }
        reached
    }

    pub fn loose_files(&self) -> impl Iterator<Item = &ParsedFile> {
        self.loose.iter().map(|index| &self.files[*index])
    }
}

/// Whether an entry is a link that may lead to a folder of manifests. Helm follows those in a chart.
fn may_link_to_manifests(source: &FileSet, entry: &Entry) -> bool {
    let is_chart = |folder| source.is_file(&path::child(folder, helm::CHART_FILE));
    entry.kind == EntryKind::Link
        && !is_yaml_or_json(&entry.path)
        && !path::ancestors(&entry.path).skip(1).any(is_chart)
}
