//! The settings of one sync.

use super::schemas::ExtraSchemas;
use crate::admission::{AdmissionMode, InstallSources};
use crate::engine::Observer;
use crate::kube::{Answer, ExternalCall, KubernetesVersion};
use crate::value::Str;

#[derive(Clone, Copy)]
pub struct SyncOptions<'a> {
    pub mode: AdmissionMode,
    pub policies: PolicySelection,
    pub on_denial: OnDenial,
    pub rendering: Rendering,
    /// No part is missing, unless it is Kyverno's own chart.
    pub is_rendered_apart_from_kyverno: bool,
    /// Whether a failed rule lists all its faults, and not only the first, as Kyverno does.
    pub lists_faults: bool,
    /// Whether the first Pod of each workload goes through admission, if the mode has controllers.
    pub checks_pods: bool,
    pub install: &'a InstallSources,
    /// `None` unless it is configured.
    pub kubernetes_version: Option<KubernetesVersion>,
    pub extra_schemas: &'a ExtraSchemas,
    /// The groups of the users who apply the manifests.
    pub groups: &'a [Str],
    /// Answers a rule's calls to registries and other services.
    pub external: &'a (dyn Fn(ExternalCall<'_>) -> Answer + Sync),
    pub observer: Option<&'a dyn Observer>,
    /// Called once for each input.
    pub on_progress: &'a (dyn Fn() + Sync),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PolicySelection {
    All,
    /// Only the policies of `--policy` apply. Deployed and live policies are ordinary objects.
    NamedOnly,
}

/// What becomes of an object whose request is denied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnDenial {
    Reject,
    /// For a base revision, which stands for what is in the cluster however it got there.
    Store,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rendering {
    Complete,
    /// An object that a lookup does not find may be in a part that was not rendered.
    Partial,
}
