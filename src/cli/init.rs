//! `tribunal init`. It never overwrites a file.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::Path;

use super::Place;
use super::args::PlainOutput;
use crate::change::Repository;
use crate::config::{POLICY_FILE, REPOSITORY_EXAMPLE, USER_EXAMPLE};
use crate::model::{Error, Result};

#[derive(Default, serde::Serialize)]
struct Written {
    created: Vec<String>,
    kept: Vec<String>,
}

pub(super) fn run(place: &Place, output: PlainOutput) -> Result<()> {
    let policy =
        Repository::discover(&place.dir)?.map(|repository| (repository.root().join(POLICY_FILE), REPOSITORY_EXAMPLE));
    let user = (place.named_config.clone().unwrap_or(place.home.config_file.clone()), USER_EXAMPLE);
    let mut written = Written::default();
    for (path, content) in policy.into_iter().chain([user]) {
        let list = match create(&path, content) {
            Ok(()) => &mut written.created,
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists && path.is_file() => &mut written.kept,
            Err(cause) => return Err(Error::failure(format!("{} cannot be written: {cause}", path.display()))),
        };
        list.push(path.display().to_string());
    }
    output.print(&written, |written, _| {
        let created = written.created.iter().map(|path| format!("Wrote {path}\n"));
        let kept = written.kept.iter().map(|path| format!("Kept {path}, which already exists\n"));
        created.chain(kept).collect::<String>()
            + "\nNext, `tribunal doctor` shows which engines are ready, and `tribunal review` reviews your work.\n"
    })
}

fn create(path: &Path, content: &str) -> std::io::Result<()> {
    path.parent().map(fs::create_dir_all).transpose()?;
    File::create_new(path)?.write_all(content.as_bytes())
}
