//! `init --hooks` and `init --remove-hooks`.
//!
//! A hook gets one line at its top, which hands over to `tribunal hook`. That runs the same file again
//! with the line switched off, so an existing hook keeps its name, its arguments and its input, on
//! which hook managers depend.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::Written;
use crate::cli::hook::{Hook, SKIP_VARIABLE};
use crate::cli::output::replace_file;
use crate::git::Repository;
use crate::model::{Error, Result};
use crate::sys::rewrite::unwritable;

/// This mark ends every line that Tribunal writes in a hook, except the `#!` line of a new file.
const MARK: &str = "# added by `tribunal init --hooks`";
const SHEBANG: &str = "#!/bin/sh\n";
const SHELLS: &[&str] = &["sh", "bash", "dash", "ksh", "zsh", "ash"];
/// An existing hook that cannot take a line of shell is moved aside, and gets this suffix.
const MOVED_SUFFIX: &str = "before-tribunal";

pub(super) fn install(repository: &Repository, hooks: &[Hook], written: &mut Written) -> Result<()> {
    let (folder, is_private) = repository.hooks_folder()?;
    if folder.exists() && !folder.is_dir() {
        return Err(Error::input(format!("hooks are turned off: {} is not a folder", folder.display()))
            .hint("change or unset core.hooksPath"));
    }
    fs::create_dir_all(&folder).map_err(|cause| unwritable(&folder, &cause))?;
    // The hook falls back on this program's full path, since graphical git clients often have a short PATH. The path is
    // left out if the hooks folder may be shared with other machines.
    let program = std::env::current_exe().ok().filter(|_| is_private);
    let hooks = if hooks.is_empty() { &[Hook::PreCommit, Hook::PrePush] } else { hooks };
    for hook in hooks {
        install_one(&folder.join(hook.name()), &line(*hook, program.as_deref()), written)?;
    }
    if !is_private {
        written.advise(format!(
            "{} may be shared, so this holds wherever that folder is used, with `tribunal` taken from PATH.",
            folder.display()
        ));
    }
    let effect = match hooks {
        [Hook::PostCommit] => "Each commit is reviewed in the background, and `tribunal findings` lists what is open.",
        _ => "A hook stops git only for REQUEST_CHANGES or BLOCK.",
    };
    written.advise(format!(
        "{effect} {SKIP_VARIABLE}=1 skips the review once, and `tribunal init --remove-hooks` takes it out."
    ));
    Ok(())
}

fn line(hook: Hook, program: Option<&Path>) -> String {
    let program = program.and_then(Path::to_str).filter(|path| !path.contains(['\'', '\n']));
    let fallback = program.map(|path| format!(" || command -v '{path}'")).unwrap_or_default();
    let find = format!("tribunal=$(command -v tribunal{fallback})");
    let run = format!(r#"exec "$tribunal" hook {} --timeout {} --after "$0" -- "$@""#, hook.name(), hook.budget());
    let warn = "echo 'tribunal is not on PATH, so nothing is reviewed' >&2";
    format!("[ -n \"${{{SKIP_VARIABLE}-}}\" ] || {{ {find} && {run}; {warn}; }} {MARK}\n")
}

fn install_one(path: &Path, line: &str, written: &mut Written) -> Result<()> {
    let name = path.display().to_string();
    let Ok(metadata) = path.symlink_metadata() else {
        written.created.push(name);
        return replace_file(path, format!("{SHEBANG}{line}").as_bytes(), 0o755);
    };
    let content = read(path)?;
    // A line added to a hook that is not executable would never run, and making it executable would enable that hook.
    let is_live = metadata.is_file() && metadata.mode() & 0o100 != 0;
    if lines(&content).any(is_marked) {
        written.kept.push(name);
    } else if let Some(first) = lines(&content).next().filter(|first| is_live && starts_a_shell(first)) {
        replace_file(path, &[first, line.as_bytes(), &content[first.len()..]].concat(), metadata.mode())?;
        written.changed.push(name);
    } else {
        let moved = moved(path);
        if moved.symlink_metadata().is_ok() {
            return Err(Error::input(format!("{name} cannot be moved aside, as {} exists", moved.display()))
                .hint("delete the one that is no longer wanted"));
        }
        fs::rename(path, &moved).map_err(|cause| unwritable(&moved, &cause))?;
        let chain = format!("[ ! -x \"$0.{MOVED_SUFFIX}\" ] || exec \"$0.{MOVED_SUFFIX}\" \"$@\" {MARK}\n");
        replace_file(path, format!("{SHEBANG}{line}{chain}").as_bytes(), 0o755)
            .inspect_err(|_| drop(fs::rename(&moved, path)))?;
        written.advise(format!("The earlier hook is now {}. If it is executable, it runs first.", moved.display()));
        written.created.push(name);
    }
    Ok(())
}

pub(super) fn remove(repository: &Repository, written: &mut Written) -> Result<()> {
    let (folder, _) = repository.hooks_folder()?;
    for path in Hook::value_variants().iter().map(|hook| folder.join(hook.name())) {
        let (name, content) = (path.display().to_string(), read(&path)?);
        let rest: Vec<u8> = lines(&content).filter(|line| !is_marked(line)).flatten().copied().collect();
        let failed = |cause| unwritable(&path, &cause);
        if rest == content {
            continue;
        } else if rest != SHEBANG.as_bytes() {
            replace_file(&path.canonicalize().map_err(failed)?, &rest, path.metadata().map_err(failed)?.mode())?;
            if moved(&path).symlink_metadata().is_ok() {
                let earlier = moved(&path).display().to_string();
                written.advise(format!("{name} has lines of yours, so it stays, and {earlier} no longer runs."));
            }
            written.changed.push(name);
        } else if moved(&path).symlink_metadata().is_ok() {
            fs::rename(moved(&path), &path).map_err(failed)?;
            written.changed.push(name);
        } else {
            fs::remove_file(&path).map_err(failed)?;
            written.removed.push(name);
        }
    }
    if written.changed.is_empty() && written.removed.is_empty() {
        written.advise(format!("No hook in {} was set up by Tribunal.", folder.display()));
    }
    Ok(())
}

fn moved(path: &Path) -> PathBuf {
    path.with_extension(MOVED_SUFFIX)
}

/// Reads a hook as bytes, so that a script in any encoding is written back unchanged. A missing file reads as empty.
fn read(path: &Path) -> Result<Vec<u8>> {
    if !path.is_file() {
        return Ok(Vec::new());
    }
    fs::read(path).map_err(|cause| Error::failure(format!("{} cannot be read: {cause}", path.display())))
}

fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split_inclusive(|byte| *byte == b'\n')
}

fn is_marked(line: &[u8]) -> bool {
    line.trim_ascii_end().ends_with(MARK.as_bytes())
}

fn starts_a_shell(line: &[u8]) -> bool {
    let line = String::from_utf8_lossy(line);
    let Some(command) = line.strip_prefix("#!").and_then(|rest| rest.strip_suffix('\n')) else { return false };
    let mut names = command.split_whitespace().filter_map(|word| word.rsplit('/').next());
    names.find(|name| *name != "env" && !name.starts_with('-')).is_some_and(|name| SHELLS.contains(&name))
}
