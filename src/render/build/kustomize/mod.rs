//! Builds a kustomization with the real kustomize.
//!
//! kustomize gets a rewritten copy in which every input is local: remote bases come from the
//! cache, charts are rendered beforehand, and files from other folders are copied in. So it runs
//! with its load restrictions on, and needs neither the network nor a plugin.

mod charts;
mod command;
mod edits;
mod generated;
mod generators;
mod history;
mod inputs;
mod layer;
mod load;
mod partial;
mod plugins;
mod references;
mod render;
mod replacements;
mod secrets;
mod separators;
mod shared;
mod shared_builds;
mod shortcuts;
mod staged_paths;
mod trace;
mod uses;

pub use command::BuildFlag;
pub use generated::{GeneratedKustomization, generate};
pub use layer::Kustomization;
pub use references::FILE_NAMES;
pub use shared::build_unedited;
pub use shared_builds::SharedBuilds;
pub use uses::referenced_paths;

pub use render::{KustomizeOutput, build};
