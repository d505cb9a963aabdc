//! Answers a rule's lookups from the store, and says `unknown` where git cannot know.

use std::sync::Arc;

use super::options::{Rendering, SyncOptions};
use super::projection;
use super::state::Cluster;
use crate::admission::AdmissionMode;
use crate::admission::server_fields::storage_key;
use crate::applier::LiveState;
use crate::engine;
use crate::expr::{self, Error};
use crate::kube::{
    Answer, Coverage, ExternalCall, KindRef, Lookups, Object, ObjectKey, QueryResults, Request,
    Scope, Selector, split_api_version,
};
use crate::policy::global_context::{GlobalEntry, GlobalSource};
use crate::value::{Map, Str, Undecided, Value};

/// Kinds that controllers make, so that a repository never holds all of them.
const RUNTIME_KINDS: [(&str, &str); 13] = [
    ("", "Node"),
    ("", "Pod"),
    ("", "Endpoints"),
    ("", "Event"),
    ("", "PersistentVolume"),
    ("apps", "ReplicaSet"),
    ("apps", "ControllerRevision"),
    ("coordination.k8s.io", "Lease"),
    ("discovery.k8s.io", "EndpointSlice"),
    ("events.k8s.io", "Event"),
    ("storage.k8s.io", "CSINode"),
    ("storage.k8s.io", "VolumeAttachment"),
    ("wgpolicyk8s.io", "PolicyReport"),
];

/// What a cluster puts into every namespace.
const IN_EVERY_NAMESPACE: [(&str, &str); 2] =
    [("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt")];

#[derive(Clone, Copy)]
pub struct ClusterLookups<'a> {
    cluster: &'a Cluster,
    options: &'a SyncOptions<'a>,
    reader: Reader,
    /// The request being admitted. The store already has its object, but a lookup sees the old one.
    during: Option<&'a Request>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reader {
    Policy,
    /// An admission plugin works with the objects that are known, even if some may be missing.
    Plugin,
}

impl<'a> ClusterLookups<'a> {
    pub fn new(
        cluster: &'a Cluster,
        options: &'a SyncOptions<'a>,
        reader: Reader,
        during: Option<&'a Request>,
    ) -> Self {
        Self { cluster, options, reader, during }
    }

    pub fn reader(&self) -> Reader {
        self.reader
    }

    /// The group and the kind, if the cluster is known to have it.
    fn resolve(&self, kind: KindRef<'_>) -> Option<(Str, Str)> {
        let (store, kinds) = (self.cluster.store(), self.cluster.kinds());
        match kind {
            KindRef::Kind { api_version: "", kind } => {
                Some((kinds.groups_of(kind).into_iter().next()?, kind.into()))
            }
            KindRef::Kind { api_version, kind } => {
                let group = split_api_version(api_version).0;
                let exists = store.has_held(group, kind) || kinds.scope(group, kind).is_some();
                exists.then(|| (group.into(), kind.into()))
            }
            KindRef::Plural { api_version, plural } => {
                let group = split_api_version(api_version).0;
                let kind = store.kind_of(group, plural).or_else(|| kinds.kind_of(group, plural));
                Some((group.into(), kind?))
            }
        }
    }

    fn answer_for_unknown_kind(&self, kind: KindRef<'_>) -> Answer {
        let (KindRef::Kind { kind: name, .. } | KindRef::Plural { plural: name, .. }) = kind;
        let (KindRef::Kind { api_version, .. } | KindRef::Plural { api_version, .. }) = kind;
        self.unknown_if_uncovered(split_api_version(api_version).0, name).unwrap_or_else(|| {
            self.missing_unless(Some(format!("the repository does not define `{name}`")))
        })
    }

    /// The answer about a kind that the snapshot leaves out.
    fn unknown_if_uncovered(&self, group: &str, kind: &str) -> Option<Answer> {
        (self.cluster.has_snapshot() && !self.cluster.snapshot_covers(group, kind)).then(|| {
            Answer::Unknown(
                format!("the snapshot does not cover `{}`", Coverage::name(group, kind)).into(),
            )
        })
    }

