//! Two shortcuts past the work that takes most of kustomize's time: starting, and loading its
//! schema of Kubernetes. Each is taken only where it is known to give the same output.

mod built_in_schema;
mod comparison;
mod output_text;
mod resource_list;
mod run;

pub(super) use run::run;
