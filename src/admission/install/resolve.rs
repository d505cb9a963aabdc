//! Works out Kyverno's settings for one cluster.
//!
//! Each setting comes from the first source that has it: the user's overrides, Kyverno's ConfigMap
//! or its controller's flags, the values of its Helm release, and last the chart's defaults.

use rayon::prelude::*;

use super::config_map::ConfigData;
use super::filters::{NamePatterns, RequesterFilter, ResourceFilter};
use super::flags::ControllerFlags;
use super::recognizer::{FLUX_HELM, FLUX_SOURCE, InstallRecognizer, controller_container};
use super::release::KyvernoRelease;
use super::roles::ControllerRoles;
use super::settings::{
    DEFAULT_EXCLUDED_GROUPS, DEFAULT_FILTERS, ExceptionScopes, InstallOverrides,
};
use super::webhook::WebhookSelectors;
use crate::engine::EngineSettings;
use crate::expr::cel::Dialect;
use crate::kube::{ImageReference, KYVERNO_NAMESPACE, Object, Request};
use crate::policy::KyvernoVersion;
use crate::policy::cel::Conditions;
use crate::value::{Mistakes, Node, Str, Value};

/// Kyverno's own bookkeeping, to which it applies no policy whatever its filters say.
const INTERNAL_KINDS: [&str; 5] = [
    "AdmissionReport",
    "ClusterAdmissionReport",
    "BackgroundScanReport",
    "ClusterBackgroundScanReport",
    "UpdateRequest",
];

/// What is known of the installation apart from the cluster's objects.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InstallSources {
    pub overrides: InstallOverrides,
    /// The release of Kyverno's chart that the revision deploys.
    pub release: Option<KyvernoRelease>,
}

pub struct KyvernoInstall {
    version: Option<KyvernoVersion>,
    release: Option<KyvernoRelease>,
    exceptions: Option<ExceptionScopes>,
    flags: ControllerFlags,
    background_controller: Str,
    controller_roles: Option<ControllerRoles>,
    resource_filters: Vec<ResourceFilter>,
    requester_filter: RequesterFilter,
    webhook_selectors: WebhookSelectors,
    engine_settings: EngineSettings,
    /// What the `match_conditions` of `engine_settings` were compiled from.
    match_conditions: Value,
}

/// The parts of an installation that were found.
struct Components<'a> {
    controller: Option<&'a Value>,
    config_map: Option<&'a Value>,
    release: Option<KyvernoRelease>,
}

