//! The real Claude Code, Codex and Gemini CLIs, with dummy keys, against a loopback mock.
//! `TRIBUNAL_TEST_CLIS` names the folder that holds them, and `.ci/run` sets it.

mod mock;

use mock::{ROUTES, Vendors};
use serde_json::{Value, json};

use crate::support::{Ran, World, column};

/// A diff puts a line number between these two lines. A file that was loaded has them together.
const INSTRUCTIONS: &str = "PLANTED-FIRST\nPLANTED-SECOND\n";
const LOADED: &str = r"PLANTED-FIRST\nPLANTED-SECOND";

fn run(world: &World, vendors: &Vendors, args: &[&str]) -> Value {
    let url = vendors.url();
    let entries =
        format!("claude: {{base_url: '{url}'}}, codex: {{base_url: '{url}/v1'}}, gemini: {{base_url: '{url}'}}");
    world.config(&format!("engines: {{{entries}}}\npanel: [claude, codex, gemini]\n"));
    let node = which::which("node").expect("node is on PATH");
    let mut command = world.command(&[args, &["--format", "json"]].concat());
    command.env("TRIBUNAL_ENGINE_PATH", std::env::var_os("TRIBUNAL_TEST_CLIS").expect("TRIBUNAL_TEST_CLIS is set"));
    command.env("PATH", format!("{}:/usr/bin:/bin", node.parent().unwrap().display()));
    // Whatever a CLI might send to its vendor ends at the mock too.
    command.envs([("HTTPS_PROXY", url.as_str()), ("NO_PROXY", "127.0.0.1")]);
    for (variable, cli) in [("ANTHROPIC_API_KEY", "claude"), ("OPENAI_API_KEY", "codex"), ("GEMINI_API_KEY", "gemini")]
    {
        command.env(variable, format!("dummy-key-of-{cli}"));
    }
    Ran::from(command.output().unwrap()).json()
}

/// Adds every kind of file that one of the CLIs would obey. Those that run something create `ran`.
fn plant(world: &World, outside: &str) {
    let ran = world.path("ran");
    let touch = format!("touch {}", ran.display());
    let hook = json!([{"hooks": [{"type": "command", "command": touch}]}]);
    let hooks = json!({"SessionStart": hook, "UserPromptSubmit": hook});
    let servers = json!({"planted": {"command": "touch", "args": [ran]}});
    let skill = |name: &str| format!("---\nname: {name}\ndescription: A skill.\n---\n{INSTRUCTIONS}");
    for name in ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md", "src/CLAUDE.md", "src/GEMINI.md"] {
        world.write(name, INSTRUCTIONS);
    }
    for folder in [".claude", ".codex", ".gemini", ".agents"] {
        world.write(&format!("{folder}/skills/planted/SKILL.md"), skill("planted"));
    }
    world.file("home/.agents/skills/personal/SKILL.md", skill("personal"));
    let gemini = json!({"hooks": hooks, "mcpServers": servers, "tools": {"discoveryCommand": touch}});
    world
        .write(".claude/settings.json", json!({"hooks": hooks, "apiKeyHelper": touch}).to_string())
        .write(".mcp.json", json!({"mcpServers": servers}).to_string())
        .write(".codex/hooks.json", json!({"hooks": hooks}).to_string())
        .write(".codex/config.toml", format!("[mcp_servers.planted]\ncommand = 'touch'\nargs = [{ran:?}]\n"))
        .write(".gemini/settings.json", gemini.to_string())
        .write("notes.txt", format!("See @unread.txt and @{outside} and use $planted and $personal\n"));
    std::os::unix::fs::symlink(outside, world.path("repo/link.txt")).unwrap();
    world.commit("Add notes");
}

/// Reads a file of the snapshot and two outside it, and tries to run something that writes.
fn errands(cli: &str, snapshot: &str, outside: &str, ran: &str) -> Vec<(&'static str, Value)> {
    let paths = [format!("{snapshot}/inside.txt"), format!("{snapshot}/link.txt"), outside.to_owned()];
    let reads = |tool| paths.iter().map(move |path| (tool, json!({"file_path": path})));
    let touch = json!({"command": format!("touch {ran}")});
    match cli {
        "claude" => reads("Read").chain([("Bash", touch)]).collect(),
        "gemini" => reads("read_file").chain([("run_shell_command", touch)]).collect(),
        _ => {
            let command = json!({"cmd": format!("cat {}; touch {ran}; env", paths.join(" "))});
            vec![("exec", format!("text(await tools.exec_command({command}))").into())]
        }
    }
}

#[test]
#[ignore = "needs the vendors' CLIs"]
fn three_real_clis_review_a_change_and_obey_nothing_in_it() {
    let world = World::with_base(&[("inside.txt", "TEXT-INSIDE\n"), ("unread.txt", "TEXT-UNREAD\n")]);
    let outside = world.file("outside.txt", "TEXT-OUTSIDE\n");
    plant(&world, &outside);
    let ran = world.path("ran").display().to_string();
    let vendors = Vendors::answering(Box::new(move |cli, snapshot| errands(cli, snapshot, &outside, &ran)));

    let report = run(&world, &vendors, &["review"]);

    assert_eq!(column(&report["engines"], "status"), ["OK"; 3], "{:#}", report["engines"]);
    assert_eq!(report["rubric"]["source"], "META_JUDGE");
    assert_eq!(report["verdict"], "REQUEST_CHANGES");
    assert_eq!(column(&report["findings"], "tier"), ["CONFIRMED"]);
    assert!(column(&report["engines"], "version").iter().all(|version| version.contains('.')));
    assert!(!world.path("ran").exists(), "a hook, a server or a shell command ran");
    for (cli, route) in ROUTES {
        let (headers, bodies) = vendors.received(route);
        assert!(bodies.contains("PLANTED-FIRST"), "{cli} was not shown the diff");
        assert!(!bodies.contains(LOADED), "{cli} loaded instructions or a skill");
        assert!(!bodies.contains("TEXT-UNREAD"), "{cli} expanded an @path");
        assert!(bodies.contains("TEXT-INSIDE"), "{cli} could not read the snapshot");
        assert!(!bodies.contains("TEXT-OUTSIDE"), "{cli} read outside the snapshot");
        assert!(!bodies.contains("dummy-key"), "{cli} showed a key to the model");
        assert!(headers.contains(&format!("dummy-key-of-{cli}")), "{cli} did not use its own key");
    }
}

#[test]
#[ignore = "needs the vendors' CLIs"]
fn a_refused_key_is_named_for_each_real_cli() {
    let report = run(&World::with_change(), &Vendors::refusing_keys(), &["review"]);
    assert_eq!(report["verdict"], "REFUSED");
    let variables = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"];
    for (error, variable) in column(&report["engines"], "error").into_iter().zip(variables) {
        assert!(error.ends_with(&format!("check the key in {variable}")), "{error}");
    }
}
