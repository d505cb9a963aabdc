//! The flags that say what is deployed, and to what kind of cluster.

use std::path::PathBuf;

use crate::kube::KubernetesVersion;
use crate::policy::KyvernoVersion;
use crate::scan::ScanOptions;

#[derive(clap::Args)]
#[command(next_help_heading = "Input")]
pub struct Input {
    /// Files, folders, or - for standard input [default: the current folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Use these policies, not the discovered ones; repeatable
    #[arg(short, long = "policy", value_name = "PATH")]
    policies: Vec<PathBuf>,
    /// Compare with the merge base of REV and the head; only what is new blocks
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Read this revision in place of the work tree
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// Take only this cluster
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// Fetch remote charts and bases, read registries, and let policies call the allowed hosts
    #[arg(long)]
    online: bool,
    /// Fetch remote charts and bases, but let no policy reach the network
    #[arg(long)]
    fetch: bool,

    /// The live cluster's objects, policies among them, as a YAML stream or a List
    #[arg(long, value_name = "FILE", help_heading = "Cluster")]
    snapshot: Option<PathBuf>,
    /// For namespaced objects that get none from anywhere [default: default]
    #[arg(short, long, value_name = "NAME", help_heading = "Cluster")]
    namespace: Option<String>,
    /// Who applies [default: the GitOps controller's service account]
    #[arg(long, value_name = "NAME", help_heading = "Cluster")]
    user: Option<String>,
    /// A group of that user; repeatable
    #[arg(long = "group", value_name = "NAME", help_heading = "Cluster")]
    groups: Vec<String>,
    /// Which PolicyExceptions count [default: as the repository configures Kyverno, else all]
    #[arg(long, value_name = "all|none|NAMESPACE", help_heading = "Cluster")]
    exceptions: Option<String>,
    /// The cluster's version of Kyverno [default: 1.19]
    #[arg(long, value_name = "VERSION", help_heading = "Cluster")]
    kyverno_version: Option<KyvernoVersion>,
    /// The cluster's version of Kubernetes [default: 1.34]
    #[arg(long, value_name = "VERSION", help_heading = "Cluster")]
    kubernetes_version: Option<KubernetesVersion>,
    /// Judge each object alone, as the Kyverno CLI does: no defaults, API server validation,
    /// resource filters, generated objects or controllers' Pods
    #[arg(long, help_heading = "Cluster")]
    as_written: bool,

    #[command(flatten)]
    outside: crate::remote::Settings,

    /// Do not mask the values of Secrets
    #[arg(long, help_heading = "Output")]
    show_secrets: bool,
    /// No policies or no resources is not an error
    #[arg(long, help_heading = "Exit status")]
    allow_empty: bool,
}

impl From<Input> for ScanOptions {
    fn from(input: Input) -> Self {
        Self {
            paths: input.paths,
            policies: input.policies,
            base: input.base,
            head: input.head,
            snapshot: input.snapshot,
            cluster: input.cluster,
            namespace: input.namespace,
            user: input.user,
            groups: input.groups,
            exceptions: input.exceptions,
            kyverno_version: input.kyverno_version.map(|version| version.to_string()),
            kubernetes_version: input.kubernetes_version.map(|version| version.to_string()),
            as_written: input.as_written,
            online: input.online,
            fetches: input.fetch,
            outside: input.outside,
            allows_empty: input.allow_empty,
            shows_secrets: input.show_secrets,
            forbids_reuse: std::env::var_os("PREADMIT_REUSE").is_some_and(|it| it == "off"),
            ..Self::default()
        }
    }
}
