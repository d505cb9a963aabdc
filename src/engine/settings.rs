//! The settings of a Kyverno installation that change how a rule is evaluated.

use std::borrow::Cow;
use std::sync::LazyLock;

use crate::expr::{Error, Result};
use crate::kube::{ImageReference, KYVERNO_NAMESPACE};
use crate::policy::KyvernoVersion;
use crate::policy::cel::Conditions;
use crate::value::Str;

pub struct EngineSettings {
    pub version: KyvernoVersion,
    /// Where Kyverno runs, and looks for a pull Secret that is named without a namespace.
    pub namespace: Str,
    pub default_registry: DefaultRegistry,
    /// The conditions on the webhooks of the `kyverno.io` policies that have none of their own.
    pub match_conditions: Option<Conditions>,
}

/// What Kyverno does with an image that names no registry.
#[derive(PartialEq)]
pub struct DefaultRegistry {
    /// A host, which a path may follow.
    pub prefix: Str,
    /// If false, the image's registry stays empty.
    pub is_added: bool,
}

impl EngineSettings {
    pub fn defaults() -> &'static Self {
        static DEFAULTS: LazyLock<EngineSettings> = LazyLock::new(|| EngineSettings {
            version: KyvernoVersion::default(),
            namespace: KYVERNO_NAMESPACE.into(),
            default_registry: DefaultRegistry::default(),
            match_conditions: None,
        });
        &DEFAULTS
    }
}

impl Default for DefaultRegistry {
    fn default() -> Self {
        Self { prefix: "docker.io".into(), is_added: true }
    }
}

impl DefaultRegistry {
    /// Parses an image, gives it the default registry and tag, and hands it to `read`.
    pub(super) fn complete<T>(
        &self,
        text: &str,
        read: impl FnOnce(ImageReference<'_>) -> T,
    ) -> Result<T> {
        let has_registry = !ImageReference::parse(text).map_err(Error::failed)?.registry.is_empty();
        let full = match has_registry {
            true => Cow::Borrowed(text),
            false => Cow::Owned(format!("{}/{text}", self.prefix)),
        };
        let image = ImageReference::parse(&full).map_err(Error::failed)?.normalized();
        let registry = if has_registry || self.is_added { image.registry } else { "" };
        Ok(read(ImageReference { registry, ..image }))
    }
}
