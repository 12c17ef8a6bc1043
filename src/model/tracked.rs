//! What a repository remembers of a finding from one review to the next.
//!
//! These are stored, and carried in state files and forge comments: an added field needs a default.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Disposition, Finding, FindingDetails, Raised, Sorting, Step, Time};

const MAX_EVENTS: usize = 100;

/// A finding that some review reported or held. It has all that `judge` and `explain` need.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Tracked {
    pub(crate) finding: Finding,
    pub(crate) disposition: Disposition,
    /// The last run that had it.
    pub(crate) run: String,
    pub(crate) particulars: FindingDetails,
    /// Of the change that last had it.
    #[serde(default)]
    pub(crate) base_tree: Option<String>,
    #[serde(default)]
    pub(crate) simulated: bool,
    #[serde(default)]
    pub(crate) trail: Vec<Step>,
    #[serde(default)]
    pub(crate) site: Option<Site>,
    #[serde(default)]
    pub(crate) work: Work,
    /// Oldest first.
    #[serde(default)]
    pub(crate) events: Vec<FindingEvent>,
}

/// What tells a finding's code from other code that reads the same.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Site {
    /// Hashes of the few tokens on each side of the quote.
    pub(crate) before: Vec<u32>,
    pub(crate) after: Vec<u32>,
    /// How often the quote occurred in its file.
    pub(crate) copies: usize,
    /// The finding's line, counted from the first line of the quote.
    pub(crate) offset: u32,
    /// A hash of the tokens of the function around it, when it was last raised.
    pub(crate) surroundings: u32,
}

/// The line of work that a finding was raised in, such as a branch or a pull request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Work {
    pub(crate) lineage: String,
    pub(crate) description: String,
    /// Sorted hashes of the lines that it added and removed when the finding was last raised. They
    /// identify the work under any name, and show what has changed since. Any start of the list is a fair sample.
    pub(crate) lines: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FindingEvent {
    pub(crate) at: Time,
    pub(crate) run: String,
    #[serde(flatten)]
    pub(crate) kind: EventKind,
}

/// A person's dismissal is not among these, since it is an entry of the log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum EventKind {
    Raised,
    /// Nobody repeated it, and its code is still there.
    Carried,
    /// Its code is gone or rewritten, and a complete review did not raise it again.
    Rewritten,
    Cured(Cure),
    /// A later review rejected it. Only a finding that could not fail the gate ends so.
    Withdrawn {
        reason: String,
    },
}

/// An examiner's evidence that a finding is fixed although its code is still there.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Cure {
    pub(crate) examiner: String,
    pub(crate) reason: String,
    /// The finding stays closed while the change still has these lines, hashed as in [`Work::lines`].
    pub(crate) lines: Vec<u32>,
    /// And while it lacks these.
    pub(crate) undone: Vec<u32>,
    /// And, for a cure that added no code, while the code around the finding has this hash.
    pub(crate) surroundings: Option<u32>,
    /// And, for a cure that a proof showed, while the change still has the bumps of dependencies with these hashes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) bumps: Option<BTreeSet<u32>>,
}

impl Tracked {
    pub(crate) fn id(&self) -> &str {
        &self.finding.id
    }

    pub(crate) fn last_event(&self) -> &EventKind {
        self.events.last().map_or(&EventKind::Raised, |event| &event.kind)
    }

    /// It may still have been dismissed.
    pub(crate) fn is_open(&self) -> bool {
        matches!(self.last_event(), EventKind::Raised | EventKind::Carried)
    }

    pub(crate) fn raised(&self) -> Raised {
        let Self { finding, disposition, run, particulars, .. } = self;
        Raised {
            finding: finding.clone(),
            disposition: *disposition,
            run: run.clone(),
            particulars: particulars.clone(),
        }
    }

    /// Joins two accounts of one finding, such as those of two reviews that ran at once. No event is
    /// lost, and the account with the later event describes it.
    pub(crate) fn join(self, other: Self) -> Self {
        let time = |it: &Self| it.events.last().map(|event| event.at);
        let (earlier, mut later) = if time(&self) <= time(&other) { (self, other) } else { (other, self) };
        let missing: Vec<FindingEvent> = earlier.events.into_iter().filter(|it| !later.events.contains(it)).collect();
        later.events.splice(..0, missing);
        later.events.order_by_key(|event| event.at);
        later.events.drain(..later.events.len().saturating_sub(MAX_EVENTS));
        later
    }

    /// Words by which a change can find the findings that may concern it.
    pub(crate) fn tags(&self) -> impl Iterator<Item = String> {
        let words = self.finding.quote.split(|c: char| !c.is_alphanumeric() && c != '_');
        let longest = words.max_by_key(|word| word.len()).unwrap_or_default();
        let names = [self.work.lineage.as_str(), self.finding.path.as_str(), longest].map(str::to_owned);
        names.into_iter().chain(self.work.lines.iter().take(4).map(u32::to_string))
    }
}

impl From<Raised> for Tracked {
    fn from(Raised { finding, disposition, run, particulars }: Raised) -> Self {
        let (trail, work, events) = Default::default();
        Self {
            finding,
            disposition,
            run,
            particulars,
            base_tree: None,
            simulated: false,
            trail,
            site: None,
            work,
            events,
        }
    }
}
