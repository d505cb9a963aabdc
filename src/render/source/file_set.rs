//! The sets of files that renderers read: the repository, a fetched checkout or an archive.

use std::hash::{Hash, Hasher};
use std::io::Read;
use std::sync::Arc;

pub use super::file::{File, FileMap};
use super::shared_files::SharedFiles;
use crate::cache::memo::Memo;
use crate::cache::object_memo::ObjectMemo;
use crate::repo::{Entry, EntryKind, HiddenFolders, ReadError, Tree, path};
use crate::value::Str;

/// Helm's own limit for an unpacked chart.
const MAX_UNPACKED_BYTES: u64 = 100 << 20;
const GZIP_START: &[u8] = &[0x1f, 0x8b];
/// Limits a listing, since links can make a few folders look like very many.
const MAX_LISTED_ENTRIES: usize = 200_000;

#[derive(Clone)]
pub struct FileSet {
    /// Identifies the set, and is put before the paths of its files in messages. It is empty for
    /// the repository.
    pub name: Str,
    store: Arc<Store>,
}

/// A chart's archive has all of its files in one folder, whose name does not matter.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum TopFolder {
    Stripped,
    Kept,
}

enum Store {
    Tree(Tree, Box<TreeReads>),
    Listed(FileMap),
}

/// Many builds ask for the same paths.
#[derive(Default)]
struct TreeReads {
    resolved: ObjectMemo<Str, Result<Entry, ReadError>>,
    files: Memo<Str, Result<Arc<File>, ReadError>>,
    versioned_files: ObjectMemo<Str, Result<Vec<Str>, (Str, ReadError)>>,
    shared: Option<Arc<SharedFiles>>,
}

impl TreeReads {
    fn resolve(&self, tree: &Tree, path: &str) -> Result<Entry, ReadError> {
        self.resolved.get_or_make(path.into(), |_| tree.resolve(path))
    }
}

impl FileSet {
    pub fn of_tree(name: impl Into<Str>, tree: Tree) -> Self {
        Self { name: name.into(), store: Arc::new(Store::Tree(tree, Box::default())) }
    }

    /// One revision of the repository. `shared` has the files of the other, if there are two.
    pub fn of_repository(tree: Tree, shared: Option<Arc<SharedFiles>>) -> Self {
        let reads = TreeReads { shared, ..TreeReads::default() };
        Self { name: Str::default(), store: Arc::new(Store::Tree(tree, reads.into())) }
    }

    pub fn shared_files(&self) -> Option<&SharedFiles> {
        let Store::Tree(_, reads) = &*self.store else { return None };
        reads.shared.as_deref()
    }

    pub fn of_files(name: impl Into<Str>, files: FileMap) -> Self {
        Self { name: name.into(), store: Arc::new(Store::Listed(files)) }
    }

    /// Unpacks a tar archive. A chart's must be compressed with gzip, and any other may be.
    pub(super) fn read_archive(archive: &File, top: TopFolder) -> Result<Self, String> {
        let bytes = archive.bytes.as_slice();
        let unzipped: Box<dyn Read> = match top {
            TopFolder::Kept if !bytes.starts_with(GZIP_START) => Box::new(bytes),
            _ => Box::new(flate2::read::GzDecoder::new(bytes)),
        };
        let mut tar = tar::Archive::new(unzipped.take(MAX_UNPACKED_BYTES));
        let mut files = FileMap::new();
        let mut read_all = || -> std::io::Result<()> {
            for entry in tar.entries()? {
                let mut entry = entry?;
                let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                let name = match top {
                    TopFolder::Stripped => name.split_once('/').map(|(_, rest)| rest),
                    TopFolder::Kept => Some(name.as_str()),
                };
                let name = name.and_then(|name| path::join("", name));
                if let Some(name) = name.filter(|_| entry.header().entry_type().is_file()) {
                    let mut bytes = Vec::new();
                    entry.read_to_end(&mut bytes)?;
                    let file = File::new(format!("{}//{name}", archive.display_path), bytes);
                    files.insert(name, file);
                }
            }
            Ok(())
        };
        let read = read_all();
        if tar.into_inner().limit() == 0 {
            return Err(format!("it unpacks past the limit of {} MiB", MAX_UNPACKED_BYTES >> 20));
        }
        let expected = if top == TopFolder::Stripped { "chart" } else { "tar" };
        read.map_err(|error| format!("it is not a {expected} archive: {error}"))?;
        Ok(Self::of_files(archive.display_path.clone(), files))
    }

    /// The size of the files in a set that was made from a list.
    pub(super) fn listed_bytes(&self) -> usize {
        let Store::Listed(files) = &*self.store else { return 0 };
        files.values().map(|file| file.bytes.len()).sum()
    }

    /// The path without links, and whether it is a folder.
    pub fn resolve(&self, path: &str) -> Result<(Str, bool), ReadError> {
        match &*self.store {
            Store::Tree(tree, reads) => {
                reads.resolve(tree, path).map(|entry| (entry.path, entry.kind == EntryKind::Folder))
            }
            Store::Listed(files) if files.contains_key(path) => Ok((path.into(), false)),
            Store::Listed(files) => listed_below(files, path)
                .next()
                .map(|_| (path.into(), true))
                .ok_or(ReadError::Missing),
        }
    }

    pub fn is_file(&self, path: &str) -> bool {
        matches!(self.resolve(path), Ok((_, false)))
    }

    pub fn submodule_commit(&self, path: &str) -> Option<String> {
        let Store::Tree(tree, _) = &*self.store else { return None };
        tree.submodule_commit(path)
    }

