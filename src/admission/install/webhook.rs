//! The selectors on Kyverno's webhooks. The API server never sends a request that they exclude.

use foldhash::HashSet;

use crate::kube::{Object, Request, Selector};
use crate::value::{Mistakes, Node, Str, Value};

#[derive(PartialEq)]
pub struct WebhookSelectors {
    namespace_selector: Selector,
    object_selector: Selector,
    /// The cluster's Namespaces whose labels do not match `namespace_selector`.
    excluded_namespaces: HashSet<Str>,
}

impl WebhookSelectors {
    /// `webhooks` is Kyverno's setting of that name.
    pub fn read<'a>(webhooks: &Value, namespaces: impl Iterator<Item = &'a Value>) -> Self {
        // Older versions of Kyverno take a list, and use its first item.
        let webhook = webhooks.items().first().unwrap_or(webhooks);
        let selector = |key| Selector::read(&Node::root(webhook.at(&[key]), &Mistakes::default()));
        let namespace_selector = selector("namespaceSelector");
        let excluded = namespaces.filter(|it| excludes_namespace(&namespace_selector, it));
        Self {
            excluded_namespaces: excluded.map(|namespace| namespace.name().into()).collect(),
            object_selector: selector("objectSelector"),
            namespace_selector,
        }
    }

    pub fn excludes(&self, request: &Request) -> bool {
        // The API server calls a webhook if either the old or the new object matches.
        let mut objects =
            [&request.object, &request.old_object].into_iter().filter(|it| !it.is_null());
        if objects.all(|object| self.object_selector.matches(object.labels()) == Ok(false)) {
            return true;
        }
        if request.is_about_namespace() {
            return excludes_namespace(&self.namespace_selector, request.subject());
        }
        let namespace = request.subject().namespace();
        !namespace.is_empty()
            && !self.namespace_selector.is_empty()
            && (self.excluded_namespaces.contains(namespace)
                || self.namespace_selector.matches_namespace_named(namespace) == Some(false))
    }
}

fn excludes_namespace(selector: &Selector, namespace: &Value) -> bool {
    let mut labels = namespace.labels().clone();
    labels.set(&["kubernetes.io/metadata.name"], namespace.name());
    selector.matches(&labels) == Ok(false)
}
