//! What a change does to the policies themselves, as the findings of the two revisions show it.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::head::Head;
use super::identity::{EXCEPTION, FindingId, FindingIndex, ObjectId, PolicyId, RuleId};
use super::model::{AffectedResource, PolicyChange, PolicyChangeType, Weakening};
use super::renames::Renames;
use super::weakening;
use crate::admission::POD_SECURITY;
use crate::analysis::{
    Action, Admission, Analysis, Finding, Operation, PolicySummary, Status, authored_rule_name,
};
use crate::value::Str;

pub(super) fn find<'a>(
    head: &Head<'a>,
    base: &'a Analysis,
    renames: &Renames<'a>,
    under_base_policies: &'a [Finding],
    new_violations: &[&'a Finding],
) -> Vec<PolicyChange> {
    let (old, new) = (policies_by_id(base), policies_by_id(head.analysis));
    let in_edited_objects = under_base_policies
        .iter()
        .filter(|it| it.is_violation() && head.operation_on(it).is_some());
    let findings = PolicyFindings {
        head,
        renames,
        before: FindingIndex::new(&base.findings, PolicyId::of),
        after: FindingIndex::new(head.compared.iter().copied(), PolicyId::of),
        under_base_policies: FindingIndex::new(in_edited_objects, PolicyId::of),
        new_violations: FindingIndex::new(new_violations.iter().copied(), PolicyId::of),
        edited: head.requests().map(request_key).collect(),
    };
    let deletions = head.requests().filter(|it| it.operation == Operation::Delete);
    let deleted: HashSet<_> = deletions.map(request_key).collect();
    // A policy that is missing from an incomplete scan may be in the part that was not read.
    let is_gone = |&PolicyId { cluster, kind, name }: &PolicyId<'_>| {
        !head.is_newly_incomplete(cluster) || deleted.contains(&(cluster, kind, name.into()))
    };
    let (mut changes, mut successors) = (Vec::new(), HashSet::default());
    // To a cluster, a policy that its Kyverno no longer runs is as good as gone.
    let is_run = |id| new.get(id).is_some_and(|it| !it.is_ignored);
    for (id, policy) in old.iter().filter(|(id, it)| !it.is_ignored && !is_run(*id)) {
        let mut in_its_place = renames.successors(*id);
        in_its_place.retain(|it| new.get(it).is_some_and(|it| it.is_loaded));
        if !in_its_place.is_empty() {
            changes.extend(
                findings.replaced(&Vec::from_iter(in_its_place.iter().map(|it| new[it])), policy),
            );
            successors.extend(in_its_place);
        } else if let Some(ignored) = new.get(id) {
            let change = findings.described(ignored, PolicyChangeType::Bypassed);
            changes.push(PolicyChange { weakenings: vec![Weakening::KindNotRun], ..change });
        } else if is_gone(id) && (policy.is_loaded || renames.successors(*id).is_empty()) {
            changes.push(PolicyChange {
                location: None,
                ..findings.described(policy, PolicyChangeType::Removed)
            });
        }
    }
    for (id, policy) in new.iter().filter(|(_, policy)| policy.is_loaded && !policy.is_ignored) {
        if old.contains_key(id) {
            let weakenings = weakening::of(*id, renames);
            let by_binding = || {
                (!weakenings.is_empty())
                    .then(|| findings.described(policy, PolicyChangeType::Bypassed))
            };
            let change = findings.kept(policy).or_else(by_binding);
            changes.extend(change.map(|change| PolicyChange { weakenings, ..change }));
        } else if !successors.contains(id) {
            changes.push(findings.described(policy, PolicyChangeType::Added));
        }
    }
    for cluster in &head.analysis.clusters {
        let id = PolicyId { cluster: &cluster.name, kind: POD_SECURITY, name: "pod-security" };
        let change = findings.bypassed(id);
        changes.extend(match weakening::lowers_pod_security(&cluster.name, head.analysis, base) {
            true => Some(PolicyChange {
                weakenings: vec![Weakening::LevelLowered],
                ..change.unwrap_or_else(|| PolicyChange::new(id, PolicyChangeType::Bypassed))
            }),
            false => change,
        });
    }
    changes
}