    /// Answers `Unknown` if there is a reason why the cluster may hold what the repository does not.
    fn missing_unless(&self, reason: Option<String>) -> Answer {
        match reason.filter(|_| !self.cluster.has_snapshot()) {
            Some(reason) => Answer::Unknown(format!("{reason}; `--snapshot` would tell").into()),
            None => Answer::Missing,
        }
    }

    /// Why the store may not have all objects of this kind in this namespace.
    fn why_incomplete(&self, group: &str, kind: &str, namespace: &str) -> Option<String> {
        if self.cluster.has_snapshot() {
            None
        } else if self.options.mode == AdmissionMode::AsWritten
            || RUNTIME_KINDS.contains(&(group, kind))
        {
            Some(format!("only a live cluster knows its {kind} objects"))
        } else {
            let is_held = namespace.is_empty() || self.cluster.store().has_namespace(namespace);
            (!is_held).then(|| format!("the repository does not hold Namespace `{namespace}`"))
        }
    }

    /// Why an object that the store lacks may be deployed all the same.
    fn why_unrendered(&self, kind: &str) -> Option<String> {
        let is_open = self.options.rendering == Rendering::Partial
            && self.reader == Reader::Policy
            && !self.cluster.has_snapshot();
        is_open.then(|| format!("the {kind} may be in a part that was not rendered"))
    }

    fn is_cluster_scoped(&self, group: &str, kind: &str) -> bool {
        self.cluster.kinds().scope(group, kind) == Some(Scope::Cluster)
    }

    fn request_for(&self, group: &str, kind: &str) -> Option<&Request> {
        self.during.filter(|request| request.gvk.kind == kind && request.gvk.group == group)
    }

    fn global_data(&self, entry: &GlobalEntry) -> expr::Result<Option<Value>> {
        let outside_request = ClusterLookups { during: None, ..*self };
        match &entry.source {
            Some(GlobalSource::Objects { api_version, plural, namespace }) => {
                let kind = KindRef::Plural { api_version, plural };
                let list = outside_request.list(kind, namespace, &Selector::default()).decided()?;
                Ok(list.map(|list| Value::list(list.items().iter().map(|it| self.as_stored(it)))))
            }
            Some(GlobalSource::Call(call)) => {
                engine::call(call, &Value::from(Map::new()), &outside_request, None).map(Some)
            }
            None => Ok(None),
        }
    }
}

