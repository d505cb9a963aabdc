//! Reads the files of the work tree or of a git revision. No path leads out of the repository.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::entry::{Entry, EntryKind};
use super::ignores::IgnoreFile;
use super::overlay::Overlay;
use super::read::{ReadError, decode};
use super::revision::Revision;
use super::work::WorkTree;
use super::{RepoError, SourceFile, git, ignores, path};
use crate::value::Str;

const MAX_LINKS: usize = 40;

#[derive(Clone)]
pub struct Tree {
    root: PathBuf,
    /// `None` for the work tree.
    revision: Option<Arc<Revision>>,
    overlay: Arc<Overlay>,
    work: Arc<WorkTree>,
    local_ignores: Arc<OnceLock<Vec<IgnoreFile>>>,
}

impl Tree {
    pub fn work(root: &Path) -> Self {
        let root = root.canonicalize().unwrap_or_else(|_| root.into());
        Self {
            work: Arc::new(WorkTree::new(root.clone())),
            root,
            revision: None,
            overlay: Arc::default(),
            local_ignores: Arc::default(),
        }
    }

    pub fn at_revision(root: &Path, revision: &str) -> Result<Self, RepoError> {
        Ok(Self { revision: Some(Revision::open(root, revision)?.into()), ..Self::work(root) })
    }

    /// This tree with some files written, in memory only. Paths are relative to the root.
    ///
    /// Fails for a path that leaves the repository, is a folder, or lies below a file.
    pub fn with_overlay(
        &self,
        edits: impl IntoIterator<Item = (Str, Vec<u8>)>,
    ) -> Result<Self, ReadError> {
        let mut tree = self.clone();
        for (path, content) in edits {
            let path = tree.real_file_path(&path)?;
            Arc::make_mut(&mut tree.overlay).insert(path, content);
        }
        Ok(tree)
    }

