//! Collects the schemas of a cluster's kinds, and counts the objects that have none.

use std::collections::BTreeSet;

use super::record::ManifestProblem;
use super::state::Cluster;
use crate::applier::{LiveState, SyncPlan};
use crate::kube::{Gvk, Object};
use crate::problem::{Code, Problem};
use crate::validation::{SchemaOrigin, Schemas};
use crate::value::Value;

const KINDS_NAMED: usize = 5;

/// Schemas of kinds whose CRDs neither the repository nor a snapshot may hold.
#[derive(Default, PartialEq)]
pub struct ExtraSchemas {
    /// From the folders under `schemas` in the configuration.
    pub crds: Vec<Value>,
    /// JSON Schemas, each with the kind that it describes.
    pub catalog: Vec<(Gvk, Value)>,
}

/// What a cluster's schemas are made from.
pub struct SchemaSources {
    catalog: Vec<(Gvk, Value)>,
    /// A later one replaces an earlier one.
    crds: Vec<Value>,
}

impl SchemaSources {
    /// A CRD that the cluster holds or is about to get replaces one of `extra`.
    pub fn new(cluster: &Cluster, extra: &ExtraSchemas) -> Self {
        let stored = cluster.of_kind("apiextensions.k8s.io", "CustomResourceDefinition");
        let crds = extra.crds.iter().chain(stored).cloned().collect();
        Self { catalog: extra.catalog.clone(), crds }
    }

    pub fn schemas(&self) -> Schemas {
        let mut schemas = Schemas::default();
        for (Gvk { group, version, kind }, schema) in &self.catalog {
            let api_version = format!("{group}/{version}");
            schemas.add_json_schema(&api_version, kind, schema, SchemaOrigin::Catalog);
        }
        self.crds.iter().for_each(|crd| schemas.add_crd(crd, SchemaOrigin::Crd));
        schemas
    }

    pub fn is_identical(&self, other: &Self) -> bool {
        let mut crds = self.crds.iter().zip(&other.crds);
        let mut catalog = self.catalog.iter().zip(&other.catalog);
        (self.crds.len(), self.catalog.len()) == (other.crds.len(), other.catalog.len())
            && crds.all(|(ours, theirs)| ours.at(&["spec"]).is_identical(theirs.at(&["spec"])))
            && catalog.all(|(ours, theirs)| ours.0 == theirs.0 && ours.1.is_identical(&theirs.1))
    }
}

/// One warning for all custom resources that the plan sends without a schema to check them.
pub fn count_missing(
    plan: &SyncPlan<'_>,
    cluster: &Cluster,
    schemas: &Schemas,
) -> Option<ManifestProblem> {
    let sent =
        plan.applied().iter().filter(|it| it.is_sent && it.is_changed && it.input.is_deployed);
    let unchecked: Vec<_> = sent
        .filter(|step| {
            let (group, kind) = (step.new.group(), step.new.kind());
            cluster.kinds().lacks_crd(group, kind)
                && schemas.find(step.new.api_version(), kind).is_none()
        })
        .collect();
    let first = unchecked.first()?;
    let kinds: BTreeSet<_> = unchecked.iter().map(|step| step.new.kind()).collect();
    let mut names = kinds.iter().take(KINDS_NAMED).copied().collect::<Vec<_>>().join(", ");
    if kinds.len() > KINDS_NAMED {
        names += &format!(" and {} more", kinds.len() - KINDS_NAMED);
    }
    let message = match unchecked.len() {
        1 => format!("1 object was not validated, because its CRD was not found: {names}"),
        count => format!(
            "{count} objects were not validated, because their CRDs were not found: {names}"
        ),
    };
    let help = "`preadmit fetch` gets schemas from a catalog; \
        or list a folder of CRDs under `schemas` in `.preadmit.yaml`";
    let problem = Problem::warning(Code::SchemaMissing, message).with_help(help);
    Some(ManifestProblem::new(problem, Some(first.input.source)))
}
