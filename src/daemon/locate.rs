//! Finds the change that an order names, for a review of it or for the gate.

use std::path::PathBuf;

use super::Daemon;
use crate::change::{self, Target};
use crate::model::wire::Submission;
use crate::model::{Order, Result, Subject, Tree};
use crate::review::gate::Question;
use crate::store::Run;

impl Daemon {
    /// The folder to work in, and the target there. `patch` gives the text of an order that is one.
    pub(super) fn locate(&self, order: &Order, patch: impl FnOnce() -> Result<String>) -> Result<(PathBuf, Target)> {
        let repo = order.repo.as_deref().map(|name| self.repo(name)).transpose()?;
        // A restored store comes without its copies.
        repo.iter().filter(|repo| !self.mirror(repo).is_ready()).try_for_each(|repo| self.fetch(repo).map(drop))?;
        let target = match &order.subject {
            Subject::Commits { base: None, head } | Subject::Shadow { head, .. } => Target::Proposed(head.clone()),
            Subject::Commits { base: Some(base), head } => {
                // Policy is read where a range starts. That must be the tip, since an author chooses the fork.
                let onto = order.onto.as_deref().unwrap_or("HEAD");
                let fork = repo.as_ref().and_then(|repo| self.mirror(repo).merge_base(onto, head));
                let is_fork = fork.as_ref() == Some(base);
                Target::Range(if is_fork { format!("{onto}...{head}") } else { format!("{base}..{head}") })
            }
            Subject::Patch { .. } if repo.is_none() => Target::LonePatch(patch()?.into_bytes()),
            Subject::Patch { .. } => Target::Patch { name: "diff".to_owned(), bytes: patch()?.into_bytes() },
        };
        Ok((repo.map_or(self.folder.clone(), |repo| self.mirror(&repo).dir), target))
    }

    pub(super) fn question_of_request(&self, request: &Submission) -> Result<Question> {
        let order = self.order_for(request)?;
        let (dir, target) = self.locate(&order, || Ok(request.diff.clone().unwrap_or_default()))?;
        let mut resolved = change::resolve(&dir, &target)?;
        resolved.change.description = order.description;
        Question::about(&resolved, self.config.clone())
    }

    /// Under the policy that a new review of the same order would have.
    pub(super) fn question_of_run(&self, run: &Run) -> Result<Question> {
        let order = self.store.job(&run.report.run)?.map(|job| job.order);
        let base = match order.filter(|order| matches!(order.subject, Subject::Commits { .. })) {
            Some(order) => {
                let (dir, target) = self.locate(&order, || Ok(String::new()))?;
                change::resolve(&dir, &target)?.trusted
            }
            None => {
                let repo = self.repos()?.into_iter().find(|repo| repo.repository == run.report.repository);
                repo.map(|repo| change::checked_out_tree(&self.mirror(&repo).dir)).transpose()?.flatten()
            }
        };
        Question::of_run(run, self.config.clone(), base.as_deref().map(|tree| tree as &dyn Tree))
    }
}
