//! The engine that writes fixes, and those that may verify them.

use std::sync::Arc;

use super::{Item, Worktree, prompts};
use crate::change::Export;
use crate::change::authorship::may_be_one_model;
use crate::change::snapshot::Snapshot;
use crate::config::{Config, EngineSpec};
use crate::engine::{Caller, ClaimRef, Workspace};
use crate::mask::mask;
use crate::model::{Confirmation, EngineStatus, Finding, FixPatch, Report, Result, Sorting, Tree};
use crate::review::default_panel;

/// A driver whose edits cannot be used is told why, and asked once more.
const DRAFTS: usize = 2;

pub(crate) struct Crew {
    pub(crate) driver: EngineSpec,
    /// The first is asked, and the others stand in. Never empty.
    verifiers: Vec<EngineSpec>,
}

/// What came of asking the driver.
pub(crate) enum Offer {
    Patch {
        summary: String,
        patch: FixPatch,
    },
    /// It answered, and this says why there is no patch.
    Nothing(String),
    /// It did not answer.
    Failed(String),
}

impl Crew {
    /// `None` if no other model could verify this driver's work.
    pub(crate) fn around(driver: &EngineSpec, config: &Config, report: &Report) -> Option<Self> {
        let reviewed = report.engines.iter().filter(|it| it.status != EngineStatus::Failed).map(|it| &it.name);
        let named = reviewed.chain(config.panel.iter().flatten()).filter_map(|name| config.engine(name).ok().cloned());
        let found = if config.panel.is_some() { Vec::new() } else { default_panel(config) };
        let mut verifiers: Vec<EngineSpec> = Vec::new();
        for engine in named.chain(found) {
            if !verifiers
                .iter()
                .chain([driver])
                .any(|seated| may_be_one_model([seated, &engine].map(|it| (it.family.as_str(), it.model.as_deref()))))
            {
                verifiers.push(engine);
            }
        }
        verifiers.order_by_key(|engine| engine.family == driver.family);
        (!verifiers.is_empty()).then(|| Self { driver: driver.clone(), verifiers })
    }

    pub(crate) fn verifier(&self) -> &str {
        self.verifiers.first().map_or("", |engine| &engine.name)
    }

    /// Writes nothing.
    pub(crate) async fn draft(&self, caller: &Caller, worktree: &Worktree, item: &Item) -> Result<Offer> {
        let (finding, name) = (&item.finding, &self.driver.name);
        let snapshot = worktree.snapshot()?;
        let file = snapshot.read(&finding.path)?;
        let (workspace, _export) = workspace(&snapshot, &self.driver)?;
        let (mut setbacks, mut problem) = (item.note.setbacks.clone(), String::new());
        for _ in 0..DRAFTS {
            let prompt = prompts::drive(&self.driver, item, &setbacks, &file);
            let answer =
                match caller.checked(caller.fix(&self.driver, prompt, claim(finding), workspace.clone()).await)? {
                    Ok(answer) => answer,
                    Err(failure) => return Ok(Offer::Failed(failure)),
                };
            let summary = mask(&answer.summary).into_owned();
            if answer.edits.is_empty() {
                return Ok(Offer::Nothing(format!("{name} changed nothing. {summary}")));
            }
            match worktree.draft(&snapshot, &finding.id, &answer.edits) {
                Ok(patch) => return Ok(Offer::Patch { summary, patch }),
                Err(found) => problem = found,
            }
            setbacks.push(format!("Its edits could not be used: {problem}"));
        }
        Ok(Offer::Nothing(format!("The edits of {name} cannot be used: {problem}")))
    }

    /// The first verifier that answers and its ruling on the applied patch, or else why none did.
    pub(crate) async fn verify(
        &self,
        caller: &Caller,
        worktree: &Worktree,
        finding: &Finding,
        patch: &FixPatch,
    ) -> Result<Result<(&str, Confirmation), String>> {
        let snapshot = worktree.snapshot()?;
        let file = snapshot.read(&finding.path)?;
        let mut failures = Vec::new();
        for engine in &self.verifiers {
            let (workspace, _export) = workspace(&snapshot, engine)?;
            let prompt = prompts::confirm(engine, finding, &mask(&patch.diff), &file);
            match caller.checked(caller.confirm(engine, prompt, claim(finding), workspace).await)? {
                Ok(Confirmation { ruling, reason }) => {
                    return Ok(Ok((&engine.name, Confirmation { ruling, reason: mask(&reason).into_owned() })));
                }
                Err(failure) => failures.push(failure),
            }
        }
        Ok(Err(failures.join("; ")))
    }
}

/// The export must outlive the call.
fn workspace(snapshot: &Arc<Snapshot>, engine: &EngineSpec) -> Result<(Workspace, Option<Export>)> {
    let export = engine.reads_snapshot().then(|| snapshot.export()).transpose()?;
    let dir = export.as_ref().map(|export| export.path().to_owned());
    Ok((Workspace { digest: snapshot.digest(), dir, tree: snapshot.clone() }, export))
}

fn claim(finding: &Finding) -> ClaimRef {
    ClaimRef { id: finding.id.clone(), path: finding.path.clone(), line: finding.line, title: finding.title.clone() }
}
