//! The two questions of shadow validation. Neither comes with a workspace, so the engine runs in an
//! empty directory and has no tools.

use super::Caller;
use crate::config::EngineSpec;
use crate::engine::{Failure, Question, Request, answer};
use crate::model::shadow::{Assessment, Draft};

impl Caller {
    pub(crate) async fn shadow_developer(
        &self,
        engine: &EngineSpec,
        prompt: String,
        module: &str,
        files: &[String],
    ) -> Result<Draft, Failure> {
        let question = Question::ShadowDeveloper { module: module.to_owned(), files: files.to_vec() };
        self.ask(engine, Request { prompt, question, workspace: None }, &|text| answer::shadow::draft(text, files))
            .await
    }

    pub(crate) async fn shadow_reviewer(
        &self,
        engine: &EngineSpec,
        prompt: String,
        module: &str,
        files: &[String],
    ) -> Result<Assessment, Failure> {
        let question = Question::ShadowReviewer { module: module.to_owned(), files: files.to_vec() };
        self.ask(engine, Request { prompt, question, workspace: None }, &answer::shadow::assessment).await
    }
}
