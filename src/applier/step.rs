//! What an applier does with one object.

use super::input::SyncInput;
use super::partial::Completeness;
use crate::kube::ObjectKey;
use crate::value::Value;

#[derive(Clone)]
pub struct Step<'a> {
    pub input: &'a SyncInput,
    pub key: ObjectKey,
    /// The live object. Null if the step creates it.
    pub old: Value,
    /// The object in the request, with its defaults. Null for a deletion.
    pub new: Value,
    /// The object as it would be created from the manifest alone, where `new` is merged with a
    /// live object that was only simulated.
    pub unmerged: Option<Value>,
    /// `new` has not been merged with `old` yet, because a step that sends nothing seldom needs that.
    /// [`super::Applier::merged`] does the merge.
    pub(super) is_merge_deferred: bool,
    /// If false, no request is sent, but the object is still checked against the policies.
    pub is_sent: bool,
    /// The manifest differs from the base revision's.
    pub is_changed: bool,
    pub completeness: Completeness,
}

impl Step<'_> {
    pub fn is_deletion(&self) -> bool {
        self.new.is_null()
    }

    pub fn is_update(&self) -> bool {
        !self.old.is_null() && !self.new.is_null()
    }
}
