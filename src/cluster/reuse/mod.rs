//! Lets the syncs of one scan share their work, between base and head and between clusters.
//!
//! A result is reused only if all that it was computed from is identical, so reuse never changes a
//! report. Whoever makes admission depend on something new must add it to an [`Environment`], or
//! read it through the lookups that a [`Recorder`] wraps.

mod admissions;
mod cache;
mod environment;
mod reads;

pub(super) use admissions::{AdmissionReuse, Creation};
pub(super) use cache::CacheForKinds;
pub use cache::SyncCache;
pub(super) use environment::Environment;
pub(super) use reads::Recorder;