fn policies_by_id(analysis: &Analysis) -> BTreeMap<PolicyId<'_>, &PolicySummary> {
    let policies = analysis.policies.iter().filter(|policy| policy.kind != EXCEPTION);
    policies.map(|policy| (PolicyId::new(policy), policy)).collect()
}

/// The cluster, the kind and the `namespace/name` of a request's object.
type RequestKey<'a> = (&'a str, &'a str, Str);

fn request_key(request: &Admission) -> RequestKey<'_> {
    (&request.cluster, &request.resource.kind, request.resource.qualified_name())
}

/// The findings of both revisions, by policy.
struct PolicyFindings<'h, 'a> {
    head: &'h Head<'a>,
    renames: &'h Renames<'a>,
    before: FindingIndex<'a, PolicyId<'a>>,
    after: FindingIndex<'a, PolicyId<'a>>,
    /// The violations that the base's policies find in the objects that the change writes.
    under_base_policies: FindingIndex<'a, PolicyId<'a>>,
    new_violations: FindingIndex<'a, PolicyId<'a>>,
    /// Every object that the change creates, updates or deletes.
    edited: HashSet<RequestKey<'a>>,
}

impl<'a> PolicyFindings<'_, 'a> {
    /// The change to a policy that both revisions have, if there is one.
    fn kept(&self, policy: &'a PolicySummary) -> Option<PolicyChange> {
        let id = PolicyId::new(policy);
        let (before, after) = (self.before.get(id), self.after.get(id));
        let rule = |finding: &'a Finding| authored_rule_name(&finding.check.rule);
        let by_rule: HashSet<_> = before.iter().map(|it| (rule(it), it.action)).collect();
        let by_finding: HashMap<_, _> =
            before.iter().map(|it| (FindingId::of(it), it.action)).collect();
        let switched_to = |action, finding: &'a Finding| {
            let other = if action == Action::Audit { Action::Enforce } else { Action::Audit };
            let rule_had = |action| by_rule.contains(&(rule(finding), action));
            // Overrides by namespace give one rule both actions, so the same object's old finding
            // tells best.
            let had_other = by_finding.get(&FindingId::of(finding)).map(|old| *old == other);
            finding.action == action && had_other.unwrap_or(rule_had(other) && !rule_had(action))
        };
        if after.iter().any(|finding| switched_to(Action::Audit, finding)) {
            let mut change = self.described(policy, PolicyChangeType::Relaxed);
            let admitted =
                after.iter().filter(|it| it.is_violation() && switched_to(Action::Audit, it));
            change.lets_through =
                AffectedResource::of(admitted.copied().chain(self.let_through(id)));
            change.catches.retain(|it| change.lets_through.binary_search(it).is_err());
            Some(change)
        } else if after.iter().any(|finding| switched_to(Action::Enforce, finding)) {
            Some(self.described(policy, PolicyChangeType::Enforced))
        } else if self.is_edited(id) {
            Some(self.described(policy, PolicyChangeType::Changed))
        } else {
            Some(PolicyChange { location: policy.location.clone(), ..self.bypassed(id)? })
        }
    }

    /// The change to an unedited policy, if a label, a binding or a filter takes objects out of
    /// its scope.
    fn bypassed(&self, policy: PolicyId<'a>) -> Option<PolicyChange> {
        let head = self.head;
        let is_untouched = |old: &Finding| head.operation_on(old).is_none();
        let has_lost_binding = policy.kind == "ValidatingAdmissionPolicy"
            && self.after.get(policy).is_empty()
            && !head.is_newly_incomplete(policy.cluster)
            && self
                .before
                .get(policy)
                .iter()
                .any(|old| is_untouched(old) && head.has_object_of(old));
        let violations = self.no_longer_reported(policy).filter(|old| is_untouched(old));
        // A rule that now passes still applies: another object, such as a PodDisruptionBudget that
        // was missing, may have fixed the violation.
        let unmatched = (violations.chain(self.under_base_policies.get(policy).iter().copied()))
            .filter(|old| head.by_id.get(FindingId::of(old)).is_empty())
            .filter(|old| !self.may_pass_without_finding(old));
        let lets_through = AffectedResource::of(unmatched);
        (has_lost_binding || !lets_through.is_empty()).then(|| PolicyChange {
            lets_through,
            ..PolicyChange::new(policy, PolicyChangeType::Bypassed)
        })
    }

    /// One change for each of the policies that take the place of `old`. The first tells what is lost.
    fn replaced(&self, new: &[&'a PolicySummary], old: &'a PolicySummary) -> Vec<PolicyChange> {
        let old_id = PolicyId::new(old);
        let denials = self.before.get(old_id).iter().copied().filter(|it| it.is_denial());
        let relaxed = denials.filter(|old| {
            let mut violations = self.successors(old).filter(|it| it.is_violation()).peekable();
            violations.peek().is_some() && violations.all(|it| !it.is_denial())
        });
        let mut lost = (
            AffectedResource::of(self.let_through(old_id).chain(relaxed)),
            weakening::of(old_id, self.renames),
        );
        let change = |policy: &&'a PolicySummary| {
            let (id, (lets_through, weakenings)) =
                (PolicyId::new(policy), std::mem::take(&mut lost));
            PolicyChange {
                replaces: Some(old.name.clone()),
                location: policy.location.clone(),
                catches: AffectedResource::of(self.new_violations.get(id).iter().copied()),
                lets_through,
                weakenings,
                ..PolicyChange::new(id, PolicyChangeType::Replaced)
            }
        };
        new.iter().map(change).collect()
    }

    fn described(&self, policy: &'a PolicySummary, change: PolicyChangeType) -> PolicyChange {
        let id = PolicyId::new(policy);
        PolicyChange {
            location: policy.location.clone(),
            catches: AffectedResource::of(self.new_violations.get(id).iter().copied()),
            lets_through: AffectedResource::of(self.let_through(id)),
            ..PolicyChange::new(id, change)
        }
    }

    /// The violations that the base's policy reported or would report, and that the head does not.
    fn let_through(&self, old: PolicyId<'a>) -> impl Iterator<Item = &'a Finding> {
        let violations = self.under_base_policies.get(old).iter().copied();
        let unreported = violations.filter(|it| self.successors(it).all(Finding::is_pass_or_skip));
        unreported.chain(self.no_longer_reported(old))
    }

    /// The violations of the base's policy that are gone, although no edit of the object fixes them.
    fn no_longer_reported(&self, old: PolicyId<'a>) -> impl Iterator<Item = &'a Finding> {
        let violations = self.before.get(old).iter().copied();
        violations.filter(|it| it.is_violation() && self.head.has_object_of(it)).filter(|it| {
            match self.head.operation_on(it) {
                Some(Operation::Delete) => false,
                Some(_) => self.successors(it).all(|it| it.status == Status::Skip),
                None => self.successors(it).all(Finding::is_pass_or_skip),
            }
        })
    }

    /// The head's findings that take the place of the base's finding `old`.
    fn successors(&self, old: &'a Finding) -> impl Iterator<Item = &'a Finding> {
        let rule = RuleId::of(old);
        let continues = move |it: &'a Finding| self.renames.continues(rule, RuleId::of(it));
        let findings = self.head.by_object.get(ObjectId::of(old)).iter().copied();
        // A rule that was rewritten under a new name is not recognised, so all rules count then.
        let has_rule = findings.clone().any(continues);
        findings.filter(
            move |it| if has_rule { continues(it) } else { PolicyId::of(it) == rule.policy },
        )
    }

    /// A workload's Pod gets no finding for a pass, and an edited mutating policy may have made the
    /// Pod compliant.
    fn may_pass_without_finding(&self, old: &Finding) -> bool {
        let mut policies =
            self.head.analysis.policies.iter().filter(|it| it.cluster == old.cluster);
        old.resource.kind == "Pod"
            && (old.owner.is_some() || old.check.policy_kind == POD_SECURITY)
            && !self.edited.contains(&(&old.cluster, "Namespace", old.resource.namespace.clone()))
            && policies.any(|policy| self.is_edited(PolicyId::new(policy)))
    }

    fn is_edited(&self, PolicyId { cluster, kind, name }: PolicyId<'_>) -> bool {
        self.edited.contains(&(cluster, kind, name.into()))
    }
}
