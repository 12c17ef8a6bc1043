//! What a project's .gitlab-ci.yml means for Tribunal's job.

use std::path::Path;

use serde::Deserialize;
use serde_yaml::Value;

use crate::config::yaml;
use crate::model::Result;

const FILE: &str = ".gitlab-ci.yml";
const DEFAULT_STAGE: &str = "test";

/// The project's own settings, or why they cannot be read.
pub(super) struct Pipeline(Result<Settings>);

#[derive(Default, Deserialize)]
struct Settings {
    #[serde(default)]
    stages: Vec<Value>,
    #[serde(default)]
    workflow: Value,
    include: Option<Value>,
}

impl Pipeline {
    pub(super) fn read(root: &Path) -> Self {
        let path = root.join(FILE);
        if !path.exists() {
            return Self(Ok(Settings::default()));
        }
        Self(yaml::read(&path).and_then(|text| {
            // A header that declares inputs may come first, as a document of its own.
            let last = text.rsplit_once("\n---").map_or(text.as_str(), |(_, last)| last);
            Ok(yaml::parse::<Option<Settings>>(FILE, last)?.unwrap_or_default())
        }))
    }

    /// Moves the job to the project's first stage if there is no stage `test`. GitLab rejects the whole configuration
    /// if a job names a stage that the project lacks.
    pub(super) fn fit(&self, job: &str) -> String {
        let stages = self.0.iter().flat_map(|settings| &settings.stages).filter_map(Value::as_str);
        // `.pre` and `.post` will not do, since GitLab does not run a pipeline that has jobs only in those stages.
        let stages: Vec<&str> = stages.filter(|stage| !matches!(*stage, ".pre" | ".post")).collect();
        match stages.first() {
            Some(first) if !stages.contains(&DEFAULT_STAGE) => {
                job.replace(&format!("stage: {DEFAULT_STAGE}"), &format!("stage: {}", serde_json::json!(first)))
            }
            _ => job.to_owned(),
        }
    }

    pub(super) fn advice(&self) -> Vec<String> {
        let check_stage = "If the project has no stage `test`, change the `stage` of both jobs.";
        let settings = match &self.0 {
            Ok(settings) => settings,
            Err(error) => return vec![format!("The project's stages could not be read ({error}). {check_stage}")],
        };
        let mut advice = vec![match settings.workflow.get("rules") {
            Some(_) => {
                format!("The workflow rules in {FILE} must allow merge request pipelines, or else the job never runs.")
            }
            None => "Jobs that have no rules will run in merge request pipelines too, so that they still gate merges."
                .to_owned(),
        }];
        if settings.stages.is_empty() && settings.include.is_some() {
            advice.push(format!("Included files were not read. {check_stage}"));
        }
        advice
    }
}
