//! One side of a change, ready to run proofs on. Each run gets a copy of its own.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

use super::lab::{self, Lab, PROJECT, Purpose};
use super::setup::Setup;
use crate::change::classify::role_of;
use crate::change::snapshot::Snapshot;
use crate::model::{FileRole, ProofFile, ProofRun, ProofScript, Result, Tree, text};
use crate::sys::confine::Layer;
use crate::sys::folder;
use crate::sys::task;
use crate::sys::task::blocking;

const LIST_TOOLS: &str = "for tool in python3 python pytest node npx tsc tsx deno bun ruby perl php cc c++ make cmake \
    cargo rustc go java javac dotnet bash git; do command -v $tool >/dev/null && echo $tool; done; true";

pub(crate) struct Bench<'a> {
    pub(super) lab: &'a Lab,
    pub(super) tree: Arc<Snapshot>,
    pub(super) setup: Setup,
}

impl Lab {
    /// `work` names the line of work, unless the tree is one that has been merged.
    pub(crate) async fn bench(&self, tree: Arc<Snapshot>, work: Option<&str>) -> Result<Bench<'_>> {
        Ok(Bench { lab: self, setup: self.set_up(&tree, work).await?, tree })
    }
}

impl<'a> Bench<'a> {
    /// For a later version of this tree. It needs no set-up of its own unless its dependencies differ.
    pub(super) async fn for_change(&self, tree: Arc<Snapshot>, work: &str) -> Result<Bench<'a>> {
        match self.lab.dependencies_digest(&self.tree)? == self.lab.dependencies_digest(&tree)? {
            true => Ok(Bench { lab: self.lab, tree, setup: self.setup.clone() }),
            false => self.lab.bench(tree, Some(work)).await,
        }
    }

    /// The inner error says why nothing can run on this side.
    pub(super) async fn tools(&self) -> Result<std::result::Result<Vec<String>, String>> {
        let listed = self.run(&ProofScript { files: Vec::new(), command: LIST_TOOLS.to_owned() }).await?;
        let last_lines: Vec<&str> = listed.output.lines().collect();
        let last_lines = text::one_line(&last_lines[last_lines.len().saturating_sub(6)..].join(" "));
        Ok(match listed.passes() {
            true => Ok(listed.output.split_whitespace().map(str::to_owned).collect()),
            false if last_lines.is_empty() => Err(listed.fault.unwrap_or_default()),
            false => Err(format!("{}: {last_lines}", listed.fault.unwrap_or_default())),
        })
    }

    /// Relative to the project, or absolute.
    pub(super) fn installed_folders(&self) -> Vec<String> {
        let layers = self.layers();
        let inside = layers.iter().filter_map(|layer| layer.at.strip_prefix(PROJECT).ok());
        inside.chain(self.lab.room.read_only.iter().map(|it| it.as_path())).map(|it| it.display().to_string()).collect()
    }

    /// The script's files take the place of any that the tree has, as when a developer has kept the proof.
    pub(crate) async fn run(&self, script: &ProofScript) -> Result<ProofRun> {
        if let Err(failed) = &self.setup {
            return Ok(blame("the set-up command", failed.clone()));
        }
        let _turn = self.lab.runs.acquire().await;
        let (scratch, layers) = (lab::scratch()?, self.layers());
        let project = scratch.path().join(PROJECT);
        let (tree, to) = (self.tree.clone(), project.clone());
        blocking(move || tree.write_runnable(&to)).await?;
        if let Some(build) = &self.lab.settings.build {
            let built = self.lab.run(build, scratch.path(), &layers, Purpose::Proof).await?;
            if !built.passes() {
                return Ok(blame("the build command", built));
            }
        }
        for file in &script.files {
            if let Err(cause) = add(scratch.path(), file) {
                return Ok(ProofRun::faulty(format!("{} cannot be added: {cause}", file.path)));
            }
        }

        let paths = self.tree.paths()?;
        // Package managers rewrite lock files as they please.
        let guarded = paths.iter().filter(|path| role_of(path) != FileRole::Lock);
        let before: Vec<_> = guarded.map(|path| (path, stamp(&project.join(path)))).collect();
        let ran = self.lab.run(&script.command, scratch.path(), &layers, Purpose::Proof).await?;
        let changed: Vec<&String> =
            before.into_iter().filter(|(path, was)| stamp(&project.join(path)) != *was).map(|(path, _)| path).collect();
        // A build can leave many files to remove.
        let _ = task::discard(scratch).await;
        Ok(match changed.is_empty() {
            true => ran,
            false => {
                let fault = format!("it changed {}, and a proof may only add files", text::sample(&changed));
                ProofRun { exit_code: None, fault: Some(fault), ..ran }
            }
        })
    }

    fn layers(&self) -> Vec<Layer> {
        let installed = self.setup.iter().flat_map(|installed| &installed.layers);
        installed.chain(&self.lab.room.layers).cloned().collect()
    }
}

/// The exit code of another command is never taken for the proof's.
fn blame(command: &str, failed: ProofRun) -> ProofRun {
    let how = failed.exit_code.map(|code| format!("exit {code}")).or(failed.fault).unwrap_or_default();
    ProofRun { exit_code: None, fault: Some(format!("{command} failed: {how}")), ..failed }
}

fn add(scratch: &Path, file: &ProofFile) -> io::Result<()> {
    if !file.has_plain_path() {
        return Err(io::Error::other("it is not a plain path inside the project"));
    }
    let inner = Path::new(PROJECT).join(&file.path);
    folder::make_inside(scratch, inner.parent().unwrap_or(&inner))?;
    let _ = fs::remove_file(scratch.join(&inner));
    File::options()
        .write(true)
        .create_new(true)
        .mode(0o755)
        .open(scratch.join(inner))?
        .write_all(file.content.as_bytes())
}

/// It changes with any write, even one that is undone.
fn stamp(path: &Path) -> Option<(u64, i64, i64)> {
    path.symlink_metadata().ok().map(|about| (about.ino(), about.ctime(), about.ctime_nsec()))
}
