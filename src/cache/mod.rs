//! The cache on disk, which keeps rendered output and downloads between runs, and caches in memory.

pub mod bounded_memo;
mod disk;
pub mod interner;
mod key;
pub mod memo;
pub mod object_memo;
mod trim;
mod usage;

pub use disk::{Area, Cache, private_temp_folder};
pub use key::Key;
pub use trim::trim;
