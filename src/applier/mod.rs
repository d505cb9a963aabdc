//! Decides which requests a revision of the repository causes, and in which order they are sent.
//!
//! An [`Applier`] stands for Flux, Argo CD, Helm or kubectl. It compares the revision's manifests
//! with the [`LiveState`] of a cluster and gives a [`SyncPlan`]. It sends nothing itself.

mod flux_install;
mod helm;
mod input;
mod method;
mod namespace;
mod obstacle;
mod order;
mod partial;
mod plan;
mod prepared;
mod pruning;
mod sending;
mod step;

pub use flux_install::{FeatureGate, FluxInstall, FluxVersion};
pub use helm::{
    CrdPolicy, HelmOperation, HelmOptions, HelmSettings, MAX_RELEASE_NAME_BYTES, changes_release,
    is_helm_hook,
};
pub use input::{ManifestId, Pairing, SyncInput};
pub use method::{ApplyMethod, ArgoSyncOptions, keeps_live_fields};
pub use namespace::with_namespace;
pub use obstacle::{ApplyCheck, Obstacle};
pub use order::Phase;
pub use partial::{Completeness, ONLY_A_PATCH};
pub use plan::{Applier, LiveState, SyncPlan};
pub use prepared::PreparedObjects;
pub use pruning::{PrunePolicy, is_skipped_by_flux};
pub use sending::obstacles;
pub use step::Step;
