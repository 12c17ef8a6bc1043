//! How `tribunal explain` gives its result: printed, or with the finding's proof written out.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use clap::Args;

use super::args::PlainOutput;
use crate::git::Repository;
use crate::model::{Error, Finding, ProofFile, Result};
use crate::report::terminal::{self, Explanation};
use crate::sys::folder;

#[derive(Args, Clone, Copy)]
pub(super) struct ExplainOutput {
    /// Add the files of the finding's proof to the repository, as a test to keep
    #[arg(long)]
    write_proof: bool,
    #[command(flatten)]
    output: PlainOutput,
}

impl ExplainOutput {
    pub(super) fn give(self, explanation: &Explanation) -> Result<()> {
        if !self.write_proof {
            return self.output.print(explanation, terminal::explanation);
        }
        let Finding { id, .. } = explanation.finding;
        let proof = explanation.finding.working_proof().ok_or_else(|| {
            Error::input(format!("finding {id} has no proof that shows it"))
                .hint("`tribunal review --prove` writes proofs")
        })?;
        let repository = Repository::discover(Path::new("."))?;
        let repository = repository.ok_or_else(|| Error::input("the proof can be written only in a git repository"))?;
        write_files(repository.root(), &proof.script.files)?;
        self.output.print(&proof.script, terminal::written_proof)
    }
}

/// Writes a proof's files without replacing any. If another file is in the way of one, none is written.
fn write_files(root: &Path, files: &[ProofFile]) -> Result<()> {
    let is_there =
        |file: &&ProofFile| fs::read(root.join(&file.path)).is_ok_and(|bytes| bytes == file.content.as_bytes());
    if let Some(file) = files.iter().find(|file| !file.has_plain_path()) {
        return Err(Error::input(format!("{} is not a path inside the repository", file.path)));
    }
    let missing: Vec<&ProofFile> = files.iter().filter(|file| !is_there(file)).collect();
    if let Some(file) = missing.iter().find(|file| root.join(&file.path).symlink_metadata().is_ok()) {
        return Err(
            Error::input(format!("{} exists, so the proof was not written", file.path)).hint("move it away first")
        );
    }
    for ProofFile { path, content } in missing {
        let write = || -> io::Result<()> {
            folder::make_inside(root, Path::new(path).parent().unwrap_or(Path::new("")))?;
            let mode = if content.starts_with("#!") { 0o777 } else { 0o666 };
            File::options().write(true).create_new(true).mode(mode).open(root.join(path))?.write_all(content.as_bytes())
        };
        write().map_err(|cause| Error::failure(format!("{path} cannot be written: {cause}")))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proof_replaces_nothing_and_stays_in_the_repository() {
        let [root, outside] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        fs::write(root.path().join("mine"), "mine").unwrap();
        std::os::unix::fs::symlink(outside.path(), root.path().join("linked")).unwrap();
        let write = |paths: &[&str]| {
            let file = |path: &&str| ProofFile { path: (*path).to_owned(), content: "proof".to_owned() };
            write_files(root.path(), &paths.iter().map(file).collect::<Vec<_>>())
        };
        for paths in [&["new", "mine"][..], &["../up"], &[".git/hooks/pre-commit"], &["linked/out"]] {
            assert!(write(paths).is_err(), "{paths:?}");
        }
        assert_eq!(fs::read_dir(root.path()).unwrap().count(), 2);
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
        write(&["tests/new"]).and_then(|()| write(&["tests/new"])).unwrap();
        assert_eq!(fs::read_to_string(root.path().join("tests/new")).unwrap(), "proof");
    }
}
