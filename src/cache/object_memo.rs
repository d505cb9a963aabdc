//! A memo for many small results, such as one for each object of a cluster.

use std::hash::Hash;

use dashmap::DashMap;

pub type ConcurrentMap<K, V> = DashMap<K, V, foldhash::fast::RandomState>;

/// Unlike a [`super::memo::Memo`], it has no lock that all threads share.
pub struct ObjectMemo<K, V>(ConcurrentMap<K, V>);

impl<K: Hash + Eq, V> Default for ObjectMemo<K, V> {
    fn default() -> Self {
        Self(DashMap::default())
    }
}

impl<K: Hash + Eq, V> ObjectMemo<K, V> {
    /// Two threads may both compute a result. Both then get the one that was finished first.
    pub fn get_or_make(&self, key: K, make: impl FnOnce(&K) -> V) -> V
    where
        V: Clone,
    {
        self.project(key, make, V::clone)
    }

    /// Like [`Self::get_or_make`], for a part of the result. `part` must not use this memo.
    pub fn project<T>(&self, key: K, make: impl FnOnce(&K) -> V, part: impl FnOnce(&V) -> T) -> T {
        if let Some(known) = self.0.get(&key) {
            return part(&known);
        }
        let made = make(&key);
        part(&self.0.entry(key).or_insert(made))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}
