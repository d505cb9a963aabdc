//! The edits after which a policy checks less. They show in its text, even if no resource in the
//! repository makes use of them yet.

use super::identity::{PolicyId, RuleId};
use super::model::Weakening;
use super::renames::Renames;
use super::selection::includes;
use super::written_rule::WrittenRule;
use crate::analysis::Analysis;
use crate::value::Value;

/// What became of the checks of the base's policy `old`, sorted.
pub(super) fn of<'a>(old: PolicyId<'a>, renames: &Renames<'a>) -> Vec<Weakening> {
    let converted: Vec<_> = renames.converted_rules(old).collect();
    let rules = renames.base_rules.range(RuleId { policy: old, name: "" }..);
    let mut found = Vec::new();
    for (id, before) in rules.take_while(|(id, _)| id.policy == old).filter(|(_, it)| is_check(it))
    {
        let was_enforced = before.policy.enforced_rules.iter().any(|it| it == id.name);
        let recipients = renames
            .recipients(*id)
            .filter(|it| !was_enforced || !it.policy.enforced_rules.is_empty());
        let has_moved = |expression: &&str| {
            recipients.clone().any(|it| it.expressions().any(|it| it == *expression))
        };
        let moved = before.expressions().filter(has_moved).count();
        let is_enforced = match renames.name_in_head(*id) {
            Some(new_id) => {
                let after = &renames.head_rules[&new_id];
                found.extend(of_rule(before, after, moved));
                after.policy.enforced_rules.iter().any(|it| it == new_id.name)
            }
            None if moved > 0 && moved == before.expressions().count() => continue,
            None if converted.is_empty() => {
                found.push(Weakening::RuleRemoved);
                continue;
            }
            None => converted.iter().any(|it| !it.policy.enforced_rules.is_empty()),
        };
        found.extend((was_enforced && !is_enforced).then_some(Weakening::NotEnforced));
    }
    found.sort();
    found.dedup();
    found
}

fn is_check(rule: &WrittenRule<'_>) -> bool {
    rule.policy.is_loaded
        && ["validate", "verifyImages", "validations"]
            .iter()
            .any(|key| rule.definition.get(key).is_some())
}

/// Whether a Namespace that both revisions have enforces a lower level of Pod Security in the head.
pub(super) fn lowers_pod_security(cluster: &str, head: &Analysis, base: &Analysis) -> bool {
    let mut in_cluster = base.namespace_levels.iter().filter(|((own, ..), _)| own == cluster);
    in_cluster
        .any(|(namespace, old)| head.namespace_levels.get(namespace).is_some_and(|new| new < old))
}

/// `moved` is the number of validations that other policies have taken over.
fn of_rule(
    before: &WrittenRule<'_>,
    after: &WrittenRule<'_>,
    moved: usize,
) -> impl Iterator<Item = Weakening> {
    let (old, new) = (before.definition, after.definition);
    let only = |rule: &Value, keys: &[&'static str]| {
        Value::map(keys.iter().filter_map(|key| Some((*key, rule.get(key)?.clone()))))
    };
    let matching = |rule: &Value| {
        let mut selection = only(rule, &["match", "matchConstraints"]);
        selection.remove(&["matchConstraints", "excludeResourceRules"]);
        selection
    };
    let conditions =
        |rule: &Value| only(rule, &["preconditions", "celPreconditions", "matchConditions"]);
    let excludes_more = |keys: &[&str]| excludes_more(old.at(keys), new.at(keys));
    // Loops and image checks have conditions and exclusions of their own.
    let parts = |keys: &[&str]| old.at(keys).items().iter().zip(new.at(keys).items());
    let has_new_condition = |(old, new)| !includes(&conditions(new), &conditions(old));
    let skips_more = |(old, new): (&Value, &Value)| {
        self::excludes_more(old.at(&["skipImageReferences"]), new.at(&["skipImageReferences"]))
    };
    let images = |check: &Value| only(check, &["imageReferences"]);
    let checks_fewer_images = |(old, new)| !includes(&images(new), &images(old));
    let is_still_bound =
        |old: &Value| after.policy.bindings.iter().any(|new| binds_as_much(new, old));
    let validations = |rule: &Value| {
        let lists = [
            &["validations"][..],
            &["validate", "cel", "expressions"],
            &["validate", "foreach"],
            &["verifyImages"],
        ];
        lists.iter().map(|keys| rule.at(keys).items().len()).sum::<usize>()
    };
    let exclusions = [
        &["exclude"][..],
        &["matchConstraints", "excludeResourceRules"],
        &["validate", "podSecurity", "exclude"],
    ];
    let is_audited_anew = |it: &&Value| {
        let earlier = overrides(before);
        it.text_at(&["action"]).eq_ignore_ascii_case("audit")
            && !earlier.into_iter().any(|old| includes(old, it))
    };
    [
        (Weakening::NotEnforced, overrides(after).iter().any(is_audited_anew)),
        (Weakening::ExcludesMore, exclusions.into_iter().any(excludes_more)),
        (Weakening::ExcludesMore, parts(&["verifyImages"]).any(skips_more)),
        (Weakening::MatchesLess, parts(&["verifyImages"]).any(checks_fewer_images)),
        (Weakening::MatchesLess, !includes(&matching(new), &matching(old))),
        (
            Weakening::ConditionAdded,
            parts(&["validate", "foreach"]).chain([(old, new)]).any(has_new_condition),
        ),
        (Weakening::BindingNarrowed, !before.policy.bindings.iter().all(is_still_bound)),
        (Weakening::ValidationRemoved, validations(new) + moved < validations(old)),
    ]
    .into_iter()
    .filter_map(|(weakening, is_found)| is_found.then_some(weakening))
}

fn excludes_more(old: &Value, new: &Value) -> bool {
    let is_set = |it: &Value| it.size() > Value::Null.size();
    is_set(new) && !(is_set(old) && includes(old, new))
}

/// Both are the `spec` of a binding.
fn binds_as_much(new: &Value, old: &Value) -> bool {
    let denies =
        |binding: &Value| binding.at(&["validationActions"]).items().contains(&"Deny".into());
    let [mut before, mut after] = [old, new].map(|it| it.at(&["matchResources"]).clone());
    let [excluded_before, excluded] = [&mut before, &mut after]
        .map(|it| it.remove(&["excludeResourceRules"]).unwrap_or_default());
    denies(new) >= denies(old)
        && includes(&after, &before)
        && !excludes_more(&excluded_before, &excluded)
}

/// The actions that a legacy rule, or its policy, sets for certain namespaces.
fn overrides<'a>(rule: &WrittenRule<'a>) -> Vec<&'a Value> {
    let of_policy = rule.policy.document.at(&["spec", "validationFailureActionOverrides"]);
    let own = rule.definition.at(&["validate", "failureActionOverrides"]);
    own.items().iter().chain(of_policy.items()).collect()
}
