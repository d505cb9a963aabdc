//! The simulated cluster: its objects, its policies and Kyverno's controllers.
//!
//! A [`Cluster`] is only state. [`sync()`] carries out an applier's plan on it, sending each request
//! through admission, and gives a [`SyncResult`] of all that happened.

mod api_server;
mod authorization;
mod background;
mod classic_writes;
mod context;
mod deleted;
mod evaluator;
mod exception_gaps;
mod faults;
mod generate_labels;
mod kyverno_permissions;
mod kyverno_upgrade;
mod loading;
mod lookups;
mod mutations;
mod next_refusal;
mod options;
mod partial;
mod plan_summary;
mod pod;
mod policy_problems;
mod projection;
mod rbac;
mod record;
mod registry;
mod reuse;
mod scheduled;
mod schemas;
mod state;
mod step_result;
mod store;
mod submit;
mod sync;
mod workload;

pub use generate_labels::is_kyvernos_label;
pub use options::{OnDenial, PolicySelection, Rendering, SyncOptions};
pub use record::{
    CreatedBy, DeclaredPolicy, Effect, EffectKind, ManifestProblem, NextRefusal, ResourceResult,
    Sender, SyncResult,
};
pub use reuse::SyncCache;
pub use schemas::ExtraSchemas;
pub use state::Cluster;
pub use sync::sync;

pub use crate::admission::{PluginResult, Verdict};
