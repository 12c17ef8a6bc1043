//! Reviews that outlive the call that started them, for clients that give up on a call after a minute.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::Tool;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{Mutex, watch};
use tokio_util::sync::CancellationToken;

use super::arguments::ReviewArguments;
use super::results::ReviewResult;
use super::{Tools, progress, schema};
use crate::model::{Error, ErrorKind, Result};
use crate::sys::task;

/// The official client library waits for 60 seconds.
const LONGEST_WAIT: Duration = Duration::from_secs(45);
const MAX_UNFINISHED: usize = 5;
const MAX_KEPT: u64 = 50;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct TicketArguments {
    /// As `start_review` gave it. By default, the latest.
    ticket: u64,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct StatusArguments {
    #[serde(flatten)]
    review: TicketArguments,
    /// How long to wait for the result: at most 45, which is the default.
    wait_seconds: u64,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ReviewStatus {
    ticket: u64,
    state: State,
    /// The latest step, while it is RUNNING.
    #[serde(skip_serializing_if = "Option::is_none")]
    progress: Option<String>,
    /// What `review` gives, once it is DONE.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<ReviewResult>")]
    result: Option<Value>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum State {
    Running,
    Done,
    Cancelled,
}

#[derive(Clone)]
enum Phase {
    Running(String),
    Ended(Result<Value>),
}

#[derive(Clone)]
struct Started {
    ticket: u64,
    phase: watch::Receiver<Phase>,
    cancel: CancellationToken,
}

#[derive(Clone, Default)]
pub(super) struct Background {
    reviews: Arc<Mutex<BTreeMap<u64, Started>>>,
    stop: CancellationToken,
}

pub(super) fn tools() -> [Tool; 3] {
    [
        schema::calling_engines::<ReviewArguments, ReviewStatus>(
            "start_review",
            "Start the same review as `review` does, and return at once with a ticket for `review_status`. Use \
             this if your calls have a time limit, or if `review` has timed out. Edit nothing until it is DONE.",
        ),
        schema::read_only::<StatusArguments, ReviewStatus>(
            "review_status",
            "Wait up to 45 seconds for a review that `start_review` began. Call it again while the state is \
             RUNNING. The review goes on if this call times out.",
        ),
        schema::calling_engines::<TicketArguments, ReviewStatus>(
            "cancel_review",
            "Stop a review that `start_review` began. The answers that have arrived are kept for the next one.",
        ),
    ]
}

impl Background {
    pub(super) async fn start(&self, tools: &Tools, arguments: ReviewArguments) -> Result<ReviewStatus> {
        let mut reviews = self.reviews.lock().await;
        if reviews.values().filter(|review| !review.phase.borrow().has_ended()).count() >= MAX_UNFINISHED {
            return Err(Error::input(format!("{MAX_UNFINISHED} reviews are already under way or waiting"))
                .hint("wait for them with `review_status`, or stop one with `cancel_review`"));
        }
        let (sender, phase) = watch::channel(Phase::Running("waiting for its turn".to_owned()));
        let ticket = reviews.last_key_value().map_or(1, |(latest, _)| latest + 1);
        let started = Started { ticket, phase, cancel: self.stop.child_token() };
        let status = started.status();
        let tools = tools.clone();
        let cancel = started.cancel.clone();
        task::spawn(async move {
            let steps = sender.clone();
            let events = Arc::new(move |event| {
                steps.send_modify(|phase| {
                    if let Phase::Running(step) = phase {
                        *step = progress::describe(&event);
                    }
                });
            });
            let outcome = tools.review(arguments, cancel, events).await;
            sender.send_replace(Phase::Ended(outcome.map(|result| json!(result))));
        });
        reviews.insert(ticket, started);
        reviews.retain(|kept, review| ticket - kept < MAX_KEPT || !review.phase.borrow().has_ended());
        status
    }

    pub(super) async fn status(&self, arguments: StatusArguments) -> Result<ReviewStatus> {
        let wait = match arguments.wait_seconds {
            0 => LONGEST_WAIT,
            seconds => Duration::from_secs(seconds).min(LONGEST_WAIT),
        };
        self.find(&arguments.review).await?.status_within(wait).await
    }

    pub(super) async fn cancel(&self, arguments: TicketArguments) -> Result<ReviewStatus> {
        let review = self.find(&arguments).await?;
        review.cancel.cancel();
        review.status_within(LONGEST_WAIT).await
    }

    pub(super) fn cancel_all(&self) {
        self.stop.cancel();
    }

    async fn find(&self, TicketArguments { ticket }: &TicketArguments) -> Result<Started> {
        let reviews = self.reviews.lock().await;
        let found = if *ticket == 0 { reviews.values().next_back() } else { reviews.get(ticket) };
        found.cloned().ok_or_else(|| {
            Error::input("this server has started no such review")
                .hint("call `start_review`; answers that were paid for earlier are used again")
        })
    }
}

impl Phase {
    fn has_ended(&self) -> bool {
        matches!(self, Self::Ended(_))
    }
}

impl Started {
    async fn status_within(mut self, wait: Duration) -> Result<ReviewStatus> {
        let has_vanished =
            matches!(tokio::time::timeout(wait, self.phase.wait_for(Phase::has_ended)).await, Ok(Err(_)));
        if has_vanished {
            return Err(Error::failure("the review stopped in mid-work"));
        }
        self.status()
    }

    /// A review that failed gives the error that `review` would have given.
    fn status(&self) -> Result<ReviewStatus> {
        let status = |state| ReviewStatus { ticket: self.ticket, state, progress: None, result: None };
        match self.phase.borrow().clone() {
            Phase::Running(step) => Ok(ReviewStatus { progress: Some(step), ..status(State::Running) }),
            Phase::Ended(Ok(result)) => Ok(ReviewStatus { result: Some(result), ..status(State::Done) }),
            Phase::Ended(Err(error)) if error.kind == ErrorKind::Interrupted => Ok(status(State::Cancelled)),
            Phase::Ended(Err(error)) => Err(error),
        }
    }
}