impl KyvernoInstall {
    /// `of_kind` lists the cluster's objects of an API group and kind. `is_in_revision` tells the
    /// objects that the revision applies from those that were there before.
    pub fn resolve<'a, Objects: Iterator<Item = &'a Value>>(
        of_kind: impl Fn(&str, &str) -> Objects,
        is_in_revision: impl Fn(&Value) -> bool,
        sources: &InstallSources,
    ) -> Self {
        let InstallSources { overrides, release } = sources;
        let unrendered = release.as_ref().filter(|release| !release.is_rendered);
        let found = Components::find(&of_kind, &is_in_revision, unrendered);
        let (namespace, flags) = (found.namespace(), found.flags());
        let config = found.config_data(&namespace);
        let version = overrides.version.or_else(|| match release {
            // The rendered image is that of the newest chart, which the cluster may never get.
            Some(release) if release.is_rendered && release.may_be_held_back() => release.version(),
            _ => found.version(),
        });
        let patterns = |overridden: Option<&Vec<Str>>, configured: &str| match overridden {
            Some(list) => NamePatterns::parse(&list.join(",")),
            None => NamePatterns::parse(configured),
        };
        let filters = overrides.resource_filters.as_ref().map(|it| it.concat().replace(' ', ""));
        let account = flags.text("backgroundServiceAccountName").ok().filter(|it| !it.is_empty());
        let controller_roles = match found.controller.filter(|it| is_in_revision(it)) {
            Some(deployment) => Some(ControllerRoles::of_deployment(&namespace, deployment)),
            None => unrendered.and_then(ControllerRoles::of_release),
        };
        Self {
            version,
            release: release.clone().or(found.release),
            controller_roles,
            exceptions: (overrides.exceptions.clone().map(ExceptionScopes::from))
                .or_else(|| flags.exceptions(version.unwrap_or_default())),
            flags,
            background_controller: account.unwrap_or_else(|| {
                format!("system:serviceaccount:{namespace}:kyverno-background-controller").into()
            }),
            resource_filters: ResourceFilter::parse_list(
                filters.as_deref().unwrap_or(&config.resource_filters),
            ),
            requester_filter: RequesterFilter {
                users: patterns(overrides.exclude_usernames.as_ref(), &config.exclude_usernames),
                groups: patterns(overrides.exclude_groups.as_ref(), &config.exclude_groups),
                roles: patterns(None, &config.exclude_roles),
                cluster_roles: patterns(None, &config.exclude_cluster_roles),
            },
            webhook_selectors: WebhookSelectors::read(&config.webhooks, of_kind("", "Namespace")),
            engine_settings: EngineSettings {
                version: version.unwrap_or_default(),
                namespace,
                default_registry: config.default_registry,
                match_conditions: config.match_conditions.as_list().map(|_| {
                    let mistakes = Mistakes::default();
                    let list = Node::root(&config.match_conditions, &mistakes);
                    Conditions::read(&list, Dialect::Kubernetes)
                }),
            },
            match_conditions: config.match_conditions,
        }
    }

    /// Whether both installations treat every request alike, given the same compiled policies.
    pub fn admits_like(&self, other: &Self) -> bool {
        // The patterns have no `..`, so that a new setting cannot be forgotten.
        let Self {
            version: _,
            release: _,
            exceptions: _,
            flags: _,
            controller_roles: _,
            background_controller,
            resource_filters,
            requester_filter,
            webhook_selectors,
            engine_settings:
                EngineSettings { version, namespace, default_registry, match_conditions: _ },
            match_conditions,
        } = self;
        let engine = &other.engine_settings;
        self.protects_managed_resources() == other.protects_managed_resources()
            && *background_controller == other.background_controller
            && *resource_filters == other.resource_filters
            && *requester_filter == other.requester_filter
            && *webhook_selectors == other.webhook_selectors
            && (version, namespace) == (&engine.version, &engine.namespace)
            && *default_registry == engine.default_registry
            && match_conditions.is_identical(&other.match_conditions)
    }

    /// `None` if neither the user nor the cluster says which version is installed.
    pub fn version(&self) -> Option<KyvernoVersion> {
        self.version
    }

    /// The release of Kyverno's chart, if the cluster has one.
    pub fn release(&self) -> Option<&KyvernoRelease> {
        self.release.as_ref()
    }

    /// `None` if neither the user nor the cluster says where exceptions are honoured.
    pub fn exceptions(&self) -> Option<&ExceptionScopes> {
        self.exceptions.as_ref()
    }

    /// Whether only Kyverno may change the objects that it has generated.
    pub fn protects_managed_resources(&self) -> bool {
        self.flags.is_enabled("protectManagedResources")
    }

    pub fn forces_failure_policy_ignore(&self) -> bool {
        self.flags.is_enabled("forceFailurePolicyIgnore")
    }

    /// The user name under which Kyverno generates objects and mutates existing ones.
    pub fn background_controller(&self) -> &str {
        &self.background_controller
    }

    /// `None` unless the revision installs Kyverno.
    pub fn controller_roles(&self) -> Option<&ControllerRoles> {
        self.controller_roles.as_ref()
    }

    pub fn engine_settings(&self) -> &EngineSettings {
        &self.engine_settings
    }

