//! What Kubernetes does, apart from any policy engine.

mod object;
pub use object::{Gvk, Object, ObjectKey, split_api_version};

mod request;
pub use request::{Operation, Request, Requester};

mod selector;
pub use selector::{Operator as SelectorOperator, Selector};

mod lookup;
pub use lookup::{KindRef, Lookups, NoCluster, QueryResults};

mod answer;
pub use answer::Answer;

mod external;
pub use external::{ExternalCall, HttpCall, Pull, Refresh, has_in_cluster_host};

mod image_data;
pub use image_data::{Reader, image_data};

mod secret_values;
pub use secret_values::{KYVERNO_NAMESPACE, logins, secret_text};

mod signature;
pub use signature::{Identity, Layout, SignatureCheck, Signer, Trust, Verdict};

mod coverage;
pub use coverage::Coverage;

mod quantity;
pub use quantity::Quantity;

mod image;
pub use image::ImageReference;

mod kinds;
pub use kinds::{Kinds, Scope, pod_template_keys, stable_kinds};

mod version;
pub use version::KubernetesVersion;

mod well_known;
pub use well_known::{HELM_HOOK, MAX_ANNOTATION_BYTES, STANDING_NAMESPACES};

pub mod remedy;

pub mod pod_security;

pub mod patch;

pub mod defaults;

mod unknown;
