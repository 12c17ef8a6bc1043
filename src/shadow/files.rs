//! The files under a folder. No symbolic link is ever followed.

use std::fs;
use std::path::{Path, PathBuf};

use crate::config::file::{self, MIB};
use crate::model::{Error, Result};

const MAX_FILE_BYTES: usize = 64 * MIB;
const HISTORIES: [&str; 4] = [".git", ".hg", ".svn", ".jj"];

/// Paths are relative to the folder, and sorted.
#[derive(Default)]
pub(super) struct Listing {
    pub(super) folders: Vec<PathBuf>,
    pub(super) files: Vec<PathBuf>,
    pub(super) links: Vec<PathBuf>,
}

/// Leaves out version control, the folders that tools mark as caches, and those that `skips` names.
pub(super) fn list(root: &Path, skips: &[&str]) -> Result<Listing> {
    let (mut listing, mut waiting) = (Listing::default(), vec![PathBuf::new()]);
    while let Some(folder) = waiting.pop() {
        let unreadable = |cause| Error::input(format!("{}: cannot be read: {cause}", root.join(&folder).display()));
        for entry in fs::read_dir(root.join(&folder)).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let (kind, path) = (entry.file_type().map_err(unreadable)?, folder.join(entry.file_name()));
            if HISTORIES.iter().chain(skips).any(|name| entry.file_name() == *name) {
                continue;
            }
            if kind.is_symlink() {
                listing.links.push(path);
            } else if kind.is_file() {
                listing.files.push(path);
            } else if kind.is_dir() && !entry.path().join("CACHEDIR.TAG").exists() {
                listing.folders.push(path.clone());
                waiting.push(path);
            }
        }
    }
    [&mut listing.folders, &mut listing.files, &mut listing.links].into_iter().for_each(|paths| paths.sort());
    Ok(listing)
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>> {
    file::read(path, MAX_FILE_BYTES)
}

/// Fails if any part of the path below `root` is a link.
pub(super) fn refuse_links(root: &Path, path: &Path) -> Result<()> {
    match path.ancestors().find(|part| !part.as_os_str().is_empty() && root.join(part).is_symlink()) {
        Some(link) => Err(Error::input(format!("{}: is a symbolic link, and those are not followed", link.display()))),
        None => Ok(()),
    }
}
