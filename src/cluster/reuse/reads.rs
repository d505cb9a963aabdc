//! Records what one admission reads from the cluster, and tells whether another cluster would
//! answer the same.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use crate::admission::{ApiServerState, Presence, Quota};
use crate::cache::object_memo::ObjectMemo;
use crate::cluster::api_server::ClusterApiServer;
use crate::cluster::lookups::{ClusterLookups, Reader};
use crate::engine::RuleResult;
use crate::kube::{
    Answer, ExternalCall, KindRef, KubernetesVersion, Lookups, ObjectKey, QueryResults, Selector,
};
use crate::validation::Schemas;
use crate::value::{ByContent, Str, Value};

/// A question as it is asked outside any request. The answer during a request only hides that
/// request's own object, so it is the same whenever this one is. Thousands of requests can then
/// share one read, even of a long list.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Query {
    Object { reader: Reader, kind: KindName, namespace: Str, name: Str },
    List { reader: Reader, kind: KindName, namespace: Str, selector: Selector },
    GlobalContext { reader: Reader, entry: Str, projection: Option<Str> },
    Presence(ObjectKey),
    Quotas { namespace: Str },
}

/// An owned [`KindRef`].
#[derive(Clone, PartialEq, Eq, Hash)]
enum KindName {
    Kind { api_version: Str, kind: Str },
    Plural { api_version: Str, plural: Str },
}

enum Response {
    Lookup(Answer),
    Presence(Presence),
    Quotas(Vec<StoredQuota>),
}

#[derive(PartialEq)]
struct StoredQuota {
    object: ByContent,
    is_new: bool,
    may_be_freed: bool,
}

pub(super) struct Read {
    query: Query,
    response: Response,
}

/// One state of a cluster that has no snapshot. It must not change while this is in use.
pub(super) struct ClusterState<'a> {
    api_server: ClusterApiServer<'a>,
    reads: ObjectMemo<Query, Arc<Read>>,
    /// By the address of another state's read, which is held so that the address stays its own.
    comparisons: ObjectMemo<usize, (bool, Arc<Read>)>,
}

impl<'a> ClusterState<'a> {
    pub fn new(api_server: ClusterApiServer<'a>) -> Self {
        Self { api_server, reads: ObjectMemo::default(), comparisons: ObjectMemo::default() }
    }

    pub fn agrees_with(&self, read: &Arc<Read>) -> bool {
        let compare = |_: &usize| {
            let is_same = match (&self.read(read.query.clone()).response, &read.response) {
                (Response::Lookup(ours), Response::Lookup(theirs)) => ours.is_identical(theirs),
                (Response::Presence(ours), Response::Presence(theirs)) => ours == theirs,
                (Response::Quotas(ours), Response::Quotas(theirs)) => ours == theirs,
                _ => false,
            };
            (is_same, Arc::clone(read))
        };
        self.comparisons.project(Arc::as_ptr(read).addr(), compare, |(is_same, _)| *is_same)
    }

    fn read(&self, query: Query) -> Arc<Read> {
        self.reads.get_or_make(query, |query| {
            Arc::new(Read { query: query.clone(), response: self.answer(query) })
        })
    }

    fn answer(&self, query: &Query) -> Response {
        let ClusterApiServer { cluster, context } = self.api_server;
        let lookups = |reader| ClusterLookups::new(cluster, context.options(), reader, None);
        match query {
            Query::Object { reader, kind, namespace, name } => {
                Response::Lookup(lookups(*reader).object(kind.as_ref(), namespace, name))
            }
            Query::List { reader, kind, namespace, selector } => {
                Response::Lookup(lookups(*reader).list(kind.as_ref(), namespace, selector))
            }
            Query::GlobalContext { reader, entry, projection } => {
                Response::Lookup(lookups(*reader).global_context(entry, projection.as_deref()))
            }
            Query::Presence(key) => Response::Presence(self.api_server.presence(key)),
            Query::Quotas { namespace } => {
                let stored = |Quota { object, is_new, may_be_freed }: Quota<'_>| StoredQuota {
                    object: ByContent(object.clone()),
                    is_new,
                    may_be_freed,
                };
                Response::Quotas(
                    self.api_server.quotas(namespace).into_iter().map(stored).collect(),
                )
            }
        }
    }
}

impl Read {
    pub fn has_found_quota(&self) -> bool {
        matches!(&self.response, Response::Quotas(quotas) if !quotas.is_empty())
    }
}

impl KindName {
    fn of(kind: KindRef<'_>) -> Self {
        match kind {
            KindRef::Kind { api_version, kind } => {
                Self::Kind { api_version: api_version.into(), kind: kind.into() }
            }
            KindRef::Plural { api_version, plural } => {
                Self::Plural { api_version: api_version.into(), plural: plural.into() }
            }
        }
    }

    fn as_ref(&self) -> KindRef<'_> {
        match self {
            Self::Kind { api_version, kind } => KindRef::Kind { api_version, kind },
            Self::Plural { api_version, plural } => KindRef::Plural { api_version, plural },
        }
    }
}

