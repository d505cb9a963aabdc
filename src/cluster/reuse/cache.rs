//! What the syncs of one scan keep for each other.

use std::sync::{Arc, Mutex, PoisonError};

use super::admissions::Admissions;
use super::environment::Environment;
use crate::applier::PreparedObjects;
use crate::cache::object_memo::ObjectMemo;
use crate::kube::Kinds;
use crate::policy::{Definition, KyvernoVersion, Loaded, PolicySet};
use crate::value::{ByAddress, ByContent, Value};

/// It must serve only one scan, within which the mode and the answers of outside services stay the same.
#[derive(Default)]
pub struct SyncCache {
    by_kinds: Variants<Kinds, CacheForKinds>,
}

/// CRDs decide an object's scope and defaults, so only clusters with the same ones share anything.
#[derive(Default)]
pub struct CacheForKinds {
    pub prepared: PreparedObjects,
    /// Each new object with the name and the uid that the API server gives it.
    pub stored: ObjectMemo<ByAddress, Value>,
    /// By document, Kyverno's version, and whether Kyverno forces the failure policy `Ignore`.
    pub definitions: ObjectMemo<(ByContent, Option<KyvernoVersion>, bool), Arc<Loaded>>,
    policy_sets: Variants<Vec<Definition>, PolicySet>,
    admissions: Variants<Environment, Admissions>,
}

impl SyncCache {
    pub(in crate::cluster) fn for_kinds(&self, kinds: &Kinds) -> Arc<CacheForKinds> {
        self.by_kinds.find_or_add(kinds.clone(), Kinds::eq, |_| CacheForKinds::default())
    }

    /// About how many objects the cache holds results for.
    pub fn object_count(&self) -> usize {
        let count = |cache: Arc<CacheForKinds>| {
            let admitted = cache.admissions.all().iter().map(|it| it.count()).sum::<usize>();
            admitted.max(cache.prepared.count())
        };
        self.by_kinds.all().into_iter().map(count).sum()
    }
}

impl Drop for SyncCache {
    fn drop(&mut self) {
        let admissions = self.by_kinds.all().into_iter().flat_map(|it| it.admissions.all());
        let misses: usize = admissions.map(|it| it.misses()).sum();
        tracing::debug!("creations that had no result to reuse: {misses}");
    }
}

impl CacheForKinds {
    pub fn policy_set(&self, definitions: Vec<Definition>) -> Arc<PolicySet> {
        let are_same = |ours: &Vec<Definition>, theirs: &Vec<Definition>| {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, it)| ours.is_same(it))
        };
        self.policy_sets.find_or_add(definitions, are_same, |it| PolicySet::new(it.iter().cloned()))
    }

    pub(super) fn admissions(&self, environment: Environment) -> Arc<Admissions> {
        self.admissions.find_or_add(environment, Environment::is_same, |_| Admissions::default())
    }
}

/// A memo for a few keys that cannot be hashed.
struct Variants<K, V>(Mutex<Vec<(K, Arc<V>)>>);

impl<K, V> Default for Variants<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K, V> Variants<K, V> {
    fn find_or_add(
        &self,
        key: K,
        is_same: impl Fn(&K, &K) -> bool,
        make: impl FnOnce(&K) -> V,
    ) -> Arc<V> {
        let mut variants = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, known)) = variants.iter().find(|(known, _)| is_same(known, &key)) {
            return Arc::clone(known);
        }
        let made = Arc::new(make(&key));
        variants.push((key, Arc::clone(&made)));
        made
    }

    fn all(&self) -> Vec<Arc<V>> {
        let variants = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        variants.iter().map(|(_, it)| Arc::clone(it)).collect()
    }
}