    pub fn existed_at_merge_base(&self, branch: &str, path: &str) -> bool {
        matches!(&*self.store, Store::Tree(tree, _) if tree.existed_at_merge_base(branch, path))
    }

    pub fn display_path(&self, path: &str) -> Str {
        if self.name.is_empty() { path.into() } else { path::child(&self.name, path) }
    }

    pub fn file(&self, path: &str) -> Result<Arc<File>, ReadError> {
        match &*self.store {
            Store::Tree(tree, reads) => reads.files.once(path.into(), || {
                let entry = reads.resolve(tree, path)?;
                let read =
                    || Ok(File::new(self.display_path(&entry.path), tree.read_entry(&entry)?));
                reads.shared.as_ref().map_or_else(read, |shared| shared.input(tree, &entry, read))
            }),
            Store::Listed(files) => files.get(path).cloned().ok_or(ReadError::Missing),
        }
    }

    /// The files below a folder that neither git nor `.sourceignore` ignores, without those in
    /// hidden folders.
    pub fn visible_files(&self, folder: &str) -> Result<Vec<Str>, (Str, ReadError)> {
        self.walk(folder, HiddenFolders::Skipped)
    }

    /// Like [`Self::visible_files`], but sorted, and including the files in hidden folders.
    pub fn versioned_files(&self, folder: &str) -> Result<Vec<Str>, (Str, ReadError)> {
        let list = |_: &Str| {
            let mut files = self.walk(folder, HiddenFolders::Entered)?;
            files.sort_by(|one, other| one.split('/').cmp(other.split('/')));
            Ok(files)
        };
        match &*self.store {
            Store::Tree(_, reads) => reads.versioned_files.get_or_make(folder.into(), list),
            Store::Listed(_) => list(&folder.into()),
        }
    }

    fn walk(&self, folder: &str, hidden: HiddenFolders) -> Result<Vec<Str>, (Str, ReadError)> {
        let Store::Tree(tree, _) = &*self.store else {
            return self.all_files(folder, &|_, _| true);
        };
        let walk = tree.walk(folder, hidden);
        match walk.unreadable.into_iter().next() {
            Some(unreadable) => Err(unreadable),
            None => Ok(walk.files.into_iter().map(|entry| entry.path).collect()),
        }
    }

    /// The files below a folder, including ignored ones and those behind links. `wanted` is given
    /// each path and whether it is a folder.
    pub fn all_files(
        &self,
        folder: &str,
        wanted: &dyn Fn(&str, bool) -> bool,
    ) -> Result<Vec<Str>, (Str, ReadError)> {
        let tree = match &*self.store {
            Store::Tree(tree, _) => tree,
            Store::Listed(files) => {
                let is_wanted = |file: &&Str| {
                    let mut folders = path::ancestors(file).skip(1);
                    wanted(file, false)
                        && folders.all(|it| it.len() <= folder.len() || wanted(it, true))
                };
                return Ok(listed_below(files, folder).filter(is_wanted).cloned().collect());
            }
        };
        let (mut files, mut unlisted, mut seen) = (Vec::new(), vec![Str::from(folder)], 0);
        while let Some(folder) = unlisted.pop() {
            let entries = tree.resolve(&folder).and_then(|real| tree.list(&real.path));
            for entry in entries.map_err(|error| (folder.clone(), error))? {
                let path = path::child(&folder, path::file_name(&entry.path));
                let is_folder = entry.kind == EntryKind::Folder
                    || entry.kind == EntryKind::Link && tree.is_folder(&entry.path);
                seen += 1;
                if seen > MAX_LISTED_ENTRIES {
                    let reason =
                        format!("it has more than the limit of {MAX_LISTED_ENTRIES} files");
                    return Err((folder, ReadError::Other(reason)));
                }
                if wanted(&path, is_folder) {
                    if is_folder { &mut unlisted } else { &mut files }.push(path);
                }
            }
        }
        files.sort_unstable();
        Ok(files)
    }
}

/// A set is equal only to its clones.
impl PartialEq for FileSet {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.store, &other.store)
    }
}

impl Eq for FileSet {}

impl Hash for FileSet {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.store).hash(state);
    }
}

fn listed_below<'a>(files: &'a FileMap, folder: &str) -> impl Iterator<Item = &'a Str> {
    let prefix = path::child(folder, "");
    let following = files.range(prefix.clone()..).map(|(path, _)| path);
    following.take_while(move |path| path.starts_with(prefix.as_str()))
}

/// A folder or a file in a [`FileSet`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SourcePath {
    pub source: FileSet,
    pub path: Str,
}

impl SourcePath {
    pub fn new(source: &FileSet, path: impl Into<Str>) -> Self {
        Self { source: source.clone(), path: path.into() }
    }

    /// Resolves a path relative to this folder, and tells whether it is a folder.
    pub fn follow(&self, relative: &str) -> Result<(Self, bool), ReadError> {
        let joined = path::join(&self.path, relative).ok_or(ReadError::Outside)?;
        let (path, is_folder) = self.source.resolve(&joined)?;
        Ok((Self::new(&self.source, path), is_folder))
    }

    pub fn file(&self, relative: &str) -> Result<Arc<File>, ReadError> {
        self.source.file(&path::join(&self.path, relative).ok_or(ReadError::Outside)?)
    }

    pub fn display_path(&self) -> Str {
        path::display(self.source.display_path(&self.path).trim_end_matches('/')).into()
    }
}