/// Past this many reads, checking them would cost about as much as evaluating again.
const MAX_READS: usize = 256;

pub struct Recorder<'a> {
    state: &'a ClusterState<'a>,
    recording: Mutex<Recording>,
    is_unusable: AtomicBool,
}

#[derive(Default)]
pub(super) struct Recording {
    pub reads: Vec<Arc<Read>>,
    pub matched_exceptions: Vec<ObjectKey>,
}

impl<'a> Recorder<'a> {
    pub(super) fn new(state: &'a ClusterState<'a>) -> Self {
        Self { state, recording: Mutex::default(), is_unusable: AtomicBool::new(false) }
    }

    /// `None` if the result must not be reused.
    pub(super) fn finish(self) -> Option<Recording> {
        self.recording.into_inner().ok().filter(|_| !self.is_unusable.into_inner())
    }

    pub fn lookups<'r>(&'r self, lookups: ClusterLookups<'r>) -> impl Lookups + use<'r, 'a> {
        RecordedLookups { recorder: self, lookups }
    }

    pub fn add_exceptions(&self, results: &[RuleResult]) {
        for exception in results.iter().flat_map(|it| &it.outcome.exceptions) {
            let mut recording = self.recording.lock().unwrap_or_else(PoisonError::into_inner);
            recording.matched_exceptions.push(exception.key.clone());
        }
    }

    fn add(&self, query: Query) {
        if self.is_unusable.load(Ordering::Relaxed) {
            return;
        }
        let read = self.state.read(query);
        let reads = &mut self.recording.lock().unwrap_or_else(PoisonError::into_inner).reads;
        if reads.len() == MAX_READS {
            self.is_unusable.store(true, Ordering::Relaxed);
        } else if !reads.iter().any(|known| Arc::ptr_eq(known, &read)) {
            reads.push(read);
        }
    }

    /// A pending answer is another one in the next round.
    fn unless_pending(&self, answer: Answer) -> Answer {
        self.is_unusable.fetch_or(matches!(answer, Answer::Pending), Ordering::Relaxed);
        answer
    }
}

struct RecordedLookups<'r, 'a> {
    recorder: &'r Recorder<'a>,
    lookups: ClusterLookups<'r>,
}

/// Without a snapshot, the answers that are not recorded follow from the [`super::Environment`].
impl Lookups for RecordedLookups<'_, '_> {
    fn object(&self, wanted: KindRef<'_>, namespace: &str, name: &str) -> Answer {
        let (reader, kind) = (self.lookups.reader(), KindName::of(wanted));
        self.recorder.add(Query::Object {
            reader,
            kind,
            namespace: namespace.into(),
            name: name.into(),
        });
        self.lookups.object(wanted, namespace, name)
    }

    fn list(&self, wanted: KindRef<'_>, namespace: &str, selector: &Selector) -> Answer {
        let (reader, kind) = (self.lookups.reader(), KindName::of(wanted));
        let query =
            Query::List { reader, kind, namespace: namespace.into(), selector: selector.clone() };
        self.recorder.add(query);
        self.lookups.list(wanted, namespace, selector)
    }

    fn global_context(&self, entry: &str, projection: Option<&str>) -> Answer {
        self.recorder.add(Query::GlobalContext {
            reader: self.lookups.reader(),
            entry: entry.into(),
            projection: projection.map(Str::from),
        });
        self.recorder.unless_pending(self.lookups.global_context(entry, projection))
    }

    fn query_results(&self, list: &Value) -> Option<Arc<QueryResults>> {
        self.lookups.query_results(list)
    }

    fn lacks_global_entry(&self, entry: &str) -> bool {
        self.lookups.lacks_global_entry(entry)
    }

    fn as_stored(&self, object: &Value) -> Value {
        self.lookups.as_stored(object)
    }

    fn external(&self, call: ExternalCall<'_>) -> Answer {
        self.recorder.unless_pending(self.lookups.external(call))
    }
}

/// Without a snapshot, the answers that are not recorded follow from the [`super::Environment`].
impl ApiServerState for Recorder<'_> {
    fn version(&self) -> Option<KubernetesVersion> {
        self.state.api_server.version()
    }

    fn schemas(&self) -> &Schemas {
        self.state.api_server.schemas()
    }

    fn presence(&self, key: &ObjectKey) -> Presence {
        self.add(Query::Presence(key.clone()));
        self.state.api_server.presence(key)
    }

    fn lacks_kind(&self, group: &str, kind: &str) -> bool {
        self.state.api_server.lacks_kind(group, kind)
    }

    fn quotas(&self, namespace: &str) -> Vec<Quota<'_>> {
        self.add(Query::Quotas { namespace: namespace.into() });
        self.state.api_server.quotas(namespace)
    }

    fn may_hide_limit_ranges(&self) -> bool {
        self.state.api_server.may_hide_limit_ranges()
    }
}
