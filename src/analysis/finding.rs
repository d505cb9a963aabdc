//! The result of one rule for one resource.

use std::sync::Arc;

use super::fault::Faults;
use super::input_manifest::Predecessor;
use super::related::Related;
use super::resource::Resource;
use super::status::{Action, FindingClass, Status};
use crate::cluster::NextRefusal;
use crate::kube::ObjectKey;
use crate::problem::Consequence;
use crate::repo::Location;
use crate::value::{FieldPath, Str};

/// The rule, or the API server's plugin, that gave a result. Its findings share it.
#[derive(Clone, Debug, Default)]
pub struct Check {
    /// `PodSecurity` for Pod Security Admission, and `AdmissionPlugin` for any other plugin.
    pub policy_kind: Str,
    /// `namespace/name` for a namespaced policy.
    pub policy: Str,
    /// As Kyverno names it. It is empty for a policy kind without rules.
    pub rule: Str,
    pub severity: Option<Str>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub cluster: Str,
    pub entry_point: Str,
    pub predecessor: Predecessor,
    pub check: Arc<Check>,
    pub status: Status,
    pub action: Action,
    /// As Kyverno words it, with the values of Secrets masked.
    pub message: Str,
    /// The author's own message, where Kyverno wraps more around it.
    pub brief: Option<Str>,
    pub resource: Arc<Resource>,
    /// The workload of a Pod, or the trigger of a generated object.
    pub owner: Option<Arc<Resource>>,
    /// The field at fault. Its list items carry their merge keys.
    pub field: Option<FieldPath>,
    /// The line to edit.
    pub location: Option<Location>,
    pub related: Vec<Related>,
    /// Every violation has them.
    pub faults: Option<Box<Faults>>,
    /// The base has the very same result, which its analysis therefore leaves out.
    pub is_as_in_base: bool,
    /// The result is that of a DELETE request.
    pub is_of_deletion: bool,
    /// Set for the denial of an object that is in the cluster, and that the change leaves alone.
    pub next_refusal: Option<NextRefusal>,
    /// The request is denied because of this result.
    pub denies: bool,
    /// What Flux or Argo CD cannot do because of the denial.
    pub holds_up: Option<Arc<Consequence>>,
    /// The resource or its owner is a Secret, so no line of its source may be shown.
    pub is_about_secret: bool,
    /// The PolicyExceptions that kept the rule from running.
    pub exempted_by: Box<[ObjectKey]>,
}

impl Finding {
    pub fn class(&self) -> FindingClass {
        if self.denies { FindingClass::Denied } else { FindingClass::of(self.status, self.action) }
    }

    pub fn is_denial(&self) -> bool {
        self.class() == FindingClass::Denied
    }

    pub fn is_violation(&self) -> bool {
        self.class().is_violation()
    }

    pub fn is_pass_or_skip(&self) -> bool {
        self.class().is_pass_or_skip()
    }
}

/// A rule's name without the prefix that Kyverno's autogen gives to the variants for controllers.
pub fn authored_rule_name(rule: &str) -> &str {
    let mut prefixes = ["autogen-cronjob-", "autogen-"].into_iter();
    prefixes.find_map(|prefix| rule.strip_prefix(prefix)).unwrap_or(rule)
}
