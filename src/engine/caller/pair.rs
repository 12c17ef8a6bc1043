//! The questions of pair mode.

use super::Caller;
use crate::config::EngineSpec;
use crate::engine::{ClaimRef, Failure, Question, Request, Workspace, answer};
use crate::model::{Confirmation, FixAnswer};

impl Caller {
    pub(crate) async fn fix(
        &self,
        engine: &EngineSpec,
        prompt: String,
        claim: ClaimRef,
        workspace: Workspace,
    ) -> Result<FixAnswer, Failure> {
        let request = Request { prompt, question: Question::Fix { claims: vec![claim] }, workspace: Some(workspace) };
        self.ask(engine, request, &answer::fix).await
    }

    pub(crate) async fn confirm(
        &self,
        engine: &EngineSpec,
        prompt: String,
        claim: ClaimRef,
        workspace: Workspace,
    ) -> Result<Confirmation, Failure> {
        let question = Question::Confirm { claims: vec![claim] };
        self.ask(engine, Request { prompt, question, workspace: Some(workspace) }, &answer::confirmation).await
    }
}
