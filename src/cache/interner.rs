//! Makes identical values one node, so that later steps can compare them by address.

use super::object_memo::ObjectMemo;
use crate::value::{ByAddress, ByContent, Value};

#[derive(Default)]
pub struct Interner {
    /// Spares hashing a node that has been seen.
    by_address: ObjectMemo<ByAddress, Value>,
    by_content: ObjectMemo<ByContent, Value>,
}

impl Interner {
    pub fn intern(&self, value: &Value) -> Value {
        self.by_address.get_or_make(ByAddress(value.clone()), |_| {
            self.by_content.get_or_make(ByContent(value.clone()), |_| value.clone())
        })
    }
}