    /// The path of a file, which need not exist, with the links among its folders resolved.
    pub fn real_file_path(&self, path: &str) -> Result<Str, ReadError> {
        let path = path::join("", path).ok_or(ReadError::Outside)?;
        if path.split('/').any(|name| name.eq_ignore_ascii_case(".git")) {
            return Err(ReadError::Outside);
        }
        let mut folders = path::ancestors(&path).skip(1).map(|it| (it, self.resolve(it)));
        let existing = folders.find(|(_, real)| *real != Err(ReadError::Missing));
        let (folder, real) = existing.ok_or(ReadError::NotAFile)?;
        let real = real?;
        let file = path::child(&real.path, path::below(&path, folder).unwrap_or_default());
        match real.kind == EntryKind::Folder && self.kind(&file) != Ok(EntryKind::Folder) {
            true => Ok(file),
            false => Err(ReadError::NotAFile),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Where the work tree has, or would have, a path.
    pub fn on_disk(&self, path: &str) -> PathBuf {
        self.work.on_disk(path)
    }

    pub fn is_work_tree(&self) -> bool {
        self.revision.is_none()
    }

    pub fn remote_urls(&self) -> Vec<String> {
        git::remote_urls(&self.root)
    }

    /// Whether the path exists in the merge base of `HEAD` and a branch.
    pub fn existed_at_merge_base(&self, branch: &str, path: &str) -> bool {
        git::existed_at_merge_base(&self.root, branch, path).is_ok()
    }

    pub fn submodule_commit(&self, path: &str) -> Option<String> {
        let commit = match &self.revision {
            Some(revision) => revision.submodule_commit(path),
            None => self.work.submodule_commit(path),
        };
        commit.map(|id| id.to_string())
    }

    /// Makes a path from the command line relative to the root. `None` if it is outside the
    /// repository. The path need not exist.
    pub fn relative(&self, path: &Path) -> Option<Str> {
        let absolute = path_clean::clean(std::path::absolute(path).ok()?);
        let real = absolute.ancestors().find_map(|existing| {
            Some(existing.canonicalize().ok()?.join(absolute.strip_prefix(existing).ok()?))
        })?;
        Some(path::from_native(real.strip_prefix(&self.root).ok()?))
    }

    /// The entry that a path leads to, with every link on the way followed.
    pub fn resolve(&self, path: &str) -> Result<Entry, ReadError> {
        let mut reached = Entry { path: Str::default(), kind: EntryKind::Folder };
        let mut remaining: Vec<Str> = path.rsplit('/').map(Str::from).collect();
        let mut links = 0;
        while let Some(name) = remaining.pop() {
            let path = path::join(&reached.path, &name).ok_or(ReadError::Outside)?;
            // `.git` holds credentials, and is no part of what the repository deploys.
            if name.eq_ignore_ascii_case(".git") {
                return Err(ReadError::Outside);
            }
            let kind = self.kind(&path)?;
            if kind != EntryKind::Link {
                reached = Entry { path, kind };
                continue;
            }
            links += 1;
            if links > MAX_LINKS {
                return Err(ReadError::Other("its symbolic links form a loop".into()));
            }
            let target = self.link_target(&path)?;
            if Path::new(target.as_str()).has_root() {
                return Err(ReadError::Outside);
            }
            remaining.extend(target.rsplit('/').map(Str::from));
        }
        Ok(reached)
    }

    pub fn is_folder(&self, path: &str) -> bool {
        self.resolve(path).is_ok_and(|entry| entry.kind == EntryKind::Folder)
    }

    pub fn read(&self, path: &str) -> Result<Vec<u8>, ReadError> {
        self.read_entry(&self.resolve(path)?)
    }

    /// Reads an entry from a walk or a listing, without resolving its path again.
    pub fn read_entry(&self, entry: &Entry) -> Result<Vec<u8>, ReadError> {
        if let Some(edited) = self.overlay.read(&entry.path) {
            return Ok(edited);
        }
        match (entry.kind, &self.revision) {
            (EntryKind::File, Some(revision)) => revision.read(&entry.path),
            (EntryKind::File, None) => self.work.read(&entry.path),
            (EntryKind::Link, _) => self.read(&entry.path),
            (EntryKind::Folder | EntryKind::Special, _) => Err(ReadError::NotAFile),
        }
    }

    /// Whether this is a revision in which the file has these bytes. That is quicker to tell than
    /// reading the file.
    pub fn has_committed(&self, entry: &Entry, bytes: &[u8]) -> bool {
        entry.kind == EntryKind::File
            && self.overlay.kind(&entry.path).is_none()
            && self.revision.as_ref().is_some_and(|it| it.has_content(&entry.path, bytes))
    }

    /// New content for a file of the work tree, with the line endings that its checkout gave it.
    /// The tree itself shows a file with the endings that it has in git.
    pub fn with_line_endings_on_disk(&self, path: &str, bytes: Vec<u8>) -> Vec<u8> {
        self.work.with_line_endings_on_disk(path, bytes)
    }

    pub fn source(&self, path: &str) -> Result<Arc<SourceFile>, ReadError> {
        let entry = self.resolve(path)?;
        Ok(SourceFile::new(entry.path.clone(), decode(&self.read_entry(&entry)?)))
    }

    /// The sorted entries of a folder, including hidden and ignored ones. The path `folder` must
    /// contain no link.
    pub fn list(&self, folder: &str) -> Result<Vec<Entry>, ReadError> {
        let mut entries = match &self.revision {
            Some(revision) => revision.list(folder).collect(),
            None => match self.work.list(folder) {
                Err(_) if self.overlay.has_files_in(folder) && !self.on_disk(folder).is_dir() => {
                    Vec::new()
                }
                listed => listed?,
            },
        };
        self.overlay.apply_to_listing(folder, &mut entries);
        entries.sort_unstable();
        entries.dedup();
        Ok(entries)
    }

    /// The rules that git applies on this machine only. They do not apply to a revision.
    pub(super) fn local_ignores(&self) -> &[IgnoreFile] {
        match self.revision {
            Some(_) => &[],
            None => self.local_ignores.get_or_init(|| ignores::local(&self.root)),
        }
    }

    /// Whether git tracks a file, or any file below a folder.
    pub(super) fn is_tracked(&self, path: &str, kind: EntryKind) -> bool {
        self.work.is_tracked(path, kind)
    }

    fn kind(&self, path: &str) -> Result<EntryKind, ReadError> {
        if let Some(edited) = self.overlay.kind(path) {
            return Ok(edited);
        }
        match &self.revision {
            Some(revision) => revision.kind(path).ok_or(ReadError::Missing),
            None => self.work.kind(path),
        }
    }

    fn link_target(&self, path: &str) -> Result<Str, ReadError> {
        match &self.revision {
            Some(revision) => revision.link_target(path),
            None => self.work.link_target(path),
        }
    }
}