    /// Whether the request is admitted without any of Kyverno's policies seeing it.
    pub fn ignores(&self, request: &Request) -> bool {
        self.requester_filter.excludes(&request.requester)
            || self.resource_filters.iter().any(|filter| filter.matches(request))
            || self.webhook_selectors.excludes(request)
            || INTERNAL_KINDS.contains(&request.gvk.kind.as_str())
    }

    /// Whether a resource filter keeps cleanup policies from deleting the request's object. The
    /// cleanup controller passes the kind in place of the subresource, so only a filter that covers
    /// subresources has an effect, as `[*/*,kube-system,*]` does.
    pub fn filters_from_cleanup(&self, request: &Request) -> bool {
        let request = Request { subresource: request.gvk.kind.clone(), ..request.clone() };
        self.resource_filters.iter().any(|filter| filter.matches(&request))
    }
}

impl<'a> Components<'a> {
    fn find<Objects: Iterator<Item = &'a Value>>(
        of_kind: &impl Fn(&str, &str) -> Objects,
        is_in_revision: impl Fn(&Value) -> bool,
        rendered_release: Option<&KyvernoRelease>,
    ) -> Self {
        let deployments: Vec<_> = of_kind("apps", "Deployment").collect();
        let controller =
            deployments.into_par_iter().find_first(|it| controller_container(it).is_some());
        let sources =
            of_kind(FLUX_SOURCE, "OCIRepository").chain(of_kind(FLUX_SOURCE, "HelmChart"));
        let recognizer = InstallRecognizer::new(sources.chain(controller));
        let find = |group, kind| of_kind(group, kind).find(|it| recognizer.configures_kyverno(it));
        let release = (rendered_release.cloned())
            .or_else(|| find(FLUX_HELM, "HelmRelease").map(KyvernoRelease::of_helm_release));
        // The revision's release is about to replace the objects that its chart made earlier.
        let is_current = |object: &&Value| {
            rendered_release.is_none_or(|it| !it.has_all_values) || is_in_revision(object)
        };
        let external = release.as_ref().and_then(|release| {
            Some((release.kyverno_namespace(), release.external_config_map()?))
        });
        let config_map = match external {
            Some((namespace, name)) => {
                of_kind("", "ConfigMap").find(|it| it.name() == name && it.namespace() == namespace)
            }
            None => find("", "ConfigMap").filter(is_current),
        };
        Self { controller: controller.filter(is_current), config_map, release }
    }

    fn namespace(&self) -> Str {
        let of = |object: Option<&Value>| object.map(|it| Str::from(it.namespace()));
        let of_release = self.release.as_ref().map(KyvernoRelease::kyverno_namespace);
        let candidates = [of(self.controller), of_release, of(self.config_map)];
        let found = candidates.into_iter().flatten().find(|it| !it.is_empty());
        found.unwrap_or(KYVERNO_NAMESPACE.into())
    }

    fn version(&self) -> Option<KyvernoVersion> {
        let of_image = self.controller.and_then(controller_container).and_then(|container| {
            ImageReference::parse(container.text_at(&["image"])).ok()?.tag.parse().ok()
        });
        of_image.or_else(|| self.release.as_ref()?.version())
    }

    fn flags(&self) -> ControllerFlags {
        match (self.controller.and_then(controller_container), &self.release) {
            (Some(container), _) => ControllerFlags::of_container(container),
            (None, Some(release)) => release.flags(),
            (None, None) => ControllerFlags::default(),
        }
    }

    fn config_data(&self, namespace: &str) -> ConfigData {
        match (self.config_map, &self.release) {
            (Some(config_map), _) => ConfigData::read(config_map),
            (None, Some(release)) => release.config_data(),
            (None, None) => ConfigData {
                resource_filters: format!("{DEFAULT_FILTERS}[*/*,{namespace},*]").into(),
                exclude_groups: DEFAULT_EXCLUDED_GROUPS.into(),
                ..ConfigData::default()
            },
        }
    }
}
