//! Connects the stages of a scan: render, sync, analyse, compare and report.

mod analyses;
mod cluster_inputs;
mod config_changes;
mod error;
pub mod explain;
mod objects;
mod options;
mod removed_clusters;
mod renames;
mod revision;
mod run;
mod scope_changes;
mod snapshot_header;
mod state_file;
mod timings;
pub mod violations;
mod workspace;

pub use error::ScanError;
pub use objects::{ObjectStage, write_deployed, write_state};
pub use options::{ScanOptions, Shard};
pub use run::{FinishedScan, run, scan};
pub use workspace::Workspace;
