//! `shadow merge`: resolves one module's blocks as the user has chosen.

use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::document::Document;
use super::edits::{self, Edit};
use super::files;
use super::markers::{Dialect, PREFIX, as_usual_id};
use super::survey::{Survey, Surveyed};
use super::trial::{self, Bench};
use crate::config::{ShadowSettings, shadow::check_id};
use crate::model::shadow::{BlockSides, Keep, Merge, MergedBlock, OpenBlock};
use crate::model::{Error, Reason, Result, Time, text};

const LOG: &str = "SYNCLOG";

/// A module's blocks, found to be well formed.
pub(crate) struct Pending {
    root: PathBuf,
    module: String,
    survey: Survey,
    /// In the order in which [`Pending::merge`] takes the choices.
    pub(crate) blocks: Vec<BlockSides>,
}

impl Pending {
    pub(crate) fn find(root: &Path, id: &str, settings: &ShadowSettings) -> Result<Self> {
        let id = id.strip_prefix(PREFIX).unwrap_or(id);
        let module = as_usual_id(id).unwrap_or(id.to_owned());
        check_id(&module).map_err(Error::input)?;
        refuse_part_of_project(root, &module, settings)?;
        let survey = Survey::of(root, settings, Some(&module))?;
        let files = survey.holding(&module).map_err(|error| error.hint("no file was changed"))?;
        if files.is_empty() {
            let mut open: Vec<String> = survey.blocks().map(|block| block.module).collect();
            open.sort();
            open.dedup();
            let error = Error::input(format!("{module} has no blocks under {}", root.display()));
            return Err(match (&open[..], &survey.links_out[..]) {
                ([], []) => error,
                ([], links) => error.hint(format!("symbolic links are not followed: {}", text::sample(links))),
                (open, _) => error.hint(format!("there are blocks of {}", text::sample(open))),
            });
        }
        let mut blocks = Vec::new();
        for file in files.iter().map(|file| &file.marked) {
            blocks.extend(file.blocks_of(&module).map(|block| BlockSides {
                at: OpenBlock { module: module.clone(), path: file.path.clone(), line: block.line() },
                original: file.document.text(block.side(Keep::Original)),
                shadow: file.document.text(block.side(Keep::Shadow)),
            }));
        }
        files::refuse_links(root, Path::new(LOG))?;
        Ok(Self { root: root.to_owned(), module, survey, blocks })
    }

    pub(crate) fn module(&self) -> &str {
        &self.module
    }

    /// The tests run first, on copies, so that the log has their result and an interruption changes nothing.
    pub(crate) async fn merge(
        &self,
        choices: &[Keep],
        settings: &ShadowSettings,
        cancel: &CancellationToken,
    ) -> Result<Merge> {
        let (mut edits, mut remaining) = (Vec::new(), choices.iter().copied());
        for file in self.survey.holding(&self.module)? {
            let keep = |_: &_| remaining.next().unwrap_or(Keep::Original);
            edits.push(file.becoming(file.marked.resolved(Some(&self.module), keep)));
        }
        let merged = |(block, kept): (&BlockSides, &Keep)| MergedBlock {
            path: block.at.path.clone(),
            line: block.at.line,
            kept: *kept,
        };
        let mut merge = Merge {
            module: self.module.clone(),
            files: edits.iter().map(|edit| edit.path.display().to_string()).collect(),
            blocks: self.blocks.iter().zip(choices).map(merged).collect(),
            before: None,
            after: None,
            regressions: Vec::new(),
            warnings: Vec::new(),
        };
        for link in &self.survey.links_out {
            merge.warnings.push(Reason::new("link_not_followed", format!("{link} leads out, and was left alone")));
        }
        if !self.has_card() {
            let message = format!("the card of {} is not under this folder, so any blocks in it remain", self.module);
            merge.warnings.push(Reason::new("card_not_found", message));
        }
        self.recheck(&mut merge, &edits, settings, cancel).await?;
        edits.push(self.log_entry(&merge)?);
        if cancel.is_cancelled() {
            return Err(Error::interrupted().hint("no file was changed"));
        }
        edits::commit(&self.root, &edits).map(|()| merge)
    }

    fn has_card(&self) -> bool {
        self.survey.files.iter().any(|Surveyed { marked, card_of, .. }| {
            marked.dialect == Dialect::Markdown
                && (card_of.as_ref() == Some(&self.module) || marked.mentions(&self.module))
        })
    }

    async fn recheck(
        &self,
        merge: &mut Merge,
        edits: &[Edit],
        settings: &ShadowSettings,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let configured = settings.modules_in(&self.root).find(|(id, _)| *id == self.module);
        let Some(commands) = configured.and_then(|(_, module)| settings.commands(module)) else { return Ok(()) };
        let bench = Bench { root: &self.root, commands, cancel };
        let baseline = bench.measure(&[]).await?;
        let (before, after) = (baseline.against(&baseline), bench.measure(edits).await?.against(&baseline));
        // The same code can only differ in speed by chance.
        let is_new_code =
            merge.blocks.iter().any(|it| it.kept == Keep::Shadow && Dialect::of(&it.path) == Some(Dialect::C));
        merge.regressions = trial::regressions(&before, &after);
        merge.regressions.retain(|regression| is_new_code || regression.code != trial::SLOWER);
        let sources = configured.iter().flat_map(|(_, module)| &module.sources).map(|path| path.as_str());
        if is_new_code && merge.regressions.is_empty() && bench.ignores(sources.collect::<Vec<_>>(), &baseline).await? {
            merge.regressions.push(Reason::new("not_built", trial::UNBUILT));
        }
        if before.tests.total == 0 {
            let message = "no test was seen to run before the merge, so no test can be seen to regress";
            merge.warnings.push(Reason::new("no_tests", message));
        }
        merge.warnings.extend(after.confinement.warning());
        (merge.before, merge.after) = (Some(before), Some(after));
        Ok(())
    }

    fn log_entry(&self, merge: &Merge) -> Result<Edit> {
        let path = self.root.join(LOG);
        let before = path.exists().then(|| files::read(&path)).transpose()?;
        let log = Document::new(before.clone().unwrap_or_default());
        let mut entry = format!("{} {}: {}\n", Time::now(), merge.module, merge.summary());
        for MergedBlock { path, line, kept } in &merge.blocks {
            entry += &format!("  {}:{line} {kept}\n", text::one_line(path));
        }
        if let Some(after) = &merge.after {
            entry += &format!("  tests: {} pass\n", after.tests);
        }
        for regression in &merge.regressions {
            entry += &format!("  regression: {}\n", text::one_line(&regression.message));
        }
        let mut rewrite = log.rewrite();
        rewrite.copy(log.all());
        rewrite.add(&entry);
        Ok(Edit { path: LOG.into(), before, after: rewrite.finish() })
    }
}

/// Below the project's folder, a merge would resolve only some of the blocks, and run no test.
fn refuse_part_of_project(here: &Path, id: &str, settings: &ShadowSettings) -> Result<()> {
    let Some(module) = settings.modules.0.get(id) else { return Ok(()) };
    let has_module =
        |folder: &&Path| module.sources.iter().chain([&module.card]).all(|path| folder.join(path.as_str()).exists());
    match here.ancestors().find(has_module).filter(|project| *project != here) {
        Some(project) => Err(Error::input(format!("this folder is only a part of the project that has {id}"))
            .hint(format!("run this in {}, or name that with -C", project.display()))),
        None => Ok(()),
    }
}
