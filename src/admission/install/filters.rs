//! The settings with which Kyverno skips requests: resource filters and excluded requesters.

use crate::go::wildcard;
use crate::kube::{Object, Request, Requester};
use crate::policy::selection::KindPattern;
use crate::value::Str;

/// One `[kind,namespace,name]` entry of `resourceFilters`.
#[derive(PartialEq)]
pub struct ResourceFilter {
    kind: KindPattern,
    namespace: Str,
    name: Str,
}

impl ResourceFilter {
    /// Kyverno does not trim the parts, so a space after a comma makes a filter match nothing.
    pub fn parse_list(text: &str) -> Vec<Self> {
        let parse = |entry: &str| {
            let mut parts = entry.split_once(']')?.0.split(',');
            let kind = KindPattern::parse(parts.next()?);
            let mut next = || Str::from(parts.next().unwrap_or_default());
            Some(Self { kind, namespace: next(), name: next() })
        };
        text.split('[').filter_map(parse).collect()
    }

    /// A filter for a namespace also matches the Namespace object itself.
    pub fn matches(&self, request: &Request) -> bool {
        let subject = request.subject();
        let matches_object = wildcard::matches(&self.namespace, subject.namespace())
            && wildcard::matches(&self.name, subject.name());
        let matches_namespace =
            request.is_about_namespace() && wildcard::matches(&self.namespace, subject.name());
        (matches_object || matches_namespace) && self.kind.matches(request)
    }
}

/// Kyverno's `excludeUsernames`, `excludeGroups`, `excludeRoles` and `excludeClusterRoles`.
#[derive(PartialEq)]
pub struct RequesterFilter {
    pub users: NamePatterns,
    pub groups: NamePatterns,
    pub roles: NamePatterns,
    pub cluster_roles: NamePatterns,
}

impl RequesterFilter {
    /// An inclusion in any of the four lists outranks an exclusion in any other.
    pub fn excludes(&self, requester: &Requester) -> bool {
        let lists = [
            (&self.users, std::slice::from_ref(&requester.name)),
            (&self.groups, &requester.groups),
            (&self.roles, &requester.roles),
            (&self.cluster_roles, &requester.cluster_roles),
        ];
        lists.iter().any(|(patterns, names)| any_matches(&patterns.excluded, names))
            && !lists.iter().any(|(patterns, names)| any_matches(&patterns.included, names))
    }
}

#[derive(Default, PartialEq)]
pub struct NamePatterns {
    excluded: Vec<Str>,
    /// The patterns that were written with a leading `!`.
    included: Vec<Str>,
}

impl NamePatterns {
    pub fn parse(comma_separated: &str) -> Self {
        let mut patterns = Self::default();
        for pattern in comma_separated.split(',').map(str::trim).filter(|it| !it.is_empty()) {
            match pattern.starts_with('!') {
                true => patterns.included.push(pattern.trim_start_matches(['!', ' ']).into()),
                false => patterns.excluded.push(pattern.into()),
            }
        }
        patterns
    }
}

fn any_matches(patterns: &[Str], names: &[Str]) -> bool {
    patterns.iter().any(|pattern| names.iter().any(|name| wildcard::matches(pattern, name)))
}
