//! Makes the findings of one resource, and traces each to the line that sets its field.

use std::sync::Arc;

use super::fault::{Fault, Faults};
use super::finding::{Check, Finding};
use super::input_manifest::InputManifest;
use super::related::{FieldLocator, Related};
use super::resource::Resource;
use super::rule_index::RuleIndex;
use super::status::{Action, Status};
use crate::admission::{AdmissionWarning, POD_SECURITY};
use crate::cluster::{CreatedBy, PluginResult, ResourceResult};
use crate::engine::{self, Outcome, RuleOutput, RuleResult};
use crate::graph::Consequences;
use crate::kube::{Operation, pod_template_keys};
use crate::policy::{self, Stage};
use crate::problem::{Consequence, Problem};
use crate::repo::Location;
use crate::secrets::{SecretMask, SourceLine, is_secret};
use crate::value::{FieldPath, Str, Value};

/// What the findings of all resources in one cluster need.
pub(super) struct ClusterContext<'a> {
    pub cluster: &'a Str,
    pub manifests: &'a [InputManifest],
    pub rules: &'a RuleIndex,
    pub mask: &'a SecretMask,
    pub consequences: &'a Consequences,
}

pub(super) struct ResourceFindings<'a> {
    context: &'a ClusterContext<'a>,
    pub result: &'a ResourceResult,
    resource: &'a Arc<Resource>,
    owner: Option<Arc<Resource>>,
    /// The manifest of the resource, or of its owner if git does not hold the resource.
    source: Option<&'a InputManifest>,
    is_about_secret: bool,
}

impl<'a> ResourceFindings<'a> {
    pub fn new(
        context: &'a ClusterContext<'a>,
        result: &'a ResourceResult,
        resource: &'a Arc<Resource>,
    ) -> Self {
        let owner = (result.created_by.as_ref())
            .map(|(CreatedBy::Controller(owner) | CreatedBy::Rule { trigger: owner, .. })| owner);
        Self {
            context,
            result,
            resource,
            owner: owner.filter(|owner| !owner.is_null()).map(Resource::of),
            source: result.source.map(|id| &context.manifests[id]),
            is_about_secret: is_secret(&result.object) || owner.is_some_and(is_secret),
        }
    }

    pub fn of_rule(&self, result: &RuleResult) -> Finding {
        let RuleResult { bound_rule, outcome, action } = result;
        let (rule, policy) = (self.context.rules.get(bound_rule), &bound_rule.policy);
        let mut finding = self.finding(Arc::clone(&rule.check), outcome, *action);
        finding.status = rule.status(outcome);
        finding.denies = result.denies() && self.is_or_would_be_denied();
        finding.holds_up = self.consequence(&finding);
        finding.next_refusal = self.result.next_refusal.filter(|_| finding.denies);
        let may_quote_secret = self.is_about_secret || bound_rule.may_read_secrets;
        self.add_faults(&mut finding, outcome, may_quote_secret, &policy.document);
        if let Some(location) = finding.field.as_ref().and_then(|it| self.mutating_rule_of(it)) {
            finding.related.push(Related { role: "the rule that sets it".into(), location });
        }
        let written = rule.location.clone().filter(|_| !finding.is_pass_or_skip());
        if finding.is_of_deletion {
            finding.location = written;
        } else if let Some(location) = written {
            let related = Related { role: "the rule".into(), location };
            finding.faults.iter_mut().for_each(|faults| faults.rule = Some(related.clone()));
            finding.related.push(related);
        }
        finding
    }

