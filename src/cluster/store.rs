//! The cluster's objects, indexed by kind, namespace, name, uid and label.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use super::generate_labels;
use crate::admission::server_fields::uid;
use crate::kube::{Answer, Kinds, Object, ObjectKey, QueryResults, Selector};
use crate::value::{ByAddress, Str, Value};

/// A query of a shorter list costs less than keeping its result.
const LONG_LIST: usize = 32;

#[derive(Default)]
pub struct Store {
    /// By group and kind.
    by_kind: BTreeMap<(Str, Str), KindStore>,
    /// The kind for each group and plural resource name.
    kinds: HashMap<(Str, Str), Str>,
    by_uid: HashMap<Str, ObjectKey>,
    /// By one of [`generate_labels::INDEXED`] and its value.
    by_label: HashMap<(&'static str, Str), BTreeSet<ObjectKey>>,
    /// Answers that were computed from the objects. Any write clears them.
    cached_answers: Cache<(Str, Option<Str>), Answer>,
    /// For each long list among the answers since the last write.
    query_results: Cache<ByAddress, Arc<QueryResults>>,
}

/// An object with its index entries, which can be computed in parallel before it is stored.
pub struct IndexedObject {
    object: Value,
    key: ObjectKey,
    uid: Str,
    labels: Vec<(&'static str, Str)>,
}

impl IndexedObject {
    pub fn key(&self) -> &ObjectKey {
        &self.key
    }
}

impl From<Value> for IndexedObject {
    fn from(object: Value) -> Self {
        let labels = indexed_labels(&object).collect();
        Self { key: object.key(), uid: uid(&object).into(), labels, object }
    }
}

#[derive(Default)]
struct KindStore {
    /// By namespace and name.
    objects: BTreeMap<(Str, Str), Value>,
    lists: Cache<(Str, Selector), Answer>,
    /// By namespace and label. `None` if some object's value for the label is unknown.
    by_label_value: Cache<(Str, Str), Option<Arc<ByLabelValue>>>,
}

type ByLabelValue = HashMap<Str, Vec<Value>>;

struct Cache<K, V>(RwLock<HashMap<K, V>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: std::hash::Hash + Eq, V: Clone> Cache<K, V> {
    fn get(&self, key: &K) -> Option<V> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(key).cloned()
    }

    fn get_or_make(&self, key: K, make: impl FnOnce() -> V) -> V {
        if let Some(answer) = self.get(&key) {
            return answer;
        }
        let answer = make();
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(key, answer.clone());
        answer
    }

    fn clear_cache(&mut self) {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

impl Store {
    pub fn get(&self, key: &ObjectKey) -> Option<&Value> {
        let kind_store = self.by_kind.get(&(key.group.clone(), key.kind.clone()))?;
        kind_store.objects.get(&(key.namespace.clone(), key.name.clone()))
    }

    pub fn with_uid(&self, uid: &str) -> Option<&Value> {
        self.get(self.by_uid.get(uid)?)
    }

    /// `label` is one of [`generate_labels::INDEXED`].
    pub fn labelled(&self, label: &'static str, value: &str) -> Vec<Value> {
        let keys = self.by_label.get(&(label, value.into())).into_iter().flatten();
        keys.filter_map(|key| self.get(key)).cloned().collect()
    }

    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.by_kind.values().flat_map(|kind_store| kind_store.objects.values())
    }

    pub fn of_kind(&self, group: &str, kind: &str) -> impl Iterator<Item = &Value> + use<'_> {
        let kind_store = self.by_kind.get(&(group.into(), kind.into()));
        kind_store.into_iter().flat_map(|kind_store| kind_store.objects.values())
    }

    pub fn within(&self, group: &str, kind: &str, namespace: &str) -> Vec<&Value> {
        let kind_store = self.by_kind.get(&(group.into(), kind.into()));
        kind_store.map(|it| it.within(namespace).collect()).unwrap_or_default()
    }

    pub fn in_namespace(&self, namespace: &str) -> Vec<Value> {
        self.by_kind.values().flat_map(|kind_store| kind_store.within(namespace)).cloned().collect()
    }

    pub fn kind_of(&self, group: &str, plural: &str) -> Option<Str> {
        self.kinds.get(&(group.into(), plural.into())).cloned()
    }

    pub fn has_namespace(&self, name: &str) -> bool {
        let (group, namespace) = Default::default();
        self.get(&ObjectKey { group, kind: "Namespace".into(), namespace, name: name.into() })
            .is_some()
    }

    /// Whether the store has, or has had, an object of this kind.
    pub fn has_held(&self, group: &str, kind: &str) -> bool {
        self.by_kind.contains_key(&(group.into(), kind.into()))
    }

    /// An empty `namespace` means all of them.
    pub fn list(&self, group: &str, kind: &str, namespace: &str, selector: &Selector) -> Answer {
        let Some(kind_store) = self.by_kind.get(&(group.into(), kind.into())) else {
            return Answer::Found(Vec::new().into());
        };
        let key = (namespace.into(), selector.clone());
        self.shared(kind_store.lists.get_or_make(key, || kind_store.select(namespace, selector)))
    }

    /// Computes an answer once, and keeps it until the next write.
    pub fn cached(&self, name: &str, part: Option<&str>, make: impl FnOnce() -> Answer) -> Answer {
        self.shared(self.cached_answers.get_or_make((name.into(), part.map(Str::from)), make))
    }

    /// `None` unless the list is a long one that [`Self::list`] or [`Self::cached`] has given.
    pub fn query_results(&self, list: &Value) -> Option<Arc<QueryResults>> {
        (list.items().len() >= LONG_LIST)
            .then(|| self.query_results.get(&ByAddress(list.clone())))?
    }

    fn shared(&self, answer: Answer) -> Answer {
        if let Answer::Found(list) = &answer
            && list.items().len() >= LONG_LIST
        {
            self.query_results.get_or_make(ByAddress(list.clone()), Arc::default);
        }
        answer
    }

    pub fn put(&mut self, object: impl Into<IndexedObject>, kinds: &Kinds) {
        let IndexedObject { object, key, uid, labels } = object.into();
        let kind_store =
            self.by_kind.entry((key.group.clone(), key.kind.clone())).or_insert_with(|| {
                let plural = kinds.plural(&key.group, &key.kind);
                self.kinds.insert((key.group.clone(), plural), key.kind.clone());
                KindStore::default()
            });
        kind_store.clear_cache();
        self.cached_answers.clear_cache();
        self.query_results.clear_cache();
        let position = (key.namespace.clone(), key.name.clone());
        if let Some(old) = kind_store.objects.insert(position, object) {
            self.unindex(&key, &old);
        }
        for label in labels {
            self.by_label.entry(label).or_default().insert(key.clone());
        }
        self.by_uid.insert(uid, key);
    }

    pub fn remove(&mut self, key: &ObjectKey) {
        let Some(kind_store) = self.by_kind.get_mut(&(key.group.clone(), key.kind.clone())) else {
            return;
        };
        kind_store.clear_cache();
        self.cached_answers.clear_cache();
        self.query_results.clear_cache();
        if let Some(old) = kind_store.objects.remove(&(key.namespace.clone(), key.name.clone())) {
            self.unindex(key, &old);
        }
    }

    fn unindex(&mut self, key: &ObjectKey, object: &Value) {
        self.by_uid.remove(uid(object));
        for label in indexed_labels(object) {
            self.by_label.entry(label).or_default().remove(key);
        }
    }
}

impl KindStore {
    fn clear_cache(&mut self) {
        self.lists.clear_cache();
        self.by_label_value.clear_cache();
    }

