//! What a comment carries, unseen, so that its finding can be rebuilt without the store.
//!
//! The marker is a comment's first line. Nothing that a model wrote can stand there.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use super::clients::Comment;
use crate::model::{Consultation, Disposition, Raised, Severity, Sorting, Tracked};

const OPENING: &str = "<!-- tribunal:";
const CLOSING: &str = " -->";
const FINDING: &str = "finding ";
const ANSWER: &str = "answer ";
const SUMMARY: &str = "summary ";
/// About half of a comment.
const SUMMARY_MARKER_BYTES: usize = 32_000;
const MAX_SIGHTINGS: usize = 30;
const MAX_WORK_LINES: usize = 120;
const MAX_PROOF_BYTES: usize = 6000;
const MAX_OUTPUT_BYTES: usize = 800;
const DIGEST_CHARS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum State {
    Open,
    Dismissed,
    Fixed,
    /// A later review did not stand by it.
    Withdrawn,
}

/// Later versions must read what this one posted: an added field needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct PostedFinding {
    pub(super) open: Tracked,
    pub(super) state: State,
    pub(super) simulated: bool,
    /// The digest of the change that it was last raised on.
    pub(super) change: String,
    /// Oldest first.
    pub(super) sightings: Vec<Sighting>,
    pub(super) of_its_class: usize,
    /// The keys of what people said of a milder claim, or of other code.
    pub(super) outdated_words: Vec<String>,
    /// The suggested replacement for the lines that the thread is on, as Markdown.
    pub(super) suggestion: Option<String>,
}

/// Content that it was raised on, and how gravely.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sighting(String, Severity, Disposition);

/// A finding on the pull request: in a thread of its own, or else in the summary.
pub(super) struct Entry {
    pub(super) record: PostedFinding,
    pub(super) comment: Option<Comment>,
}

/// A reply to a question. An added field needs a default here too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct PostedAnswer {
    /// The comment that asked.
    pub(super) origin: String,
    /// `None` if the reply says why there is no answer.
    pub(super) consultation: Option<Consultation>,
    /// Whether the finding is from a simulated review.
    pub(super) simulated: bool,
}

impl PostedAnswer {
    /// It keeps what a later question needs of this one.
    pub(super) fn marker(&self) -> String {
        let mut record = self.clone();
        if let Some(Consultation { question, answer, rulings, .. }) = &mut record.consultation {
            rulings.drain(..rulings.len().saturating_sub(2));
            let of_rulings = rulings.iter_mut().flat_map(|it| [(&mut it.reason, 300), (&mut it.quote, 200)]);
            for (text, limit) in of_rulings.chain([(question, 1000), (answer, 2000)]) {
                text.truncate(text.floor_char_boundary(limit));
            }
        }
        format!("{OPENING}{ANSWER}{}{CLOSING}", BASE64_STANDARD.encode(serde_json::to_vec(&record).unwrap_or_default()))
    }
}

pub(super) enum Marker {
    Answer(Box<PostedAnswer>),
    Finding(Box<PostedFinding>),
    Summary(Vec<PostedFinding>),
}

impl PostedFinding {
    pub(super) fn id(&self) -> &str {
        &self.open.finding.id
    }

    /// The finding as it was raised on this content, if it was.
    pub(super) fn raised_on(&self, digest: &str) -> Option<Raised> {
        let Sighting(_, severity, disposition) = self.sightings.iter().find(|it| digest.starts_with(&it.0))?;
        let Tracked { mut finding, run, particulars, .. } = self.open.clone();
        finding.severity = *severity;
        Some(Raised { finding, disposition: *disposition, run, particulars })
    }

    /// Notes that it was raised, as it now stands, on this content.
    pub(super) fn sight(&mut self, digest: &str) {
        self.sightings.retain(|it| !digest.starts_with(&it.0));
        let short = digest.chars().take(DIGEST_CHARS).collect();
        self.sightings.push(Sighting(short, self.open.finding.severity, self.open.disposition));
        self.sightings.drain(..self.sightings.len().saturating_sub(MAX_SIGHTINGS));
        digest.clone_into(&mut self.change);
    }

    pub(super) fn marker(&self) -> String {
        format!("{OPENING}{FINDING}{}{CLOSING}", self.encode())
    }

    /// Texts are cut with no ellipsis, so that a quote is still found in its code.
    fn encode(&self) -> String {
        let cut = |texts: [&mut String; 4]| {
            for (text, limit) in texts.into_iter().zip([300, 800, 800, 400]) {
                text.truncate(text.floor_char_boundary(limit));
            }
        };
        let mut record = self.clone();
        let Tracked { finding, trail, work, events, .. } = &mut record.open;
        (finding.fix_prompt, finding.excerpt, finding.other_titles, finding.caveats) = Default::default();
        cut([&mut finding.title, &mut finding.rationale, &mut finding.quote, &mut finding.fix]);
        finding.trigger.truncate(finding.trigger.floor_char_boundary(300));
        finding.proof.take_if(|proof| !proof.is_proved() || proof.script.listing().len() > MAX_PROOF_BYTES);
        for run in finding.proof.iter_mut().flat_map(|proof| [&mut proof.base, &mut proof.head]).flatten() {
            run.output.drain(..run.output.ceil_char_boundary(run.output.len().saturating_sub(MAX_OUTPUT_BYTES)));
        }
        finding.rule_text.iter_mut().for_each(|text| text.truncate(text.floor_char_boundary(300)));
        trail.clear();
        work.lines.truncate(MAX_WORK_LINES);
        events.drain(..events.len().saturating_sub(1));
        BASE64_STANDARD.encode(serde_json::to_vec(&record).unwrap_or_default())
    }

    fn decode(text: &str) -> Option<Self> {
        serde_json::from_slice(&BASE64_STANDARD.decode(text).ok()?).ok()
    }
}

/// It takes as many records as fit: first those that the gate would miss most.
pub(super) fn summary_marker(mut records: Vec<PostedFinding>) -> String {
    records.order_by_key(|it| {
        let is_closed = matches!(it.state, State::Fixed | State::Withdrawn);
        (it.simulated, is_closed, std::cmp::Reverse(it.open.finding.severity), it.id().to_owned())
    });
    let mut encoded = String::new();
    for mut record in records {
        // A script would take the room of findings that the gate needs.
        record.open.finding.proof = None;
        let record = record.encode();
        if encoded.len() + record.len() < SUMMARY_MARKER_BYTES {
            encoded.extend([record.as_str(), " "]);
        }
    }
    format!("{OPENING}{SUMMARY}{encoded}end{CLOSING}")
}

pub(super) fn has_marker(body: &str) -> bool {
    body.starts_with(OPENING)
}

impl Marker {
    pub(super) fn of(body: &str) -> Option<Self> {
        let inner = body.lines().next()?.strip_prefix(OPENING)?.strip_suffix(CLOSING)?;
        if let Some(answer) = inner.strip_prefix(ANSWER) {
            return serde_json::from_slice(&BASE64_STANDARD.decode(answer).ok()?).ok().map(Self::Answer);
        }
        match inner.strip_prefix(SUMMARY) {
            Some(records) => Some(Self::Summary(records.split(' ').filter_map(PostedFinding::decode).collect())),
            None => PostedFinding::decode(inner.strip_prefix(FINDING)?).map(|record| Self::Finding(Box::new(record))),
        }
    }
}
