//! The result of a lookup.

use crate::value::{Str, Undecided, Value};

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Found(Value),
    /// What was looked up certainly does not exist.
    Missing,
    /// Only a live cluster or service could tell; the text says why.
    Unknown(Str),
    /// The answer can be fetched, after which the request is evaluated again.
    Pending,
}

impl Answer {
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Found(ours), Self::Found(theirs)) => ours.is_identical(theirs),
            _ => self == other,
        }
    }

    pub fn decided(self) -> Result<Option<Value>, Undecided> {
        match self {
            Self::Found(value) => Ok(Some(value)),
            Self::Missing => Ok(None),
            Self::Unknown(reason) => Err(Undecided::Unknown(reason)),
            Self::Pending => Err(Undecided::Pending),
        }
    }
}