    /// Uses the label index, because a policy may list with a different selector for each request.
    fn select(&self, namespace: &str, selector: &Selector) -> Answer {
        let narrowest = selector
            .required_labels()
            .filter_map(|(label, value)| Some((self.grouped_by(namespace, label)?, value)))
            .min_by_key(|(by_label_value, value)| by_label_value.get(*value).map_or(0, Vec::len));
        match &narrowest {
            Some((by_label_value, value)) => {
                matching(by_label_value.get(*value).into_iter().flatten(), selector)
            }
            None => matching(self.within(namespace), selector),
        }
    }

    fn grouped_by(&self, namespace: &str, label: &Str) -> Option<Arc<ByLabelValue>> {
        self.by_label_value.get_or_make((namespace.into(), label.clone()), || {
            let mut by_label_value = ByLabelValue::default();
            for object in self.within(namespace) {
                if let Some(value) = object.labels().known().ok()?.get(label) {
                    let text = value.known().ok()?.as_str().unwrap_or_default();
                    by_label_value.entry(text.into()).or_default().push(object.clone());
                }
            }
            Some(by_label_value.into())
        })
    }

    fn within(&self, namespace: &str) -> impl Iterator<Item = &Value> {
        let rest = self.objects.range((Str::from(namespace), Str::default())..);
        rest.take_while(move |((own, _), _)| namespace.is_empty() || own == namespace)
            .map(|(_, object)| object)
    }
}

fn matching<'a>(objects: impl Iterator<Item = &'a Value>, selector: &Selector) -> Answer {
    let mut items = Vec::new();
    for object in objects {
        match selector.matches(object.labels()) {
            Ok(true) => items.push(object.clone()),
            Ok(false) => {}
            Err(undecided) => return Answer::Unknown(undecided.to_string().into()),
        }
    }
    Answer::Found(items.into())
}

fn indexed_labels(object: &Value) -> impl Iterator<Item = (&'static str, Str)> {
    let own = object.labels();
    generate_labels::INDEXED
        .into_iter()
        .filter_map(|label| Some((label, own.get(label)?.as_str()?.into())))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::yaml;

    fn service(name: &str, labels: &str) -> Value {
        let metadata = format!("{{name: {name}, namespace: shop, labels: {labels}}}");
        yaml(&format!("{{apiVersion: v1, kind: Service, metadata: {metadata}}}"))
    }

    fn names(store: &Store, query: &str) -> Option<String> {
        match store.list("", "Service", "", &Selector::parse(query).unwrap()) {
            Answer::Found(list) => Some(list.items().iter().map(Object::name).collect()),
            _ => None,
        }
    }

    #[test]
    fn selected_lists_follow_writes_and_unknown_labels() {
        let (mut store, kinds) = (Store::default(), Kinds::default());
        store.put(service("c", "{app: web, tier: front}"), &kinds);
        store.put(service("a", "{app: web}"), &kinds);
        store.put(service("b", "{app: db, tier: front}"), &kinds);
        for (query, expected) in [
            ("app=web", "ac"),
            ("app=web,tier=front", "c"),
            ("app=web,!tier", "a"),
            ("app in (web,db)", "abc"),
            ("app=mail", ""),
        ] {
            assert_eq!(names(&store, query).unwrap(), expected, "{query}");
        }

        store.put(service("b", "{app: web}"), &kinds);
        store.remove(&service("a", "{}").key());
        assert_eq!(names(&store, "app=web").unwrap(), "bc");

        let mut sealed = service("d", "{tier: back}");
        sealed.set(&["metadata", "labels", "app"], Value::unknown("?", Value::Null));
        store.put(sealed, &kinds);
        assert_eq!(names(&store, "app=web"), None);
        assert_eq!(names(&store, "app=web,tier=front").unwrap(), "c");
    }
}