impl Lookups for ClusterLookups<'_> {
    fn object(&self, wanted: KindRef<'_>, namespace: &str, name: &str) -> Answer {
        let Some((group, kind)) = self.resolve(wanted) else {
            return self.answer_for_unknown_kind(wanted);
        };
        let namespace = if self.is_cluster_scoped(&group, &kind) { "" } else { namespace };
        let key = ObjectKey { group, kind, namespace: namespace.into(), name: name.into() };
        let request = self.request_for(&key.group, &key.kind);
        if let Some(request) = request.filter(|request| storage_key(request.subject()) == key) {
            let old = Some(request.old_object.clone()).filter(|old| !old.is_null());
            return old.map_or(Answer::Missing, Answer::Found);
        }
        if let Some(object) = self.cluster.store().get(&key) {
            return Answer::Found(object.clone());
        }
        if let Some(unknown) = self.unknown_if_uncovered(&key.group, &key.kind) {
            return unknown;
        }
        // Secrets are mostly made by operators, and cluster-scoped objects by an installation.
        let comes_from_elsewhere = namespace.is_empty()
            || key.kind == "Secret"
            || IN_EVERY_NAMESPACE.contains(&(&key.kind, name));
        self.missing_unless(match comes_from_elsewhere {
            true => Some(format!("the repository does not hold {key}")),
            false => self
                .why_incomplete(&key.group, &key.kind, namespace)
                .or_else(|| self.why_unrendered(&key.kind)),
        })
    }

    fn list(&self, wanted: KindRef<'_>, namespace: &str, selector: &Selector) -> Answer {
        let Some((group, kind)) = self.resolve(wanted) else {
            return self.answer_for_unknown_kind(wanted);
        };
        let namespace = if self.is_cluster_scoped(&group, &kind) { "" } else { namespace };
        if let Some(unknown) =
            self.unknown_if_uncovered(&group, &kind).filter(|_| self.reader == Reader::Policy)
        {
            return unknown;
        }
        if self.reader == Reader::Policy
            && let reason @ Some(_) = self.why_incomplete(&group, &kind, namespace)
        {
            return self.missing_unless(reason);
        }
        let mut answer = self.cluster.store().list(&group, &kind, namespace, selector);
        if let (Some(request), Answer::Found(items)) =
            (self.request_for(&group, &kind), &mut answer)
            && (namespace.is_empty() || namespace == request.subject().namespace())
        {
            rewind(items, request, selector);
        }
        match &answer {
            Answer::Found(list) if list.items().is_empty() => self
                .why_unrendered(&kind)
                .map_or(answer, |reason| self.missing_unless(Some(reason))),
            _ => answer,
        }
    }

    fn global_context(&self, name: &str, projection: Option<&str>) -> Answer {
        let Some(entry) = self
            .cluster
            .registry()
            .policies()
            .global_entries
            .iter()
            .find(|entry| entry.name == name)
        else {
            let reason = format!("the repository does not hold GlobalContextEntry {name}");
            let unknown = self.unknown_if_uncovered("kyverno.io", "GlobalContextEntry");
            return unknown.unwrap_or_else(|| self.missing_unless(Some(reason)));
        };
        self.cluster.store().cached(name, projection, || {
            let projected = self.global_data(entry).and_then(|data| {
                let (Some(data), Some(projection)) = (&data, projection) else { return Ok(data) };
                let found = entry.projections.iter().find(|(own, _)| own == projection);
                found.map(|(_, it)| projection::evaluate(it, data, self)).transpose()
            });
            match projected {
                Ok(Some(data)) => Answer::Found(data),
                Err(Error::Undecided(Undecided::Unknown(reason))) => Answer::Unknown(reason),
                Err(Error::Undecided(Undecided::Pending)) => Answer::Pending,
                Ok(None) | Err(_) => Answer::Missing,
            }
        })
    }

    fn query_results(&self, list: &Value) -> Option<Arc<QueryResults>> {
        self.cluster.store().query_results(list)
    }

    fn lacks_global_entry(&self, name: &str) -> bool {
        self.cluster.registry().policies().global_entries.iter().all(|entry| entry.name != name)
    }

    fn as_stored(&self, object: &Value) -> Value {
        let mut stored = object.clone();
        if object.is_null() || self.cluster.snapshot_source(&object.key()).is_some() {
            return stored;
        }
        let has_status = object.get("spec").is_some() || object.is("", "Namespace");
        let fields: [&[&str]; 2] = [&["metadata", "creationTimestamp"], &["status"]];
        for keys in fields.into_iter().take(1 + usize::from(has_status)) {
            let written = object.at(keys);
            if written.is_null() || written.as_map().is_some_and(Map::is_empty) {
                let cure =
                    if self.cluster.has_snapshot() { "" } else { "; `--snapshot` would tell" };
                let reason = format!("only a live object has `{}`{cure}", keys.join("."));
                stored.set(keys, Value::unknown(reason, written.clone()));
            }
        }
        stored
    }

    fn external(&self, call: ExternalCall<'_>) -> Answer {
        (self.options.external)(call)
    }
}

/// Replaces the request's object in a sorted list by the object as it was before the request.
fn rewind(list: &mut Value, request: &Request, selector: &Selector) {
    let (key, old) = (storage_key(request.subject()), &request.old_object);
    let place = list
        .items()
        .binary_search_by(|item| (item.namespace(), item.name()).cmp(&(&key.namespace, &key.name)));
    let was_listed = !old.is_null() && selector.matches(old.labels()) != Ok(false);
    if place.is_err() && !was_listed {
        return;
    }
    let (Ok(at) | Err(at)) = place;
    if let Some(items) = list.as_list_mut() {
        items.splice(at..at + usize::from(place.is_ok()), was_listed.then(|| old.clone()));
    }
}
