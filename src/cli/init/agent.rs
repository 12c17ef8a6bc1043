//! `init --agent`: gives a coding agent the MCP server and a skill, in the repository's own files.

use std::fs;
use std::path::Path;

use clap::ValueEnum;
use serde_json::{Value, json};

use super::{Written, settings};
use crate::model::{Error, Result};
use crate::sys::rewrite::{stage, unwritable};

const SKILL: &str = include_str!("../../../config/skill.md");
const TIMEOUT_SECONDS: u64 = 1800;
/// The API keys to pass on. Codex and Gemini CLI give an MCP server a key only if their settings name its variable.
const KEYS: [&str; 3] = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"];
/// Variables that locate Tribunal's files and engines. Codex withholds these too unless they are named, and the server
/// would then use a different store from the user's commands.
const PLACES: [&str; 4] = ["TRIBUNAL_HOME", "TRIBUNAL_ENGINE_PATH", "XDG_CONFIG_HOME", "XDG_DATA_HOME"];

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Agent {
    Claude,
    Codex,
    Gemini,
}

impl Agent {
    fn settings_file(self) -> &'static str {
        match self {
            Self::Claude => ".mcp.json",
            Self::Codex => ".codex/config.toml",
            Self::Gemini => ".gemini/settings.json",
        }
    }

    /// Gemini CLI shares Codex's file, since it reads that folder too and warns of a skill that it finds twice.
    fn skill_file(self) -> &'static str {
        match self {
            Self::Claude => ".claude/skills/tribunal/SKILL.md",
            Self::Codex | Self::Gemini => ".agents/skills/tribunal/SKILL.md",
        }
    }

    /// The server's entry in the agent's settings. The team shares that file, so the program is taken from PATH and no
    /// key's value is written.
    fn server(self) -> Value {
        let mut server = json!({"command": "tribunal", "args": ["mcp"]});
        match self {
            Self::Claude => {}
            Self::Codex => {
                server["tool_timeout_sec"] = json!(TIMEOUT_SECONDS);
                server["env_vars"] = KEYS.into_iter().chain(PLACES).collect();
            }
            Self::Gemini => {
                server["timeout"] = json!(TIMEOUT_SECONDS * 1000);
                server["env"] = KEYS.into_iter().map(|key| (key, format!("${key}"))).collect();
            }
        }
        server
    }

    fn advice(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code asks once whether to use this project's MCP server.",
            Self::Codex => {
                "Codex reads its settings only in a project that you trust. If your engines need other variables, add \
                 them to `env_vars`."
            }
            Self::Gemini => {
                "Gemini CLI reads its settings only in a folder that you trust. If your engines need other keys, add \
                 them to `env`."
            }
        }
    }
}

pub(super) fn install(root: &Path, agents: &[Agent], written: &mut Written) -> Result<()> {
    for agent in agents {
        add_server(&root.join(agent.settings_file()), *agent, written)?;
        let skill = root.join(agent.skill_file());
        if !written.created.iter().chain(&written.kept).any(|path| Path::new(path) == skill) {
            written.create(&skill, SKILL)?;
        }
        written.advise(agent.advice());
    }
    written.advise(match which::which("tribunal") {
        Ok(_) => "Commit these files to give the whole team the same set-up.",
        Err(_) => "The agent starts `tribunal` from PATH, where it is not found now. Put it there first.",
    });
    Ok(())
}

fn add_server(path: &Path, agent: Agent, written: &mut Written) -> Result<()> {
    let name = path.display().to_string();
    let unusable = |cause: String| {
        Error::input(format!("{name} was left as it is, since it cannot be added to: {cause}"))
            .hint("mend the file, or add a server named tribunal that runs `tribunal mcp`")
    };
    let old = path.exists().then(|| fs::read_to_string(path)).transpose().map_err(|it| unusable(it.to_string()))?;
    let add = match agent {
        Agent::Codex => settings::with_toml_server,
        Agent::Claude | Agent::Gemini => settings::with_json_server,
    };
    match (add(old.as_deref().unwrap_or_default(), &agent.server()).map_err(unusable)?, old) {
        (None, _) => written.kept.push(name),
        (Some(new), None) => written.create(path, &new)?,
        (Some(new), Some(_)) => {
            // If the file is a symbolic link, its target is replaced and the link is kept.
            let replace = |target: std::path::PathBuf| Ok(stage(&target, new.as_bytes())?.persist(&target)?);
            path.canonicalize().and_then(replace).map_err(|cause| unwritable(path, &cause))?;
            written.changed.push(name);
        }
    }
    Ok(())
}
