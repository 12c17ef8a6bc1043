//! The one stream of events that progress displays and logs consume.

use std::sync::Arc;
use std::time::Duration;

use super::{FailureKind, Role, Stage};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Event {
    /// The change to review has been worked out. The text describes it.
    Scoped(String),
    Stage(Stage),
    /// A step of proving has begun that may take a while and asks no engine. The text describes the step.
    Proving(String),
    /// An engine was given a question. `Answered` or `Failed` follows, once.
    Asked {
        engine: String,
        role: Role,
    },
    Retrying {
        engine: String,
        role: Role,
        cause: FailureKind,
        wait: Duration,
    },
    Answered {
        engine: String,
        role: Role,
        cached: bool,
    },
    Failed {
        engine: String,
        role: Role,
        cause: FailureKind,
        message: String,
    },
}

pub(crate) type Events = Arc<dyn Fn(Event) + Send + Sync>;
