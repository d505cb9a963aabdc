//! Lets the base use the files that the head has read and parsed, unless the change edits them.

use std::sync::Arc;

use super::file::File;
use crate::cache::object_memo::ConcurrentMap;
use crate::render::manifest::documents::ParsedFile;
use crate::repo::{Entry, Tree};
use crate::value::Str;

/// By path in the repository.
#[derive(Default)]
pub struct SharedFiles {
    inputs: ConcurrentMap<Str, Arc<File>>,
    parsed: ConcurrentMap<Str, ParsedFile>,
}

impl SharedFiles {
    pub(super) fn input<E>(
        &self,
        tree: &Tree,
        entry: &Entry,
        read: impl FnOnce() -> Result<Arc<File>, E>,
    ) -> Result<Arc<File>, E> {
        known_or_read(&self.inputs, tree, entry, |file| &file.bytes, read)
    }

    pub fn parsed<E>(
        &self,
        tree: &Tree,
        entry: &Entry,
        read: impl FnOnce() -> Result<ParsedFile, E>,
    ) -> Result<ParsedFile, E> {
        known_or_read(&self.parsed, tree, entry, |file| file.source.text.as_bytes(), read)
    }
}

fn known_or_read<T: Clone, E>(
    files: &ConcurrentMap<Str, T>,
    tree: &Tree,
    entry: &Entry,
    bytes_of: impl Fn(&T) -> &[u8],
    read: impl FnOnce() -> Result<T, E>,
) -> Result<T, E> {
    let known = files.get(&entry.path).map(|it| it.clone());
    match known.filter(|it| tree.has_committed(entry, bytes_of(it))) {
        Some(known) => Ok(known),
        None => read().inspect(|file| _ = files.insert(entry.path.clone(), file.clone())),
    }
}
