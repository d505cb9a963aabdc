//! The only code that reads from a network.
//!
//! The engine never waits. [`Remote::answer`] says `Pending` and notes the question,
//! and [`Remote::settle`] fetches all that were noted and evaluates again.

mod artifacts;
mod calls;
mod context;
mod digests;
mod failure;
mod hosts;
mod http;
mod mutex;
mod network;
mod query;
mod recording;
mod registry;
mod secrets;
mod service;
mod settings;
pub mod snapshot;
mod verify;

pub use artifacts::ArtifactRepository;
pub use network::runtime;
pub use settings::{Hosts, Settings};

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;

use foldhash::HashMap;

use crate::cache::Key;
use crate::kube::{Answer, ExternalCall};
use crate::problem::{Code, Problem};
use crate::secrets::SecretMask;
use mutex::lock;
use network::Network;
use query::Query;
use recording::Recording;

/// How long a chain of lookups may be, of which each needs the answer before it.
const MOST_ROUNDS: usize = 32;

#[derive(Default)]
pub struct Remote {
    settings: Settings,
    replay: Option<Recording>,
    /// The first fetch starts the network client.
    network: Mutex<Option<Network>>,
    state: Mutex<LookupState>,
}

#[derive(Default)]
struct LookupState {
    /// Every query so far, with its answer. A pending one is fetched in the next round.
    entries: HashMap<Key, (Query, Answer)>,
    rounds: usize,
}

impl Remote {
    /// `trusted` comes from the base revision's configuration, which a change cannot edit.
    pub fn new(settings: &Settings, trusted: &Hosts) -> (Self, Vec<Problem>) {
        let settings = Settings { hosts: settings.hosts.and(trusted), ..settings.clone() };
        let (replay, problems) = match settings.replay.as_deref().map(Recording::read).transpose() {
            Ok(replay) => (replay, Vec::new()),
            Err(problems) => (None, problems),
        };
        (Self { settings, replay, ..Self::default() }, problems)
    }

    /// Evaluates until no answer is pending. Online, one evaluation must end before another starts.
    pub fn settle<T>(&self, mut evaluate: impl FnMut() -> T) -> T {
        lock(&self.state).rounds = 0;
        loop {
            let result = evaluate();
            if !self.fetch_pending() {
                return result;
            }
        }
    }

    pub fn answer(&self, call: ExternalCall<'_>) -> Answer {
        if !self.settings.online && self.replay.is_none() {
            return call.offline();
        }
        let query = Query::from(call);
        let key = query.key();
        if let Some((_, answer)) = lock(&self.state).entries.get(&key) {
            return answer.clone();
        }
        let replayed = self.replay.as_ref().and_then(|replay| replay.answer(&query));
        let mut state = lock(&self.state);
        let answer = replayed.unwrap_or_else(|| match call.offline() {
            Answer::Unknown(reason) if !self.settings.online => {
                Answer::Unknown(format!("{reason}; the file of `--replay` has no answer").into())
            }
            offline if matches!(query, Query::ApiServer { .. }) => offline,
            _ if state.rounds > MOST_ROUNDS => Answer::Unknown(too_deep().into()),
            _ => Answer::Pending,
        });
        state.entries.insert(key, (query, answer.clone()));
        answer
    }

    /// Fetches the pending answers, and returns whether there were any.
    fn fetch_pending(&self) -> bool {
        let mut state = lock(&self.state);
        let LookupState { entries, rounds } = &mut *state;
        let waiting = entries.values_mut().filter(|(_, answer)| *answer == Answer::Pending);
        let (queries, places): (Vec<&Query>, Vec<_>) =
            waiting.map(|(query, answer)| (&*query, answer)).unzip();
        if queries.is_empty() {
            return false;
        }
        *rounds += 1;
        tracing::info!("fetching {} answers in round {rounds}", queries.len());
        let answers = if *rounds > MOST_ROUNDS { Err(too_deep()) } else { self.fetch(&queries) };
        for (index, place) in places.into_iter().enumerate() {
            *place = match &answers {
                Ok(answers) => answers[index].clone(),
                Err(reason) => Answer::Unknown(reason.into()),
            };
        }
        true
    }

    fn fetch(&self, queries: &[&Query]) -> Result<Vec<Answer>, String> {
        let mut slot = lock(&self.network);
        let network = match slot.take() {
            Some(network) => network,
            None => Network::start(&self.settings)
                .map_err(|error| format!("cannot use the network: {error}"))?,
        };
        Ok(slot.insert(network).fetch(queries))
    }

    /// Writes the file of `--record`, and returns the warnings and errors of the lookups.
    pub fn finish(&self, mask: impl FnOnce() -> SecretMask) -> Vec<Problem> {
        let state = lock(&self.state);
        let warnings = state.entries.values().filter_map(|entry| match entry {
            (Query::Signatures(..), Answer::Found(verdict)) => verdict.get("warning")?.as_str(),
            _ => None,
        });
        let warnings = warnings.collect::<BTreeSet<_>>().into_iter();
        let mut problems: Vec<_> =
            warnings.map(|warning| Problem::warning(Code::PolicySuspect, warning)).collect();
        if let Some(path) = &self.settings.record {
            let text = Recording::of(state.entries.values(), &mask()).to_yaml();
            if let Err(error) = text.and_then(|text| write_atomically(path, &text)) {
                let message = format!("cannot write `{}`: {error}", path.display());
                problems.push(Problem::error(Code::WriteFailed, message));
            }
        }
        problems
    }
}

fn too_deep() -> String {
    format!("it needs more than {MOST_ROUNDS} lookups, one after the other")
}

/// The file appears whole or not at all, and only the user can read it.
pub fn write_atomically(path: &Path, text: &str) -> io::Result<()> {
    // A device or a pipe cannot be replaced.
    if path.metadata().is_ok_and(|found| !found.is_file()) {
        return std::fs::write(path, text);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}
