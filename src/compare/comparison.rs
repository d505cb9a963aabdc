//! The steps of a comparison, in order.

use super::head::Head;
use super::matching::Matcher;
use super::model::{Change, Comparison};
use super::renames::Renames;
use super::{denied_requests, exceptions, policy_changes, problems};
use crate::analysis::{Analysis, Finding};

/// Both analyses must list what [`crate::analysis::ComparedObjects`] asks for. `under_base_policies`
/// is what the base's policies find in the head's objects, which shows what an edit lets through.
pub fn compare<'a>(
    head: &'a Analysis,
    base: &'a Analysis,
    under_base_policies: &'a [Finding],
) -> Comparison<'a> {
    let renames = Renames::new(head, base);
    let head = Head::new(head, base);
    let mut findings = Matcher::new(&head, base, &renames, under_base_policies).classify();
    let new = findings.iter().filter(|it| it.change == Change::New && it.finding.is_violation());
    let new_violations: Vec<_> = new.map(|it| it.finding).collect();

    let mut policy_changes =
        policy_changes::find(&head, base, &renames, under_base_policies, &new_violations);
    policy_changes.extend(exceptions::widened(&head, base, &renames));

    let mut problems = problems::classify(&head, base, &renames);
    let mut added = problems::incomplete_base_notices(head.analysis, base, &new_violations);
    added.extend(denied_requests::explain(&mut findings, head.analysis, base));
    problems.extend(added.into_iter().map(|problem| (problem, Change::New)));
    Comparison { findings, problems, policy_changes }
}