    pub fn of_plugin(&self, result: &PluginResult) -> Finding {
        let check = Check {
            policy_kind: result.kind.into(),
            policy: result.name.into(),
            rule: result.rule.clone(),
            severity: None,
        };
        let mut finding = self.finding(check.into(), &result.outcome, result.action);
        self.add_faults(&mut finding, &result.outcome, self.may_quote_secret(), &Value::Null);
        let author = result.caused_by.as_ref().map(|it| self.context.rules.get(it));
        if let Some(rule) = author.and_then(|it| it.location.clone()) {
            let object = finding.location.replace(rule);
            let object = object.map(|location| Related { role: "the object".into(), location });
            finding.related = Vec::from_iter(object);
        }
        finding.denies = finding.is_denial();
        // Pod Security Admission checks only new Pods. When any other check next runs is not known.
        let is_pod_security = finding.denies && result.kind == POD_SECURITY;
        finding.next_refusal = self.result.next_refusal.filter(|_| is_pod_security);
        Finding { holds_up: self.consequence(&finding), ..finding }
    }

    /// Adds a violation's faults, and masks the values of Secrets in all messages. The text of
    /// `policy` is no secret.
    fn add_faults(
        &self,
        finding: &mut Finding,
        outcome: &Outcome,
        may_quote_secret: bool,
        policy: &Value,
    ) {
        let (mask, object) = (self.context.mask, &self.result.object);
        if may_quote_secret || self.is_set_by_secret(finding) {
            finding.message = mask.text(&finding.message, policy);
            finding.brief = finding.brief.as_ref().map(|it| mask.text(it, policy));
        }
        if !finding.is_violation() {
            return;
        }
        // A fault's line is not known yet, so any of them may be set by a Secret.
        let masked = |text: &Str| match may_quote_secret || mask.has_secrets_for_flux() {
            true => mask.text(&mask.injected_in(text.clone()), policy),
            false => mask.injected_in(text.clone()),
        };
        let at = |field: &FieldPath| Fault::at(Some(field.clone()), object);
        let listed = outcome.faults.iter().map(|fault: &engine::Fault| Fault {
            part: fault.part.clone(),
            member: fault.member.clone(),
            message: fault.message.as_ref().map(masked),
            choices: fault.choices.iter().map(|it| it.iter().map(at).collect()).collect(),
            ..Fault::at(fault.field.clone(), object)
        });
        let are_listed = !outcome.faults.is_empty();
        let first = (!are_listed).then(|| Fault::at(outcome.field.clone(), object));
        let (list, locator) = (listed.chain(first).collect(), self.locator());
        finding.faults = Some(Faults { list, are_listed, locator, rule: None }.into());
    }

    /// The denial of a workload's Pod or of a generated object does not stop the applier.
    fn consequence(&self, finding: &Finding) -> Option<Arc<Consequence>> {
        let source =
            self.result.source.filter(|_| finding.denies && self.result.created_by.is_none());
        self.context.consequences.get(&source?).cloned()
    }

    /// A warning of admission, at the line that sets its field.
    pub fn of_warning(
        &self,
        AdmissionWarning { problem, field, .. }: &AdmissionWarning,
    ) -> Problem {
        let mut problem = problem.clone().at(self.locate(Some(field)).0);
        if self.may_quote_secret() {
            problem.message = self.context.mask.text(&problem.message, &Value::Null).into();
        }
        problem.in_cluster(self.context.cluster.clone())
    }

    /// Whether a policy that reads Secrets wrote part of the object, which the API server may quote.
    fn may_quote_secret(&self) -> bool {
        let generator = match &self.result.created_by {
            Some(CreatedBy::Rule { bound_rule, .. }) => Some(bound_rule),
            _ => None,
        };
        let mutations = self.result.results.iter().filter(|it| !it.outcome.outputs.is_empty());
        mutations.map(|it| &it.bound_rule).chain(generator).any(|it| it.policy.may_read_secrets)
    }

    /// A background scan denies nothing, and neither does a rule that lets an update through. An
    /// object that the change leaves alone would be denied if it were applied anew.
    fn is_or_would_be_denied(&self) -> bool {
        let is_unsent = self.result.request.is_none();
        self.result.is_denied() || (is_unsent && self.source.is_some_and(|it| it.is_deployed))
    }

