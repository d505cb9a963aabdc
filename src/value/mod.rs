//! The one value tree that manifests, policies and expression results share.
//!
//! Lists and maps are reference counted, so a clone is cheap, a change copies only the path to
//! it, and a node can be found again in its object by identity (see [`Place`]).

mod convert;
mod document;
mod identity;
mod map;
mod path;
mod reader;
mod scalar;
mod write;
pub mod written_order;
mod yaml;

use std::sync::Arc;

use crate::effort::{self, BYTES_PER_STEP, Exceeded};

pub use document::{Document, Span};
pub use identity::{ByAddress, ByContent, are_identical};
pub use path::{FieldPath, Place, Step};
pub use reader::{Mistake, Mistakes, Node, suggestion};
pub use write::to_yaml;
#[cfg(test)]
pub use yaml::yaml;
pub use yaml::{
    Form, Layout, LayoutEntry, ParseError, is_portable, parse_documents, parse_value,
    split_documents,
};

/// Text that is cheap to clone, and inline when short.
pub type Str = smol_str::SmolStr;

pub type Map = map::OrderedMap<Value>;

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    String(Str),
    List(Arc<Vec<Value>>),
    Map(Arc<Map>),
    /// Only the cluster will know: a SOPS field, an unresolved variable, a withheld Secret.
    Unknown(Arc<Unknown>),
}

#[derive(Debug, PartialEq)]
pub struct Unknown {
    pub reason: Str,
    /// What stands in the source, and is written out in the value's place.
    pub placeholder: Value,
}

/// Why an evaluation has no answer. It is never a pass, a failure or an error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undecided {
    #[error("{0}")]
    Unknown(Str),
    /// The answer can be fetched; evaluate again afterwards.
    #[error("waiting for a lookup")]
    Pending,
}

impl From<Exceeded> for Undecided {
    fn from(exceeded: Exceeded) -> Self {
        Self::Unknown(exceeded.to_string().into())
    }
}

static NULL: Value = Value::Null;

impl Value {
    pub fn unknown(reason: impl Into<Str>, placeholder: Value) -> Self {
        Self::Unknown(Arc::new(Unknown { reason: reason.into(), placeholder }))
    }

    pub fn map<K: Into<Str>>(entries: impl IntoIterator<Item = (K, Value)>) -> Self {
        entries.into_iter().map(|(key, value)| (key.into(), value)).collect::<Map>().into()
    }

    pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }

    /// A number as it comes out of JSON, where `1.0` and `1` are the same.
    pub fn number(number: f64) -> Self {
        let whole = number.fract() == 0.0 && number.abs() < i64::MAX as f64;
        if whole { Self::Int(number as i64) } else { Self::Float(number) }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// The value under these keys, or null.
    pub fn at(&self, keys: &[&str]) -> &Value {
        keys.iter().try_fold(self, |node, key| node.get(key)).unwrap_or(&NULL)
    }

    /// The string under these keys, or the empty string.
    pub fn text_at(&self, keys: &[&str]) -> &str {
        self.at(keys).as_str().unwrap_or_default()
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether this is a string, a number or a boolean.
    pub fn is_scalar(&self) -> bool {
        matches!(self, Self::Bool(_) | Self::Int(_) | Self::Float(_) | Self::String(_))
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_i64(&self) -> Option<i64> {
        if let Self::Int(number) = self { Some(*number) } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    /// A list's items; none for any other value.
    pub fn items(&self) -> &[Value] {
        self.as_list().unwrap_or_default()
    }

    /// A map's entries; none for any other value.
    pub fn entries(&self) -> impl Iterator<Item = (&Str, &Value)> {
        self.as_map().into_iter().flat_map(Map::iter)
    }

    pub fn as_list_mut(&mut self) -> Option<&mut Vec<Value>> {
        if let Self::List(items) = self { Some(Arc::make_mut(items)) } else { None }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if let Self::Map(map) = self { Some(Arc::make_mut(map)) } else { None }
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.get(key)?;
        self.as_map_mut()?.get_mut(key)
    }

    /// Sets the value under these keys, making maps on the way where there are none.
    pub fn set(&mut self, keys: &[&str], value: impl Into<Value>) {
        let Some((key, rest)) = keys.split_first() else {
            *self = value.into();
            return;
        };
        if self.as_map().is_none() {
            *self = Map::new().into();
        }
        if let Some(map) = self.as_map_mut() {
            map.get_or_insert_with(key, Value::default).set(rest, value);
        }
    }

    pub fn remove(&mut self, keys: &[&str]) -> Option<Value> {
        match keys {
            [] => None,
            [key] => self.as_map_mut()?.remove(key),
            [key, rest @ ..] => self.get_mut(key)?.remove(rest),
        }
    }

    /// This value, unless it is itself unknown.
    pub fn known(&self) -> Result<&Value, Undecided> {
        match self {
            Self::Unknown(unknown) => Err(Undecided::Unknown(unknown.reason.clone())),
            _ => Ok(self),
        }
    }

    /// This value, unless anything in it is unknown.
    pub fn fully_known(&self) -> Result<&Value, Undecided> {
        if let Self::List(_) | Self::Map(_) = self {
            effort::spend(1 + self.items().len() + self.as_map().map_or(0, Map::len))?;
        }
        self.items().iter().try_for_each(|item| item.fully_known().map(drop))?;
        self.entries().try_for_each(|(_, value)| value.fully_known().map(drop))?;
        self.known()
    }

    /// Spends the effort of visiting every node. Shared parts can make a value far larger than
    /// the effort that built it.
    pub fn pay_for(&self) -> Result<(), Exceeded> {
        let mut steps = 0;
        let mut visit = |key: &str, value: &Value| {
            steps += 1 + key.len() / BYTES_PER_STEP;
            match value {
                Self::String(text) => steps += text.len() / BYTES_PER_STEP,
                Self::List(_) | Self::Map(_) => value.pay_for()?,
                _ => {}
            }
            Ok(())
        };
        match self {
            Self::List(items) => {
                effort::deeper(1, || items.iter().try_for_each(|it| visit("", it)))
            }
            Self::Map(map) => effort::deeper(1, || map.iter().try_for_each(|(k, it)| visit(k, it))),
            scalar => visit("", scalar),
        }?;
        effort::spend(steps)
    }

    /// About how many bytes the value takes as JSON.
    pub fn size(&self) -> usize {
        let items = self.items().iter().map(Self::size);
        let entries = self.entries().map(|(key, value)| key.len() + value.size());
        4 + self.as_str().map_or(0, str::len) + items.chain(entries).sum::<usize>()
    }

    /// Whether any string or key in the value contains this text.
    pub fn mentions(&self, text: &str) -> bool {
        match self {
            Self::String(string) => string.contains(text),
            Self::List(items) => items.iter().any(|item| item.mentions(text)),
            Self::Map(map) => {
                map.iter().any(|(key, value)| key.contains(text) || value.mentions(text))
            }
            _ => false,
        }
    }

    /// A copy in which every string and key is rewritten.
    #[must_use]
    pub fn rewritten(&self, rewrite: &impl Fn(&str) -> String) -> Value {
        match self {
            Self::String(text) => rewrite(text).into(),
            Self::List(items) => Self::list(items.iter().map(|item| item.rewritten(rewrite))),
            Self::Map(map) => {
                Self::map(map.iter().map(|(key, value)| (rewrite(key), value.rewritten(rewrite))))
            }
            _ => self.clone(),
        }
    }

    /// Whether both are the very same list or map, not merely equal.
    pub fn is_same_node(&self, other: &Value) -> bool {
        match (self, other) {
            (Self::List(ours), Self::List(theirs)) => Arc::ptr_eq(ours, theirs),
            (Self::Map(ours), Self::Map(theirs)) => Arc::ptr_eq(ours, theirs),
            _ => false,
        }
    }

    /// The type as a message names it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Int(_) | Self::Float(_) => "a number",
            Self::String(_) => "a string",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
            Self::Unknown(_) => "an unknown value",
        }
    }
}

/// JSON's equality: numbers by value, and maps whatever their order.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Bool(ours), Self::Bool(theirs)) => ours == theirs,
            (Self::Int(ours), Self::Int(theirs)) => ours == theirs,
            (Self::Int(_) | Self::Float(_), _) => self.as_f64() == other.as_f64(),
            (Self::String(ours), Self::String(theirs)) => ours == theirs,
            (Self::List(ours), Self::List(theirs)) => Arc::ptr_eq(ours, theirs) || ours == theirs,
            (Self::Map(ours), Self::Map(theirs)) => Arc::ptr_eq(ours, theirs) || ours == theirs,
            (Self::Unknown(ours), Self::Unknown(theirs)) => ours == theirs,
            _ => false,
        }
    }
}
