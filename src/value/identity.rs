//! Two stricter kinds of equality than JSON's, for deciding whether a result can be reused.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::Value;

impl Value {
    /// Whether nothing can tell the two apart. Unlike `==`, this minds the order of keys, which
    /// decides the first fault of a rule, and tells `1` from `1.0`.
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self.is_same_node(other) => true,
            (Self::List(ours), Self::List(theirs)) => are_identical(ours, theirs),
            (Self::Map(ours), Self::Map(theirs)) => {
                let mut entries = ours.iter().zip(theirs.iter());
                ours.len() == theirs.len()
                    && entries
                        .all(|(ours, theirs)| ours.0 == theirs.0 && ours.1.is_identical(theirs.1))
            }
            (Self::Unknown(ours), Self::Unknown(theirs)) => {
                ours.reason == theirs.reason && ours.placeholder.is_identical(&theirs.placeholder)
            }
            (Self::Float(ours), Self::Float(theirs)) => ours.to_bits() == theirs.to_bits(),
            (Self::Float(_), _) | (_, Self::Float(_)) => false,
            _ => self == other,
        }
    }
}

pub fn are_identical(ours: &[Value], theirs: &[Value]) -> bool {
    ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(ours, it)| ours.is_identical(it))
}

/// A key that compares by [`Value::is_identical`]. Hashing it reads the whole value.
#[derive(Clone)]
pub struct ByContent(pub Value);

impl PartialEq for ByContent {
    fn eq(&self, other: &Self) -> bool {
        self.0.is_identical(&other.0)
    }
}

impl Eq for ByContent {}

impl Hash for ByContent {
    fn hash<H: Hasher>(&self, state: &mut H) {
        hash_content(&self.0, state);
    }
}

/// Keys are left out, since objects that differ nearly always differ in a value.
fn hash_content(value: &Value, state: &mut impl Hasher) {
    match value {
        Value::Null | Value::Float(_) | Value::Unknown(_) => {}
        Value::Bool(flag) => flag.hash(state),
        Value::Int(number) => number.hash(state),
        Value::String(text) => text.hash(state),
        Value::List(items) => items.iter().for_each(|item| hash_content(item, state)),
        Value::Map(map) => map.values().for_each(|child| hash_content(child, state)),
    }
}

/// A key that compares lists and maps by their address. It holds the value, so that nothing else
/// can get that address.
#[derive(Clone)]
pub struct ByAddress(pub Value);

impl PartialEq for ByAddress {
    fn eq(&self, other: &Self) -> bool {
        match &self.0 {
            Value::List(_) | Value::Map(_) => self.0.is_same_node(&other.0),
            scalar => scalar.is_identical(&other.0),
        }
    }
}

impl Eq for ByAddress {}

impl Hash for ByAddress {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            Value::List(items) => Arc::as_ptr(items).hash(state),
            Value::Map(map) => Arc::as_ptr(map).hash(state),
            scalar => hash_content(scalar, state),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::value::{Value, yaml};

    #[test]
    fn equal_values_are_not_always_identical() {
        assert!(yaml("{a: [1, x], b: null}").is_identical(&yaml("{a: [1, x], b: null}")));
        for (one, other) in
            [(yaml("{a: 1, b: 2}"), yaml("{b: 2, a: 1}")), (Value::Int(1), Value::Float(1.0))]
        {
            assert_eq!(one, other);
            assert!(!one.is_identical(&other) && !other.is_identical(&one));
        }
    }
}
