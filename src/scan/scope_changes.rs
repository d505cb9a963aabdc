//! Objects that a change takes out of the scan, though they may still be deployed.
//!
//! Without a warning, excluding a file would be a way to get its violations past the check.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::revision::Revision;
use crate::config::FILE_NAME;
use crate::kube::Object;
use crate::problem::{Code, Problem, Severity};
use crate::render::{Manifest, PruneSettings, RenderedCluster, Renderer};
use crate::repo::{HiddenFolders, Tree};
use crate::value::{Mistakes, Node, Str, parse_documents};

/// Warns about the files and clusters that only the base scans, and keeps their objects from being
/// taken for deleted. The base's clusters must already have the head's names.
pub fn report_excluded(tree: &Tree, head: &mut Revision, base: &mut Revision) {
    let warning = |what: String| {
        Problem::warning(Code::NotChecked, format!("this change takes {what} out of the scan"))
    };
    let by_config = |what| warning(what).with_help(format!("it edits `{FILE_NAME}`"));

    let mut excluded = BTreeSet::new();
    if head.config.scope.excluded != base.config.scope.excluded {
        let files = tree.walk("", HiddenFolders::Skipped).files.into_iter().map(|entry| entry.path);
        excluded.extend(
            files.filter(|it| head.config.scope.excludes(it) && !base.config.scope.excludes(it)),
        );
    }
    let mut problems = Vec::from_iter(first_and_count(&excluded).map(by_config));
    let has_other_entry_points = head.config.scope.entry_points != base.config.scope.entry_points;
    let is_reconfigured = !excluded.is_empty() || has_other_entry_points;
    let old_problems: Vec<_> = base.unchecked().cloned().collect();
    // A file that no longer renders has a problem of its own.
    let is_broken = |file: &str| {
        head.unchecked().any(|problem| {
            let is_new = !old_problems.iter().any(|old| old.is_same(problem));
            problem.file() == Some(file) || is_new && problem.severity == Severity::Error
        })
    };

    for before in &mut base.rendering.clusters {
        let name = before.name.clone();
        let Some(after) = head.rendering.clusters.iter().find(|it| it.name == name) else {
            let warning = || by_config(format!("cluster `{name}`")).in_cluster(name.clone());
            problems.extend(has_other_entry_points.then(warning));
            continue;
        };
        let mut files = BTreeSet::new();
        // A controller or a kustomization that is told to leave a file out does delete its objects.
        let candidates = before.manifests.iter_mut().filter(|manifest| {
            let entry_point = &before.entry_points[manifest.entry_point];
            is_reconfigured
                || entry_point.renderer == Renderer::Plain && entry_point.requester.is_none()
        });
        for (file, manifest) in in_unread_files(tree, candidates, after) {
            manifest.pruning = PruneSettings::default();
            files.extend((!is_broken(&file) && !excluded.contains(&file)).then_some(file));
        }
        problems.extend(first_and_count(&files).map(|it| warning(it).in_cluster(name)));
    }
    if has_other_entry_points && excluded.is_empty() && !problems.is_empty() {
        let message = format!("this change takes entry points out of `{FILE_NAME}`");
        problems.push(Problem::warning(Code::CheckWeakened, message));
    }
    head.rendering.problems.append(&mut problems);
}

/// `` `a.yaml` and 2 more ``
fn first_and_count(files: &BTreeSet<Str>) -> Option<String> {
    let first = files.first()?;
    Some(match files.len() - 1 {
        0 => format!("`{first}`"),
        more => format!("`{first}` and {more} more"),
    })
}

/// The base's manifests that the head lacks, although their files still hold them. The head no
/// longer reads those files.
fn in_unread_files<'a>(
    tree: &Tree,
    manifests: impl Iterator<Item = &'a mut Manifest>,
    head: &RenderedCluster,
) -> Vec<(Str, &'a mut Manifest)> {
    let mut manifests = manifests.peekable();
    if manifests.peek().is_none() {
        return Vec::new();
    }
    let kept: HashSet<_> = head.manifests.iter().map(|it| it.object.key()).collect();
    let gone = manifests.filter(|manifest| !kept.contains(&manifest.object.key()));
    let mut gone: Vec<_> = gone.map(|it| (it.location().file.path.clone(), it)).collect();
    if !gone.is_empty() {
        let read: HashSet<_> = head.files.iter().collect();
        gone.retain(|(file, _)| !read.contains(file));
    }
    let mut kinds_by_file = HashMap::default();
    gone.retain(|(file, manifest)| {
        let kinds = kinds_by_file.entry(file.clone()).or_insert_with(|| kinds_in(tree, file));
        kinds.as_ref().is_none_or(|kinds| kinds.contains(manifest.object.kind()))
    });
    gone
}

/// The kinds of the objects in a file, which are none if it is gone. `None` if the file does not
/// parse, as a template does not, and so may hold any.
fn kinds_in(tree: &Tree, file: &str) -> Option<HashSet<Str>> {
    let mut kinds = HashSet::default();
    for document in tree.source(file).iter().flat_map(|source| parse_documents(&source.text)) {
        let root = document.ok()?.value;
        Node::root(&root, &Mistakes::default())
            .walk(&mut |it| _ = kinds.insert(it.value.kind().into()));
    }
    Some(kinds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_holds_the_kinds_of_its_objects_and_not_those_that_it_mentions() {
        let folder = tempfile::tempdir().unwrap();
        let text = "note: The ConfigMap is gone.\n---\n{kind: List, items: [{kind: Pod}]}\n";
        std::fs::write(folder.path().join("a.yaml"), text).unwrap();
        std::fs::write(folder.path().join("broken.yaml"), "kind: [").unwrap();
        let tree = Tree::work(folder.path());
        let kinds = kinds_in(&tree, "a.yaml").unwrap();
        assert!(kinds.contains("Pod") && !kinds.contains("ConfigMap"));
        assert_eq!(kinds_in(&tree, "broken.yaml"), None);
        assert_eq!(kinds_in(&tree, "gone.yaml"), Some(HashSet::default()));
    }
}
