//! What a rule may ask about anything outside its request.

use std::sync::Arc;

use super::{Answer, ExternalCall, Selector};
use crate::cache::object_memo::ObjectMemo;
use crate::value::{Str, Value};

/// By the text of a query: its result on one list, and the steps that it took. `None` if it failed.
pub type QueryResults = ObjectMemo<Str, Option<(Value, usize)>>;

/// A kind, named as an object or as a URL does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KindRef<'a> {
    Kind { api_version: &'a str, kind: &'a str },
    Plural { api_version: &'a str, plural: &'a str },
}

impl KindRef<'static> {
    pub const NAMESPACE: Self = Self::Kind { api_version: "v1", kind: "Namespace" };
    pub const CONFIG_MAP: Self = Self::Kind { api_version: "v1", kind: "ConfigMap" };
}

pub trait Lookups: Sync {
    /// `namespace` is empty for a cluster-scoped object.
    fn object(&self, kind: KindRef<'_>, namespace: &str, name: &str) -> Answer;

    /// A list value, sorted by namespace and name. An empty `namespace` means all of them.
    fn list(&self, kind: KindRef<'_>, namespace: &str, selector: &Selector) -> Answer;

    /// A `GlobalContextEntry`'s data, or one of its projections.
    fn global_context(&self, entry: &str, projection: Option<&str>) -> Answer;

    /// Where to keep what queries make of a list, if other requests are given that very list too.
    fn query_results(&self, _list: &Value) -> Option<Arc<QueryResults>> {
        None
    }

    /// Tells an entry that does not exist from one that has no data. Both are `Answer::Missing`.
    fn lacks_global_entry(&self, _entry: &str) -> bool {
        false
    }

    /// The object as a running cluster holds it. Its `status` and its creation time are unknown
    /// unless a snapshot gives them.
    fn as_stored(&self, object: &Value) -> Value {
        object.clone()
    }

    fn external(&self, call: ExternalCall<'_>) -> Answer;

    /// What a test suite gives in place of a call: a `statusCode` and a `body` for a path on the
    /// API server, and for an image its metadata as the policy reads it.
    fn mocked(&self, _call: ExternalCall<'_>) -> Option<Value> {
        None
    }
}

/// Lookups for which every answer is unknown.
pub struct NoCluster;

impl Lookups for NoCluster {
    fn object(&self, _: KindRef<'_>, _: &str, name: &str) -> Answer {
        Answer::Unknown(format!("looking up `{name}` needs a cluster").into())
    }

    fn list(&self, _: KindRef<'_>, _: &str, _: &Selector) -> Answer {
        Answer::Unknown("listing objects needs a cluster".into())
    }

    fn global_context(&self, entry: &str, _: Option<&str>) -> Answer {
        Answer::Unknown(format!("global context entry `{entry}` needs a cluster").into())
    }

    fn external(&self, call: ExternalCall<'_>) -> Answer {
        call.offline()
    }
}
