//! Learns which Flux each cluster runs from the objects that install it.

use std::collections::BTreeMap;

use crate::applier::{FeatureGate, FluxInstall, FluxVersion};
use crate::go::semver::{Range, parse_version};
use crate::kube::patch::scalar_text;
use crate::kube::{ImageReference, Object};
use crate::render::gitops::entry_point::RenderedEntryPoint;
use crate::render::gitops::spec::instance_settings;
use crate::value::{Str, Value, parse_value};

const INSTANCE_CHART: &str = "flux-instance";
/// The chart of a webhook whose purpose is to add variables to every Kustomization.
const VARIABLES_WEBHOOK_CHART: &str = "kustomize-mutating-webhook";
/// The minor version of Flux Operator that first carried each minor version of Flux.
const OPERATOR_TO_FLUX: [(u64, u64); 7] =
    [(0, 3), (10, 4), (15, 5), (21, 6), (30, 7), (42, 8), (53, 9)];

/// What the repository shows of each cluster's Flux. `None` is the root's own cluster.
#[derive(Clone, Default, PartialEq)]
pub struct FluxInstalls(BTreeMap<Option<Str>, Evidence>);

#[derive(Clone, Default, PartialEq)]
struct Evidence {
    /// Flux Operator replaces the controllers that `flux bootstrap` installed, so this comes first.
    of_instance: Option<FluxVersion>,
    of_kustomize_controller: Option<FluxVersion>,
    of_helm_controller: Option<FluxVersion>,
    /// From the label that `flux install` gives its Namespace.
    of_namespace: Option<FluxVersion>,
    feature_gates: BTreeMap<FeatureGate, bool>,
    has_injected_variables: bool,
}

impl FluxInstalls {
    /// The Flux of a cluster. One that shows no sign of its own has that of the root's cluster.
    pub fn of(&self, cluster: &Option<Str>) -> FluxInstall {
        let Some(found) = self.0.get(cluster).or(self.0.get(&None)) else {
            return FluxInstall::default();
        };
        // Each controller's version gives the earliest release of Flux that it can be part of.
        let of_images = match (found.of_kustomize_controller, found.of_helm_controller) {
            (Some(one), Some(other)) if one.minor() != other.minor() => Some(one),
            (one, other) => one.max(other),
        };
        let version = found.of_instance.or(of_images).or(found.of_namespace).unwrap_or_default();
        FluxInstall {
            version,
            feature_gates: found.feature_gates.clone(),
            has_injected_variables: found.has_injected_variables,
        }
    }

    /// Adds what the entry points show. Returns whether that changes the Flux of any cluster.
    pub fn learn_from(&mut self, entry_points: &[RenderedEntryPoint]) -> bool {
        let before = self.clone();
        for entry_point in entry_points {
            let known = self.0.get(&entry_point.destination);
            let mut found = known.cloned().unwrap_or_default();
            for object in entry_point.output.objects.iter().map(|it| &it.value) {
                if object.is("apps", "Deployment") {
                    found.read_deployment(object);
                } else if object.is("", "Namespace") {
                    found.read_namespace(object.labels());
                } else if let Some(settings) = instance_settings(object) {
                    found.read_instance(settings);
                }
                found.has_injected_variables |= may_inject_variables(object);
            }
            for release in &entry_point.output.releases {
                if release.name == INSTANCE_CHART {
                    found.read_instance(release.values.at(&["instance"]));
                }
                found.has_injected_variables |= release.name == VARIABLES_WEBHOOK_CHART;
            }
            if found != Evidence::default() {
                self.0.insert(entry_point.destination.clone(), found);
            }
        }
        self.0.keys().any(|cluster| self.of(cluster) != before.of(cluster))
    }
}

impl Evidence {
    fn read_deployment(&mut self, deployment: &Value) {
        for container in deployment.at(&["spec", "template", "spec", "containers"]).items() {
            let Ok(image) = ImageReference::parse(container.text_at(&["image"])) else { continue };
            if !image.name().ends_with("-controller") {
                continue;
            }
            // Other projects have a `helm-controller` too.
            let is_of_flux = image.path.split('/').any(|name| name.contains("flux"))
                || deployment.labels().text_at(&["app.kubernetes.io/part-of"]) == "flux";
            let numbers = parse_version(image.tag).map(|it| (it.major, it.minor, it.patch));
            match image.name() {
                "kustomize-controller" => {
                    self.of_kustomize_controller = numbers.and_then(with_kustomize_controller);
                }
                "helm-controller" if is_of_flux => {
                    self.of_helm_controller = numbers.and_then(with_helm_controller);
                }
                _ => continue,
            }
            self.read_feature_gates(container.at(&["args"]));
        }
    }

