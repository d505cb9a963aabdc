//! Finds the base's rule behind each rule of the head: under its own name, under another name, in
//! another policy, or as the legacy policy that a CEL policy was converted from.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::identity::{PolicyId, RuleId};
use super::written_rule::{
    WrittenRule, has_same_message, has_same_parts, has_same_task, has_same_title, is_converted,
    is_unedited, rules,
};
use crate::analysis::{Analysis, PolicySummary};
use crate::kube::Object;

type Rules<'a> = BTreeMap<RuleId<'a>, WrittenRule<'a>>;
type Likeness = fn(WrittenRule<'_>, WrittenRule<'_>) -> bool;

/// The signs that two rules are one, strongest first. `true` asks for the same name too.
const SIGNS: [(bool, Likeness); 7] = [
    (true, is_unedited),
    (false, is_unedited),
    (true, has_same_task),
    (false, has_same_task),
    (true, |_, _| true),
    (false, has_same_message),
    (false, has_same_title),
];

pub(super) struct Renames<'a> {
    pub base_rules: Rules<'a>,
    pub head_rules: Rules<'a>,
    /// The base's rule behind each of the head's, and the reverse.
    old_names: HashMap<RuleId<'a>, RuleId<'a>>,
    new_names: HashMap<RuleId<'a>, RuleId<'a>>,
    /// The CEL policies that take over in this change, each with the legacy policy behind it.
    conversions: BTreeMap<PolicyId<'a>, PolicyId<'a>>,
    /// The CEL policies between which validations move, as the base's and the head's.
    moves: BTreeSet<(RuleId<'a>, RuleId<'a>)>,
}

impl<'a> Renames<'a> {
    pub fn new(head: &'a Analysis, base: &'a Analysis) -> Self {
        let (base_rules, head_rules) = (rules(base), rules(head));
        let mut old_names = pair(&base_rules, &head_rules);
        let new_names = old_names.iter().map(|(new, old)| (*old, *new)).collect();
        let mut moves = BTreeSet::new();
        for (id, new) in &head_rules {
            let own = old_names.get(id).map(|old| base_rules[old]);
            if own.is_some_and(|old| is_unedited(old, *new)) {
                continue;
            }
            let others = base_rules.iter().filter(|old| is_comparable(*old, (id, new)));
            // A policy that is not pruned stays in the cluster under its old name too.
            if let Some((original, _)) =
                others.clone().find(|(_, old)| own.is_none() && is_unedited(**old, *new))
            {
                old_names.insert(*id, *original);
                continue;
            }
            let gained = new
                .expressions()
                .filter(|it| own.is_none_or(|old| old.expressions().all(|own| own != *it)));
            for expression in gained {
                let from =
                    others.clone().filter(|(_, old)| old.expressions().any(|it| it == expression));
                moves.extend(from.map(|(old, _)| (*old, *id)));
            }
        }
        // A conversion spans two changes if the first adds the CEL policy and the second retires the old one.
        let is_retired = |old: &PolicySummary| {
            let mut policies = head.policies.iter();
            !old.is_ignored
                && !policies.any(|it| PolicyId::new(it) == PolicyId::new(old) && !it.is_ignored)
        };
        let converted = head_rules.iter().filter_map(|(id, new)| {
            let mut policies = base.policies.iter().filter(|old| old.cluster == id.policy.cluster);
            let old = policies.find(|old| is_converted(new.policy, old))?;
            (!base_rules.contains_key(id) || is_retired(old))
                .then(|| (id.policy, PolicyId::new(old)))
        });
        Self {
            conversions: converted.collect(),
            moves,
            old_names,
            new_names,
            base_rules,
            head_rules,
        }
    }

    /// Whether every rule that both revisions have is where it was.
    pub fn is_empty(&self) -> bool {
        self.conversions.is_empty() && self.moves.is_empty() && self.renamed().next().is_none()
    }

    /// Each rule that has another name than before, as in the base and in the head.
    pub fn renamed(&self) -> impl Iterator<Item = (RuleId<'a>, RuleId<'a>)> {
        self.old_names.iter().filter(|(new, old)| new != old).map(|(new, old)| (*old, *new))
    }

