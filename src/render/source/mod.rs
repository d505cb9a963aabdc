//! Obtains the files that renderers read: from the repository, a checkout or an archive.

pub mod cache;
pub mod fetch;
pub mod file;
pub mod file_set;
pub mod input_digest;
pub mod shared_files;
pub mod submodules;
