//! What engines could really do in this run, beside what they were meant to do.

use super::Caller;
use crate::model::{Call, EngineAccess, Limitation, Reason, Role, Sorting};

impl Caller {
    /// A reviewer's access is that of its reviews, and any other engine's is that of all its answers.
    /// `recalled` is the access of an earlier review that this run used in place of a new one.
    pub(crate) fn access(&self, engine: &str, recalled: Option<EngineAccess>) -> EngineAccess {
        let state = self.state();
        let calls = || state.calls.iter().filter(|call| call.engine == engine && call.failure.is_none());
        let has_reviewed = calls().any(|call| call.role == Role::Review);
        if let Some(access) = recalled.filter(|_| !has_reviewed) {
            return access;
        }
        let counts = |role: Role| role == Role::Review || !has_reviewed;
        let was_meant_to = state.answered_with_repository.iter().any(|(name, role)| name == engine && counts(*role));
        let could_not = calls().any(|call| counts(call.role) && lacked_repository(call));
        if was_meant_to && !could_not { EngineAccess::Repository } else { EngineAccess::PromptOnly }
    }

    /// Everything that an engine had to do without, each thing once.
    pub(crate) fn warnings(&self) -> Vec<Reason> {
        let mut warnings: Vec<Reason> = self.state().calls.iter().flat_map(warnings_of).collect();
        warnings.order_by(|a, b| a.message.cmp(&b.message));
        warnings.dedup();
        warnings
    }
}

fn lacked_repository(call: &Call) -> bool {
    call.limitations.iter().any(|limitation| matches!(limitation, Limitation::Repository(_)))
}

pub(super) fn warnings_of(call: &Call) -> impl Iterator<Item = Reason> {
    let engine = &call.engine;
    call.limitations.iter().map(move |limitation| match limitation {
        Limitation::Repository(why) => {
            Reason::new("prompt_only", format!("{engine} answered without reading the repository, because {why}"))
        }
        Limitation::Other(what) => Reason::new("engine_limited", format!("{engine} {what}")),
    })
}