    /// Whether Flux took the field's value from a Secret. Then even a short value is masked.
    fn is_set_by_secret(&self, finding: &Finding) -> bool {
        let mask = self.context.mask;
        let mut locations =
            finding.location.iter().chain(finding.related.iter().map(|it| &it.location));
        finding.field.is_some()
            && mask.has_secrets_for_flux()
            && locations.any(|it| SourceLine::new(it.clone(), mask).text().is_none())
    }

    /// The last mutating rule that wrote the field. It explains why the value is not the file's.
    fn mutating_rule_of(&self, field: &FieldPath) -> Option<Location> {
        let writes_field = |output: &RuleOutput| {
            let RuleOutput::Patched { before, after, .. } = output else { return false };
            let is_scalar = |it: &&Value| it.as_map().is_none() && it.as_list().is_none();
            let written = field.resolve(after).filter(is_scalar);
            written.is_some_and(|it| field.resolve(before) != Some(it))
        };
        let results = self.result.results.iter();
        let mut mutations = results.filter(|it| it.bound_rule.rule().stage == Stage::Mutate);
        let last = mutations.rfind(|it| it.outcome.outputs.iter().any(writes_field))?;
        self.context.rules.get(&last.bound_rule).location.clone()
    }

    fn finding(&self, check: Arc<Check>, outcome: &Outcome, action: policy::Action) -> Finding {
        let mask = |text: &Str| self.context.mask.injected_in(text.clone());
        let field = outcome.field.clone().map(|field| field.keyed(&self.result.object));
        let is_of_deletion = matches!(self.result.request, Some((Operation::Delete, _)));
        // The lines of a deleted object are those of the base, and no longer exist.
        let (location, related) =
            if is_of_deletion { Default::default() } else { self.locate(field.as_ref()) };
        let exempting = outcome.exceptions.iter().filter(|exception| exception.exempts);
        Finding {
            cluster: self.context.cluster.clone(),
            entry_point: self.source.map(|it| it.entry_point.clone()).unwrap_or_default(),
            predecessor: self.source.map(|it| it.predecessor.clone()).unwrap_or_default(),
            check,
            status: Status::of(outcome),
            action: Action::of(action),
            message: mask(&outcome.message),
            brief: outcome.brief.as_ref().map(mask),
            resource: Arc::clone(self.resource),
            owner: self.owner.clone(),
            field,
            location,
            related,
            faults: None,
            is_as_in_base: false,
            is_of_deletion,
            next_refusal: None,
            denies: false,
            holds_up: None,
            is_about_secret: self.is_about_secret,
            exempted_by: exempting.map(|exception| exception.key.clone()).collect(),
        }
    }

    /// `None` if no manifest has the resource's fields.
    fn locator(&self) -> Option<FieldLocator> {
        let InputManifest { manifest, is_from_chart, .. } = self.source?;
        let prefix = match &self.result.created_by {
            Some(CreatedBy::Rule { .. }) => return None,
            Some(CreatedBy::Controller(workload)) => {
                pod_template_keys(workload).unwrap_or_default()
            }
            None => &[],
        };
        let (manifest, prefix) = (manifest.clone(), FieldPath::of(prefix));
        Some(FieldLocator { manifest, prefix, is_from_chart: *is_from_chart })
    }

    fn locate(&self, field: Option<&FieldPath>) -> (Option<Location>, Vec<Related>) {
        if let Some((field, locator)) = field.and_then(|field| Some((field, self.locator()?))) {
            let (location, related) = locator.locate(field);
            return (Some(location), related);
        }
        let object = self.source.map(|it| it.manifest.location());
        let rule = match &self.result.created_by {
            Some(CreatedBy::Rule { bound_rule, .. }) => {
                &self.context.rules.get(bound_rule).location
            }
            _ => &None,
        };
        // A generated object is written nowhere but in its rule.
        let Some(rule) = rule.clone() else { return (object, Vec::new()) };
        let trigger = object.map(|location| Related { role: "the trigger".into(), location });
        (Some(rule), Vec::from_iter(trigger))
    }
}
