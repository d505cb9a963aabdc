//! Pairs the head's manifests with the base's where several entry points hold one key, so that an
//! overlay is compared with its own past and not with its neighbour's.

use foldhash::{HashMap, HashSet};

use super::side::Side;
use crate::analysis::{InputManifest, Predecessor};
use crate::applier::{Pairing, SyncInput};
use crate::kube::{Kinds, ObjectKey};
use crate::value::Str;

/// Whether two of the side's manifests have one key.
pub fn has_shared_keys(side: &Side) -> bool {
    let mut keys = HashSet::with_capacity_and_hasher(side.inputs.len(), Default::default());
    let kinds = Kinds::default();
    !side.inputs.iter().all(|it| keys.insert(it.stored_key(&kinds)))
}

pub fn pair(head: &mut Side, base: &mut Side, sources: &mut [InputManifest]) {
    let kinds = Kinds::default();
    let [head_keys, base_keys] = [&*head, &*base]
        .map(|side| side.inputs.iter().map(|it| it.stored_key(&kinds)).collect::<Vec<_>>());
    let mut by_key: HashMap<_, [Vec<usize>; 2]> = HashMap::default();
    for (side, keys) in [&head_keys, &base_keys].into_iter().enumerate() {
        keys.iter().enumerate().for_each(|(at, key)| by_key.entry(key).or_default()[side].push(at));
    }
    let names: Vec<_> = sources.iter().map(|it| it.entry_point.clone()).collect();
    let entry_point = |input: &SyncInput| &names[input.source];
    let after = Overlays::new(head, &head_keys, &names);
    let before = Overlays::new(base, &base_keys, &names);

    for [mut added, mut gone] in by_key.into_values() {
        match (&added[..], &gone[..]) {
            ([], _) | (_, []) => continue,
            ([new], [old])
                if entry_point(&head.inputs[*new]) == entry_point(&base.inputs[*old]) =>
            {
                continue;
            }
            _ => {}
        }
        let versions: Vec<_> = gone.iter().map(|at| base.inputs[*at].object.clone()).collect();
        for (in_same_entry_point, when_equal) in
            [(true, true), (true, false), (false, true), (false, false)]
        {
            added.retain(|at| {
                let new = &mut head.inputs[*at];
                let fits = |old: &SyncInput| {
                    let (from, to) = (entry_point(old), entry_point(new));
                    // An object that moves from `staging` to `production` is new to `production`.
                    let is_promoted = || after.has(from) && before.are_variants(from, to);
                    (if in_same_entry_point { from == to } else { !is_promoted() })
                        && (!when_equal || old.object == new.object)
                };
                let Some(found) = gone.iter().position(|at| fits(&base.inputs[*at])) else {
                    return true;
                };
                let old = &base.inputs[gone.remove(found)];
                new.pairing = Pairing::With(old.source);
                sources[new.source].predecessor = Predecessor::In(entry_point(old).clone());
                false
            });
        }
        // Folders that merely share an object, such as their Namespace, all mean the same one.
        for at in added {
            let new = &mut head.inputs[at];
            let name = entry_point(new);
            if after.has_variant(name) || after.has(name) && !versions.contains(&new.object) {
                (new.pairing, sources[new.source].predecessor) =
                    (Pairing::Unpaired, Predecessor::None);
            }
        }
        for at in gone {
            if before.has_variant(entry_point(&base.inputs[at])) {
                base.inputs[at].pairing = Pairing::Unpaired;
            }
        }
    }
}

/// The keys of each entry point that no controller deploys. Such entry points may be meant for
/// different clusters, whereas those of Flux and Argo CD are known to share one.
struct Overlays<'a>(HashMap<&'a Str, HashSet<&'a ObjectKey>>);

impl<'a> Overlays<'a> {
    fn new(side: &Side, keys: &'a [ObjectKey], names: &'a [Str]) -> Self {
        let mut overlays: HashMap<_, HashSet<_>> = HashMap::default();
        for (input, key) in side.inputs.iter().zip(keys) {
            let name = &names[input.source];
            if input.is_deployed && side.root_inputs.contains(name) {
                overlays.entry(name).or_default().insert(key);
            }
        }
        Self(overlays)
    }

    fn has(&self, name: &Str) -> bool {
        self.0.contains_key(name)
    }

    /// Whether one of the two has most of the other's objects, as overlays of one base have.
    fn are_variants(&self, one: &Str, other: &Str) -> bool {
        let keys = self.0.get(one).zip(self.0.get(other)).filter(|_| one != other);
        keys.is_some_and(|(one, other)| {
            2 * one.intersection(other).count() > one.len().min(other.len())
        })
    }

    fn has_variant(&self, name: &Str) -> bool {
        self.has(name) && self.0.keys().any(|other| self.are_variants(name, other))
    }
}
