//! Parses Kubernetes objects, and traces their fields back to the lines that set them.

pub mod documents;
mod identity_errors;
mod missing_separator;
pub mod problems;
pub mod repeated_keys;
mod templated;
pub mod traced;

use crate::repo::Location;
use crate::value::{FieldPath, Value};
use traced::FieldLocation;
use traced::Origin;
use traced::TracedValue;

#[derive(Clone)]
pub struct Manifest {
    /// SOPS fields and unresolved variables are unknown values.
    pub object: Value,
    /// An index into its cluster's entry points.
    pub entry_point: usize,
    pub pruning: PruneSettings,
    origin: Origin,
}

/// Whether the controller deletes an object that leaves git.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct PruneSettings {
    pub when_removed: bool,
    /// Whether it is deleted with its owner: the Kustomization, HelmRelease or Application that
    /// deploys it.
    pub with_owner: bool,
    /// False for an object that is never pruned, however its entry point is set up.
    pub is_tracked: bool,
}

impl From<TracedValue> for Manifest {
    fn from(TracedValue { value, origin }: TracedValue) -> Self {
        let pruning = PruneSettings { when_removed: true, with_owner: true, is_tracked: true };
        Self { object: value, entry_point: 0, pruning, origin }
    }
}

/// The lines at which the objects are written do not count.
impl PartialEq for Manifest {
    fn eq(&self, other: &Self) -> bool {
        let Self { object, entry_point, pruning, origin: _ } = self;
        (*entry_point, *pruning) == (other.entry_point, other.pruning)
            && object.is_identical(&other.object)
    }
}

impl Manifest {
    pub fn in_entry_point(object: TracedValue, entry_point: usize, pruning: PruneSettings) -> Self {
        Self { entry_point, pruning, ..object.into() }
    }

    /// Where the object itself is written.
    pub fn location(&self) -> Location {
        self.locate(&FieldPath::new()).primary
    }

    /// Where a field is set, or would have to be added. The list items in `field` must have their
    /// merge keys. For a chart's object this may run `helm` again, so ask only about fields that
    /// are reported.
    pub fn locate(&self, field: &FieldPath) -> FieldLocation {
        (self.origin)(field)
    }

    pub fn traced(&self) -> TracedValue {
        TracedValue { value: self.object.clone(), origin: self.origin.clone() }
    }
}