    /// A built-in check is in no policy, and keeps its name.
    pub fn name_in_base(&self, rule: RuleId<'a>) -> Option<RuleId<'a>> {
        self.old_names
            .get(&rule)
            .copied()
            .or_else(|| (!self.head_rules.contains_key(&rule)).then_some(rule))
    }

    pub fn name_in_head(&self, rule: RuleId<'a>) -> Option<RuleId<'a>> {
        self.new_names
            .get(&rule)
            .copied()
            .or_else(|| (!self.base_rules.contains_key(&rule)).then_some(rule))
    }

    pub fn converted_from(&self, policy: PolicyId<'a>) -> Option<PolicyId<'a>> {
        self.conversions.get(&policy).copied()
    }

    /// The head's rules that the legacy policy has been converted to.
    pub fn converted_rules(&self, old: PolicyId<'a>) -> impl Iterator<Item = &WrittenRule<'a>> {
        self.conversions.iter().filter(move |(_, from)| **from == old).flat_map(|(&policy, _)| {
            let rules = self.head_rules.range(RuleId { policy, name: "" }..);
            rules.take_while(move |(id, _)| id.policy == policy).map(|(_, rule)| rule)
        })
    }

    /// Whether the head's rule `new` does some of the work of the base's rule `old`.
    pub fn continues(&self, old: RuleId<'a>, new: RuleId<'a>) -> bool {
        self.name_in_base(new) == Some(old)
            || self.converted_from(new.policy) == Some(old.policy)
            || self.moves.contains(&(old, new))
    }

    /// The head's rules into which validations of `old` have moved.
    pub fn recipients(&self, old: RuleId<'a>) -> impl Iterator<Item = WrittenRule<'a>> + Clone {
        self.moves.iter().filter(move |it| it.0 == old).map(|it| self.head_rules[&it.1])
    }

    /// Whether the validations, loops or conditions of the head's rule differ from the base's.
    pub fn has_other_parts(&self, rule: RuleId<'a>) -> bool {
        let Some(new) = self.head_rules.get(&rule) else { return false };
        self.old_names.get(&rule).is_none_or(|old| !has_same_parts(self.base_rules[old], *new))
    }

    /// The head's other policies that take over work of `old`, sorted.
    pub fn successors(&self, old: PolicyId<'a>) -> Vec<PolicyId<'a>> {
        let rules =
            self.new_names.iter().map(|(old, new)| (*old, *new)).chain(self.moves.iter().copied());
        let conversions = self.conversions.iter().map(|(new, old)| (*old, *new));
        let all = rules.map(|(old, new)| (old.policy, new.policy)).chain(conversions);
        let successors: BTreeSet<_> =
            all.filter(|it| it.0 == old && it.1 != old).map(|it| it.1).collect();
        successors.into_iter().collect()
    }
}

/// The base's rule for each of the head's that has one, one to one.
fn pair<'a>(base: &Rules<'a>, head: &Rules<'a>) -> HashMap<RuleId<'a>, RuleId<'a>> {
    let (mut gone, mut added, mut old_names) = (base.clone(), head.clone(), HashMap::default());
    for (needs_name, is_alike) in SIGNS {
        added.retain(|id, new| {
            let fits = |old: &(&RuleId<'a>, &WrittenRule<'a>)| {
                is_comparable(*old, (id, new)) && is_alike(*old.1, *new)
            };
            let old = if needs_name {
                gone.get_key_value(id).filter(fits)
            } else {
                gone.iter().find(fits)
            };
            let Some((&old, _)) = old else { return true };
            gone.remove(&old);
            old_names.insert(*id, old);
            false
        });
    }
    old_names
}

fn is_comparable(
    old: (&RuleId<'_>, &WrittenRule<'_>),
    new: (&RuleId<'_>, &WrittenRule<'_>),
) -> bool {
    (old.0.policy.cluster, old.0.policy.kind) == (new.0.policy.cluster, new.0.policy.kind)
        && old.1.policy.document.namespace() == new.1.policy.document.namespace()
}
