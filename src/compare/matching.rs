//! Decides for each finding of the head, and for each of its faults, whether the base had it.

use foldhash::{HashMap, HashSet};

use super::faults::{self, RuleEdit};
use super::head::Head;
use super::identity::{FindingId, FindingIndex, ObjectId, PolicyId, RuleId};
use super::model::{Change, ComparedFinding};
use super::renames::Renames;
use crate::admission::API_SERVER;
use crate::analysis::{Analysis, Fault, Finding, Status};

pub(super) struct Matcher<'m, 'a> {
    head: &'m Head<'a>,
    base: &'a Analysis,
    renames: &'m Renames<'a>,
    by_id: FindingIndex<'a, FindingId<'a>>,
    has_renames: bool,
    /// Filled only if `has_renames`, like the next one.
    by_object: FindingIndex<'a, ObjectId<'a>>,
    /// What the base's policies find in the head's objects.
    under_base_policies: FindingIndex<'a, ObjectId<'a>>,
    /// The addresses of the base's violations that the head still reports.
    continued: HashSet<*const Finding>,
}

impl<'m, 'a> Matcher<'m, 'a> {
    pub fn new(
        head: &'m Head<'a>,
        base: &'a Analysis,
        renames: &'m Renames<'a>,
        under_base_policies: &'a [Finding],
    ) -> Self {
        let has_renames = !renames.is_empty();
        let by_object = |all: &'a [Finding]| {
            FindingIndex::new(all.iter().filter(|_| has_renames), ObjectId::of)
        };
        Self {
            head,
            base,
            renames,
            by_id: FindingIndex::new(&base.findings, FindingId::of),
            has_renames,
            by_object: by_object(&base.findings),
            under_base_policies: by_object(under_base_policies),
            continued: HashSet::default(),
        }
    }

    /// The head's findings in their order, and then the base's that are fixed.
    pub fn classify(mut self) -> Vec<ComparedFinding<'a>> {
        let findings = &self.head.analysis.findings;
        let mut compared: Vec<_> =
            findings.iter().map(|it| ComparedFinding::new(it, Change::New)).collect();
        // A built-in check gives several results for one object, which share their old faults.
        let mut violations: HashMap<_, Vec<_>> = HashMap::default();
        for (at, finding) in findings.iter().enumerate().filter(|(_, it)| !it.is_of_deletion) {
            if finding.is_as_in_base {
                compared[at].change = Change::Existing;
                compared[at].fault_changes =
                    vec![Change::Existing; faults_of(finding).len()].into();
            } else if finding.is_violation() {
                violations
                    .entry((FindingId::of(finding), &finding.entry_point))
                    .or_default()
                    .push(at);
            } else if self.had_same_status(finding) {
                compared[at].change = Change::Existing;
            }
        }
        for indexes in violations.into_values() {
            let mut changes = self
                .match_faults(&Vec::from_iter(indexes.iter().map(|at| &findings[*at])))
                .into_iter();
            for at in indexes {
                let own: Box<[_]> = changes.by_ref().take(faults_of(&findings[at]).len()).collect();
                let change =
                    if own.contains(&Change::New) { Change::New } else { Change::Existing };
                (compared[at].change, compared[at].fault_changes) = (change, own);
            }
        }
        let fixed =
            self.base.findings.iter().filter(|old| old.is_violation() && self.is_fixed(old));
        compared.extend(fixed.map(|old| ComparedFinding::new(old, Change::Fixed)));
        compared
    }

    /// The base's results of the same rule on the same object.
    fn predecessors(&self, finding: &'a Finding) -> Vec<&'a Finding> {
        let rule = RuleId::of(finding);
        let mut all = match self.has_renames {
            false => self.by_id.get(FindingId::of(finding)).to_vec(),
            true => {
                // One of the two engines may report on a workload what the other reports on its Pod.
                let owner = finding
                    .owner
                    .iter()
                    .filter(|_| self.renames.converted_from(rule.policy).is_some());
                let objects = owner
                    .map(|it| ObjectId::new(&finding.cluster, it))
                    .chain([ObjectId::of(finding)]);
                let of_objects = objects.flat_map(|it| self.by_object.get(it)).copied();
                of_objects.filter(|old| self.renames.continues(RuleId::of(old), rule)).collect()
            }
        };
        all.retain(|old| finding.predecessor.includes(&old.entry_point));
        all
    }

    fn had_same_status(&self, finding: &'a Finding) -> bool {
        // That the old object could not be decided says nothing about the edited one.
        let is_edited =
            finding.status == Status::Unknown && self.head.operation_on(finding).is_some();
        !is_edited && self.predecessors(finding).iter().any(|old| old.status == finding.status)
    }

    /// The change of each fault of these findings, which are of one rule on one object.
    fn match_faults(&mut self, findings: &[&'a Finding]) -> Vec<Change> {
        let Some(first) = findings.first() else { return Vec::new() };
        let mut before = self.predecessors(first);
        before.retain(|old| old.is_violation() && !is_graver(first, old));
        let new: Vec<_> = findings.iter().flat_map(|it| faults_of(it)).collect();
        // The two engines blame different fields, so the old policy tells whether a fault is new.
        if let Some(legacy) = self.renames.converted_from(PolicyId::of(first)) {
            self.continued.extend(before.iter().map(|old| std::ptr::from_ref(*old)));
            let is_new = before.is_empty() || self.has_new_fault_under(legacy, first);
            return vec![if is_new { Change::New } else { Change::Existing }; new.len()];
        }
        let (owners, old): (Vec<_>, Vec<_>) =
            before.iter().flat_map(|old| faults_of(old).iter().map(|fault| (*old, fault))).unzip();
        let are_listed = |it: &&Finding| it.faults.as_ref().is_some_and(|it| it.are_listed);
        let are_parts_comparable = !self.renames.has_other_parts(RuleId::of(first))
            && before.iter().all(|old| are_listed(old) == are_listed(first));
        let edit = if are_parts_comparable { RuleEdit::None } else { RuleEdit::Edited };
        let matches = faults::continued(&old, &new, edit);
        self.continued.extend(matches.iter().flatten().map(|at| std::ptr::from_ref(owners[*at])));
        matches.iter().map(|it| it.map_or(Change::New, |_| Change::Existing)).collect()
    }

    fn has_new_fault_under(&self, legacy: PolicyId<'a>, finding: &'a Finding) -> bool {
        let edited = self.under_base_policies.get(ObjectId::of(finding)).iter();
        let mut violations =
            edited.filter(|it| PolicyId::of(it) == legacy && it.entry_point == finding.entry_point);
        violations.any(|new| {
            let old = self.by_id.get(FindingId::of(new)).iter();
            let old = old.filter(|old| finding.predecessor.includes(&old.entry_point));
            let old: Vec<_> = old.flat_map(|it| faults_of(it)).collect();
            faults::continued(&old, &Vec::from_iter(faults_of(new)), RuleEdit::None).contains(&None)
        })
    }

    /// Whether a violation of the base is gone, rather than merely unchecked.
    fn is_fixed(&self, old: &'a Finding) -> bool {
        if self.continued.contains(&std::ptr::from_ref(old)) {
            return false;
        }
        let (rule, of_object) = (RuleId::of(old), self.head.by_object.get(ObjectId::of(old)));
        let is_successor = |it: &&&'a Finding| self.renames.continues(rule, RuleId::of(it));
        let mut successors = of_object.iter().filter(is_successor).peekable();
        if successors.peek().is_some() {
            let mut own = successors.filter(|it| it.predecessor.includes(&old.entry_point));
            return old.check.policy_kind == API_SERVER || own.all(|it| it.is_pass_or_skip());
        }
        let mut policies = self.head.analysis.policies.iter();
        let id = self.renames.name_in_head(rule).unwrap_or(rule).policy;
        let policy = policies.find(|it| PolicyId::new(it) == id);
        // An object or a policy that is missing may be in the part that could not be read.
        let has_both = policy.is_some() && !of_object.is_empty();
        policy.is_none_or(|it| it.is_loaded)
            && (has_both || !self.head.is_newly_incomplete(&old.cluster))
    }
}

fn faults_of(finding: &Finding) -> &[Fault] {
    finding.faults.as_ref().map_or(&[], |faults| &faults.list)
}

fn is_graver(new: &Finding, old: &Finding) -> bool {
    new.is_denial() && !old.is_denial() || new.status == Status::Fail && old.status == Status::Error
}
