//! The results of one request, which several clusters and revisions may share.

use std::ops::Deref;
use std::sync::Arc;

use super::RuleResult;

/// A clone shares the list. It is copied only when a change really alters it.
#[derive(Clone, Default)]
pub struct RuleResults(Arc<Vec<RuleResult>>);

impl RuleResults {
    pub fn make_mut(&mut self) -> &mut Vec<RuleResult> {
        Arc::make_mut(&mut self.0)
    }

    pub fn append(&mut self, mut more: Vec<RuleResult>) {
        // Taking `more` itself would keep its spare capacity for the rest of the scan.
        if !more.is_empty() {
            self.make_mut().append(&mut more);
        }
    }

    pub fn retain(&mut self, keeps: impl Fn(&RuleResult) -> bool) {
        if !self.iter().all(&keeps) {
            let results = self.make_mut();
            results.retain(keeps);
            results.shrink_to_fit();
        }
    }
}

impl From<Vec<RuleResult>> for RuleResults {
    fn from(results: Vec<RuleResult>) -> Self {
        Self(Arc::new(results))
    }
}

impl Deref for RuleResults {
    type Target = [RuleResult];

    fn deref(&self) -> &[RuleResult] {
        &self.0
    }
}

impl<'a> IntoIterator for &'a RuleResults {
    type Item = &'a RuleResult;
    type IntoIter = std::slice::Iter<'a, RuleResult>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// Whether the very same compiled rules have had equal outcomes.
impl PartialEq for RuleResults {
    fn eq(&self, other: &Self) -> bool {
        let is_same = |(ours, theirs): (&RuleResult, &RuleResult)| {
            Arc::ptr_eq(&ours.bound_rule, &theirs.bound_rule)
                && (ours.action, &ours.outcome) == (theirs.action, &theirs.outcome)
        };
        Arc::ptr_eq(&self.0, &other.0)
            || self.len() == other.len() && self.iter().zip(other).all(is_same)
    }
}
