//! Repositories large enough for their index and snapshot to be kept between reviews.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use crate::support::{Models, World, fake_token};

fn large_world() -> World {
    let world = World::new();
    for n in 0..520 {
        world.write(&format!("lib/area_{}/part_{n}.py", n % 7), format!("def part_{n}(values):\n    return {n}\n"));
    }
    world.commit("Add the parts").git(&["checkout", "-q", "-b", "topic"]);
    world
}

fn cached(world: &World, kind: &str) -> PathBuf {
    let inside = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let shelf = inside(world.path("tmp")).flat_map(inside).find(|it| it.extension().unwrap() == kind).unwrap();
    inside(shelf).find(|it| it.is_dir()).unwrap()
}

#[test]
fn the_index_finds_old_and_new_files_and_outlives_damage() {
    let world = large_world();
    let models = Models::seat(&world, &["a"]);
    let context_of = |callee: &str| {
        world.write("app.py", format!("def main():\n    return {callee}([])\n")).commit("Call it");
        world.review(&["--commit", "HEAD"]);
        models.take_calls().into_iter().find(|call| call.role == "review").unwrap().prompt
    };
    assert!(context_of("part_41").contains("def part_41(values)"));
    world.write("lib/late.py", "def latecomer(values):\n    return 0\n").commit("Add another");
    assert!(context_of("latecomer").contains("def latecomer(values)"));

    let segments = || fs::read_dir(cached(&world, "indexes")).unwrap().map(|it| it.unwrap().path()).collect::<Vec<_>>();
    let [segment] = &segments()[..] else { panic!("the index was made more than once") };
    fs::write(segment, &fs::read(segment).unwrap()[..5000]).unwrap();
    assert!(context_of("part_42").contains("def part_42(values)"));
}

#[test]
fn a_kept_snapshot_always_holds_exactly_the_head() {
    let world = large_world();
    let listing = world.path("listing");
    let answer = r#"{"reviewed": ["app.py"], "findings": [], "scores": [{"criterion": "correctness", "score": 5}]}"#;
    let list = format!("[ -f app.py ] && grep -R . | sort > {}", listing.display());
    let engine = world.script("engine", &format!("cat >/dev/null; {list}; echo '{answer}'"));
    world.config(&format!("engines: {{a: {{kind: command, command: [{engine}], family: a}}}}\npanel: [a]"));
    let seen = |app: &str| {
        world.write("app.py", app).commit("Edit");
        world.review(&["--commit", "HEAD", "--recipe", "quick"]);
        fs::read_to_string(&listing).unwrap()
    };
    let expected = || {
        String::from_utf8(
            world.sealed("sh").args(["-c", "grep -R --exclude-dir=.git . | sort"]).output().unwrap().stdout,
        )
        .unwrap()
    };

    world.write("docs/guide/a.md", "Guide\n").write("notes", "Notes\n");
    symlink("notes", world.path("repo/link")).unwrap();
    assert_eq!(seen("A = 1\n"), expected());
    let untouched = cached(&world, "snapshots").join("files/lib/area_0/part_0.py");
    let written_at = || fs::metadata(&untouched).unwrap().modified().unwrap();
    let first = written_at();

    // A folder becomes a file, a file a folder, and a link a folder.
    world.git(&["rm", "-rq", "docs", "notes", "link", "lib/area_1/part_1.py"]);
    world.write("docs", "Docs\n").write("notes/today.md", "Today\n").write("link/inner.md", "Inner\n");
    assert_eq!(seen("A = 2\n"), expected());
    assert_eq!(written_at(), first);

    assert!(!seen(&format!("TOKEN = '{}'\n", fake_token())).contains(&fake_token()));

    // As a cleaner of temporary files would.
    fs::set_permissions(untouched.parent().unwrap(), fs::Permissions::from_mode(0o700)).unwrap();
    fs::remove_file(&untouched).unwrap();
    assert_eq!(seen("A = 3\n"), expected());
    world.sealed("chmod").args(["-R", "u+w"]).arg(world.path("tmp")).status().unwrap();
}
