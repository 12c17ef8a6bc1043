//! `init --agent`. `vendor_clis/agents.rs` has the real agents load what it writes.

use std::fs;

use serde_json::{Value, json};

use crate::support::World;

#[test]
fn agents_get_the_server_and_a_skill_and_keep_what_they_had() {
    let world = World::with_change();
    let ours = "# Ours\n[mcp_servers.db]\ncommand = 'db'\n";
    world.write(".codex/config.toml", ours).write(".claude/skills/tribunal/SKILL.md", "Our own skill");
    let shared = world.file("shared.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#);
    std::os::unix::fs::symlink(&shared, world.path("repo/.mcp.json")).unwrap();
    let init = || world.run(&["-C", "src", "init", "--agent", "claude,codex,gemini", "--format", "json"]).json();
    let counts = |written: Value| ["created", "changed", "kept"].map(|key| written[key].as_array().unwrap().len());
    let read = |path: &str| fs::read_to_string(world.path(path)).unwrap();

    assert_eq!(counts(init()), [2, 2, 1]);

    let servers = json!({"db": {"command": "db"}, "tribunal": {"command": "tribunal", "args": ["mcp"]}});
    assert_eq!(serde_json::from_str::<Value>(&read("shared.json")).unwrap()["mcpServers"], servers);
    assert!(read("repo/.codex/config.toml").starts_with(&format!("{ours}\n[mcp_servers.tribunal]\n")));
    assert_eq!(read("repo/.claude/skills/tribunal/SKILL.md"), "Our own skill");
    assert!(read("repo/.agents/skills/tribunal/SKILL.md").contains("Stop after three rounds"));
    assert!(!world.path("repo/.tribunal.yaml").exists());
    assert_eq!(counts(init()), [0, 0, 5]);

    world.write(".gemini/settings.json", "{\n  oops");
    fs::remove_file(world.path("repo/.codex/config.toml")).unwrap();
    let stopped = world.run(&["init", "--agent", "codex,gemini"]);
    stopped.assert_fails(2, "line 2");
    assert!(stopped.stderr.starts_with(&format!("Wrote {}", world.path("repo/.codex/config.toml").display())));
    assert_eq!(read("repo/.gemini/settings.json"), "{\n  oops");
}