    fn read_namespace(&mut self, labels: &Value) {
        if labels.text_at(&["app.kubernetes.io/part-of"]) == "flux" {
            let version = labels.text_at(&["app.kubernetes.io/version"]).parse().ok();
            self.of_namespace = version.or(self.of_namespace);
        }
    }

    /// `settings` is the `spec` of a FluxInstance.
    fn read_instance(&mut self, settings: &Value) {
        let written = scalar_text(settings.at(&["distribution", "version"])).unwrap_or_default();
        let available = newest_minor_in_artifact(settings.text_at(&["distribution", "artifact"]));
        let in_range = || newest_in(&written, available.unwrap_or(FluxVersion::default().minor()));
        self.of_instance = written.parse().ok().or_else(in_range).or(self.of_instance);
        for patch in settings.at(&["kustomize", "patches"]).items() {
            self.read_feature_gates(&parse_value(patch.text_at(&["patch"])).unwrap_or_default());
        }
    }

    /// Reads the `--feature-gates` arguments anywhere within `node`.
    fn read_feature_gates(&mut self, node: &Value) {
        node.items().iter().for_each(|item| self.read_feature_gates(item));
        node.entries().for_each(|(_, child)| self.read_feature_gates(child));
        let Some(list) = node.as_str().and_then(|it| it.strip_prefix("--feature-gates=")) else {
            return;
        };
        self.feature_gates.extend(list.split(',').filter_map(|setting| {
            let (name, state) = setting.split_once('=')?;
            Some((FeatureGate::named(name.trim())?, state.trim().to_lowercase().parse().ok()?))
        }));
    }
}

/// Whether the object is a webhook for Kustomizations, or a policy that patches their `postBuild`.
fn may_inject_variables(object: &Value) -> bool {
    if object.is("admissionregistration.k8s.io", "MutatingWebhookConfiguration") {
        let rules =
            object.at(&["webhooks"]).items().iter().flat_map(|it| it.at(&["rules"]).items());
        let mut groups = rules.flat_map(|it| it.at(&["apiGroups"]).items());
        return groups.any(|it| it.as_str() == Some("kustomize.toolkit.fluxcd.io"));
    }
    let patches_post_build =
        |rule: &Value| !rule.at(&["mutate", "patchStrategicMerge", "spec", "postBuild"]).is_null();
    object.group() == "kyverno.io"
        && object.at(&["spec", "rules"]).items().iter().any(patches_post_build)
}

/// Flux Operator chooses among the versions of Flux that its artifact of manifests holds.
fn newest_minor_in_artifact(url: &str) -> Option<u64> {
    let artifact = ImageReference::parse(url.strip_prefix("oci://")?).ok()?;
    let operator = parse_version(artifact.tag).filter(|it| it.major == 0)?;
    let carried = OPERATOR_TO_FLUX.iter().rfind(|(since, _)| operator.minor >= *since);
    carried.filter(|_| artifact.name() == "flux-operator-manifests").map(|(_, flux)| *flux)
}

/// The newest Flux in a range such as `>=2.3 <2.7`, up to this minor version.
fn newest_in(range: &str, newest_minor: u64) -> Option<FluxVersion> {
    let range = Range::parse(range)?;
    let mut minors = (0..=newest_minor).rev();
    let minor = minors.find(|minor| {
        [0, u64::MAX].iter().any(|patch| range.contains(&semver::Version::new(2, *minor, *patch)))
    });
    minor.map(FluxVersion::newest_of)
}

/// The first Flux with this kustomize-controller. Its patch is exact only where it matters.
fn with_kustomize_controller(version: (u64, u64, u64)) -> Option<FluxVersion> {
    match version {
        (1, 9, patch) => Some(FluxVersion::release(9, patch.saturating_sub(1))),
        (1, minor, _) => Some(FluxVersion::release(minor, 0)),
        (0, ..) => Some(FluxVersion::release(0, 0)),
        _ => None,
    }
}

/// The first Flux with this helm-controller. Its patch is exact only where it matters.
fn with_helm_controller(version: (u64, u64, u64)) -> Option<FluxVersion> {
    match version {
        (1, 5, 4) => Some(FluxVersion::release(8, 6)),
        (1, 5, 5..) => Some(FluxVersion::release(8, 8)),
        (1, minor, _) => Some(FluxVersion::release(minor.saturating_add(3), 0)),
        (0, minor, _) => Some(FluxVersion::release(minor.saturating_sub(35), 0)),
        _ => None,
    }
}
