//! Counts how often each policy passes a limit, so that a runaway policy can be disabled.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;

use crate::kube::ObjectKey;
use crate::policy::Policy;

/// A runaway rule would otherwise use up its full limit on each of thousands of objects.
pub const MAX_OVERRUNS: usize = 4;

/// Belongs to one sync or one test suite. Threads share it, so that all stop at about one time.
#[derive(Default)]
pub struct Overruns {
    by_policy: Mutex<HashMap<ObjectKey, usize>>,
    /// How many policies are disabled. It is nearly always zero, which spares taking the lock.
    disabled: AtomicUsize,
    has_any: AtomicBool,
}

impl Overruns {
    pub(super) fn record(&self, policy: &Policy) {
        let mut counts = self.by_policy.lock().unwrap_or_else(PoisonError::into_inner);
        let count = counts.entry(policy.key.clone()).or_default();
        *count += 1;
        self.has_any.store(true, Ordering::Relaxed);
        if *count == MAX_OVERRUNS {
            self.disabled.fetch_add(1, Ordering::Relaxed);
        }
    }

    pub fn has_any(&self) -> bool {
        self.has_any.load(Ordering::Relaxed)
    }

    pub fn has_disabled(&self, policy: &Policy) -> bool {
        self.disabled.load(Ordering::Relaxed) > 0 && {
            let counts = self.by_policy.lock().unwrap_or_else(PoisonError::into_inner);
            counts.get(&policy.key).is_some_and(|count| *count >= MAX_OVERRUNS)
        }
    }

    /// Runs parallel work again if a policy was disabled during it. Otherwise the threads' timing
    /// would decide which requests the policy still saw.
    pub fn repeat_until_stable<T>(&self, work: impl Fn() -> T) -> T {
        loop {
            let (before, result) = (self.disabled.load(Ordering::Relaxed), work());
            if self.disabled.load(Ordering::Relaxed) == before {
                return result;
            }
        }
    }
}
