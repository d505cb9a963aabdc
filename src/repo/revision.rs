//! The files of a commit, read from git's object store.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use git2::{FileMode, ObjectType, Oid, Repository};

use super::entry::{Entry, EntryKind};
use super::read::{MAX_FILE_BYTES, ReadError};
use super::{RepoError, git, path};
use crate::value::Str;

pub(super) struct Revision {
    /// The main repository, followed by those of its submodules.
    repositories: Vec<Mutex<Repository>>,
    entries: BTreeMap<Str, Stored>,
    /// The commit of each submodule, whether or not it is checked out.
    submodules: BTreeMap<Str, Oid>,
}

#[derive(Clone, Copy)]
struct Stored {
    kind: EntryKind,
    id: Oid,
    repository: usize,
}

impl Revision {
    pub fn open(root: &Path, revision: &str) -> Result<Self, RepoError> {
        let repository = git::open(root)?;
        let top = git::commit(&repository, revision)?.tree_id();
        let (entries, submodules) = Default::default();
        let mut revision = Self { repositories: Vec::new(), entries, submodules };
        let mut unread = vec![(Str::default(), repository, top)];
        while let Some((folder, repository, top)) = unread.pop() {
            for (path, commit) in revision.add(folder, repository, top)? {
                let checked_out = submodule_at(root, &path, commit);
                unread.extend(checked_out.map(|(repository, top)| (path.clone(), repository, top)));
                revision.submodules.insert(path, commit);
            }
        }
        Ok(revision)
    }

    /// Only these files of a repository and the folders above them. Each file has its path, its
    /// mode and its blob.
    pub fn of_files(repository: Repository, files: impl Iterator<Item = (Str, i32, Oid)>) -> Self {
        let mut entries = BTreeMap::new();
        for (path, mode, id) in files {
            let Some(kind) = kind_of(mode) else { continue };
            // Nothing reads the id of a folder.
            let folder = Stored { kind: EntryKind::Folder, id, repository: 0 };
            entries.extend(path::ancestors(&path).skip(1).map(|it| (Str::from(it), folder)));
            entries.insert(path, Stored { kind, id, repository: 0 });
        }
        Self { repositories: vec![Mutex::new(repository)], entries, submodules: BTreeMap::new() }
    }

    /// Adds a repository's tree as the content of `folder`, and returns its submodules.
    fn add(
        &mut self,
        folder: Str,
        repository: Repository,
        top: Oid,
    ) -> Result<Vec<(Str, Oid)>, RepoError> {
        let stored = |kind, id| Stored { kind, id, repository: self.repositories.len() };
        self.entries.insert(folder.clone(), stored(EntryKind::Folder, top));
        let (mut unlisted, mut submodules) = (vec![(folder, top)], Vec::new());
        let objects = repository.odb()?;
        // git fetches what a partial clone lacks when it is needed; libgit2 cannot.
        let require = |path: &str, id| match objects.exists(id) {
            true => Ok(()),
            false => Err(RepoError::Partial(path.escape_debug().to_string())),
        };
        while let Some((folder, id)) = unlisted.pop() {
            require(&format!("{folder}/"), id)?;
            for entry in &repository.find_tree(id)? {
                let name = path::from_bytes(entry.name_bytes());
                // git refuses to check out such a name, but a tree object can hold one.
                if matches!(&*name, "." | ".." | ".git") || name.contains('/') {
                    continue;
                }
                let path = path::child(&folder, &name);
                // Windows would take the backslash for a separator, and write outside a stage.
                if cfg!(windows) && name.contains('\\') {
                    return Err(RepoError::InvalidName(path.escape_debug().to_string()));
                }
                let Some(kind) = kind_of(entry.filemode()) else {
                    submodules.push((path, entry.id()));
                    continue;
                };
                if kind == EntryKind::Folder {
                    unlisted.push((path.clone(), entry.id()));
                } else if [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end)) {
                    require(&path, entry.id())?;
                }
                self.entries.insert(path, stored(kind, entry.id()));
            }
        }
        drop(objects);
        self.repositories.push(Mutex::new(repository));
        Ok(submodules)
    }

    pub fn kind(&self, path: &str) -> Option<EntryKind> {
        self.entries.get(path).map(|stored| stored.kind)
    }

    pub fn submodule_commit(&self, path: &str) -> Option<Oid> {
        self.submodules.get(path).copied()
    }

    /// A file's content, or a link's target.
    pub fn read(&self, path: &str) -> Result<Vec<u8>, ReadError> {
        let Stored { id, repository, .. } = self.entries.get(path).ok_or(ReadError::Missing)?;
        let repository =
            self.repositories[*repository].lock().unwrap_or_else(PoisonError::into_inner);
        let failed = |error: git2::Error| match error.code() {
            git2::ErrorCode::NotFound => {
                ReadError::Other(RepoError::Partial(path.escape_debug().to_string()).to_string())
            }
            _ => ReadError::Other(error.message().into()),
        };
        let (size, _) = repository.odb().and_then(|odb| odb.read_header(*id)).map_err(failed)?;
        if size as u64 > MAX_FILE_BYTES {
            return Err(ReadError::TooLarge);
        }
        Ok(repository.find_blob(*id).map_err(failed)?.content().to_vec())
    }

    pub fn has_content(&self, path: &str, bytes: &[u8]) -> bool {
        self.entries.get(path).is_some_and(|stored| {
            Oid::hash_object(ObjectType::Blob, bytes).is_ok_and(|id| id == stored.id)
        })
    }

    pub fn link_target(&self, path: &str) -> Result<Str, ReadError> {
        Ok(path::from_bytes(&self.read(path)?))
    }

    pub fn list(&self, folder: &str) -> impl Iterator<Item = Entry> {
        let prefix = path::child(folder, "");
        let following = self.entries.range(prefix.clone()..).filter(|(path, _)| !path.is_empty());
        following
            .take_while(move |(path, _)| path.starts_with(prefix.as_str()))
            .filter(move |(path, _)| path::parent(path) == folder)
            .map(|(path, stored)| Entry { path: path.clone(), kind: stored.kind })
    }
}

/// `None` for a submodule.
fn kind_of(mode: i32) -> Option<EntryKind> {
    match mode {
        _ if mode == i32::from(FileMode::Commit) => None,
        _ if mode == i32::from(FileMode::Tree) => Some(EntryKind::Folder),
        _ if mode == i32::from(FileMode::Link) => Some(EntryKind::Link),
        _ => Some(EntryKind::File),
    }
}

/// The repository of a submodule and the tree of `commit`, if it is checked out and has that
/// commit.
fn submodule_at(root: &Path, path: &str, commit: Oid) -> Option<(Repository, Oid)> {
    let folder = path::on_disk(&root.canonicalize().ok()?, path);
    // A link in the submodule's place may lead to any repository on the machine.
    if folder.canonicalize().ok()? != folder {
        return None;
    }
    let repository = Repository::open(folder.join(".git")).ok()?;
    let top = repository.find_commit(commit).ok()?.tree_id();
    Some((repository, top))
}
