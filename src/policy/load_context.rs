//! The Kyverno version and the cluster for which a policy is loaded.

use std::fmt;
use std::str::FromStr;

use crate::kube::Kinds;
use crate::value::Node;

/// The cluster or CLI that receives the policy, since they accept different policies.
#[derive(Clone, Copy, Default)]
pub struct LoadContext<'a> {
    /// `None` if nothing shows which version is installed.
    pub version: Option<KyvernoVersion>,
    /// The Kyverno CLI knows no cluster, and so skips the checks that need one.
    pub cluster_kinds: Option<&'a Kinds>,
    /// Kyverno's flag `--forceFailurePolicyIgnore`.
    pub forces_failure_policy_ignore: bool,
}

impl LoadContext<'_> {
    pub(super) fn is_cluster(self) -> bool {
        self.cluster_kinds.is_some()
    }

    /// Reports a field that Kyverno rejects from version `since` on. If the installed version is
    /// not known, the rejection is not certain and the report is a warning.
    pub(super) fn forbid_since(
        self,
        since: KyvernoVersion,
        node: &Node<'_>,
        what: &str,
        cure: &str,
    ) {
        if !node.is_set() {
            return;
        }
        let message = format!("Kyverno {since} and later reject {what}");
        match self.version {
            Some(version) if version < since => {}
            Some(_) => node.report_with_help(message, cure),
            None => {
                let help = "`kyverno.version` in `.preadmit.yaml` says which version is installed";
                node.warn(message, format!("{cure}; {help}"));
            }
        }
    }
}

/// The minor version of Kyverno 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KyvernoVersion(u32);

impl KyvernoVersion {
    pub const V1_10: Self = Self(10);
    pub const V1_11: Self = Self(11);
    pub const V1_12: Self = Self(12);
    pub const V1_13: Self = Self(13);
    pub const V1_14: Self = Self(14);
    pub const V1_15: Self = Self(15);
    pub const V1_18: Self = Self(18);
    pub const V1_19: Self = Self(19);
    /// The first version that does not run the policies and exceptions of `kyverno.io`.
    pub const V1_20: Self = Self(20);

    pub fn of_minor(minor: u32) -> Self {
        Self(minor)
    }
}

impl Default for KyvernoVersion {
    fn default() -> Self {
        Self::V1_19
    }
}

impl FromStr for KyvernoVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rest = text.trim_start_matches('v').strip_prefix("1.");
        let minor = rest.and_then(|rest| rest.split('.').next()?.parse().ok());
        minor.map(Self).ok_or_else(|| format!("`{text}` is not a Kyverno version such as `1.19`"))
    }
}

impl fmt::Display for KyvernoVersion {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "1.{}", self.0)
    }
}
