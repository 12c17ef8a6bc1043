//! The repositories that tests start from. Git makes the common ones once, and each test gets a copy.

use std::fs;
use std::sync::LazyLock;

use super::{STATS, STATS_WITH_MEAN, World};

static EMPTY: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let world = World::without_repository();
    world.git(&["init", "-q", "-b", "main"]);
    for sample in fs::read_dir(world.path("repo/.git/hooks")).unwrap() {
        fs::remove_file(sample.unwrap().path()).unwrap();
    }
    world.packed()
});
static WITH_CHANGE: LazyLock<Vec<u8>> = LazyLock::new(|| World::with_base(&[]).packed());

impl World {
    /// An empty repository on `main`.
    pub(crate) fn new() -> Self {
        Self::unpacked(&EMPTY)
    }

    /// The branch `topic` is checked out, and adds `mean` to `src/stats.py`.
    pub(crate) fn with_change() -> Self {
        Self::unpacked(&WITH_CHANGE)
    }

    /// As `with_change`, with more files on `main`.
    pub(crate) fn with_base(files: &[(&str, &str)]) -> Self {
        let world = Self::new();
        for (path, text) in files {
            world.write(path, text);
        }
        world.write("src/stats.py", STATS).commit("Add total");
        world.git(&["checkout", "-q", "-b", "topic"]);
        world.write("src/stats.py", STATS_WITH_MEAN).commit("Add mean");
        world
    }

    fn without_repository() -> Self {
        // Not under /tmp, where Codex refuses to keep a home.
        let world = Self { root: tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap() };
        for folder in ["repo", "home", "engines", "tmp", "tribunal"] {
            fs::create_dir(world.path(folder)).unwrap();
        }
        world
    }

    fn packed(self) -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        archive.append_dir_all("", self.path("repo")).unwrap();
        archive.into_inner().unwrap()
    }

    fn unpacked(archive: &[u8]) -> Self {
        let world = Self::without_repository();
        tar::Archive::new(archive).unpack(world.path("repo")).unwrap();
        world
    }
}
