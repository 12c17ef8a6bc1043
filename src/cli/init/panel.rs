//! The panel of a CI job: its engines, their keys, and the programs that the job must install for them.

use crate::config::Config;
use crate::config::engine::{ApiSpec, Backend};
use crate::model::{Error, Result};

const SAMPLE_PANEL: [&str; 2] = ["anthropic", "openai"];
/// For each preset that is a CLI: its name, its npm package at the tested version, and the variable for its key.
const PROGRAMS: [(&str, &str, &str); 3] = [
    ("claude", "@anthropic-ai/claude-code@2.1.358", "ANTHROPIC_API_KEY"),
    ("codex", "@openai/codex@0.177.3", "OPENAI_API_KEY"),
    ("gemini", "@google/gemini-cli@0.72.0", "GEMINI_API_KEY"),
];

#[derive(Default)]
pub(super) struct Panel {
    engines: Vec<String>,
    pub(super) keys: Vec<String>,
    packages: Vec<&'static str>,
}

impl Panel {
    /// A CI runner has neither the user's configuration nor a login, so only presets that work with a key are accepted.
    pub(super) fn of(names: &[String]) -> Result<Self> {
        let presets = Config::parse(None, "")?;
        let sample = SAMPLE_PANEL.map(str::to_owned);
        let mut panel = Self::default();
        for name in if names.is_empty() { &sample } else { names } {
            let unfit = || {
                Error::input(format!("`{name}` is not an engine that a CI job can run on a key alone")).hint(
                    "choose from anthropic, openai, gemini-api, claude, codex and gemini; \
                     docs/ci.md shows how to add others to the job",
                )
            };
            let engine = presets.engine(name).map_err(|_| unfit())?;
            if panel.engines.contains(&engine.name) {
                continue;
            }
            let key = match (&engine.backend, PROGRAMS.iter().find(|(preset, ..)| *preset == engine.name)) {
                (_, Some((_, package, key))) => {
                    panel.packages.push(package);
                    (*key).to_owned()
                }
                (Backend::Api(ApiSpec { key_variable: Some(key), .. }), None) => key.clone(),
                _ => return Err(unfit()),
            };
            panel.engines.push(engine.name.clone());
            if !panel.keys.contains(&key) {
                panel.keys.push(key);
            }
        }
        Ok(panel)
    }

    /// The text of a sample CI job, with this panel in place of the sample's own.
    pub(super) fn seat_in(&self, sample: &str) -> Result<String> {
        let mentions = Self::of(&[])?.mentions().into_iter().zip(self.mentions());
        let job = mentions.fold(sample.to_owned(), |job, (old, new)| job.replace(&old, &new));
        if self.packages.is_empty() {
            return Ok(job);
        }
        let install = format!("npm install --global --no-audit --no-fund {}", self.packages.join(" "));
        // The programs are installed before anything is checked out, where no file of the project can steer npm.
        let in_actions = "      # Only the base is checked out.";
        let steps = format!(
            "      - uses: actions/setup-node@v4\n        with:\n          node-version: 24\n      - run: {install}\n"
        );
        let in_gitlab = "    - git checkout ";
        Ok(job
            .replace(in_actions, &format!("{steps}{in_actions}"))
            .replace(in_gitlab, &format!("    - {install}\n{in_gitlab}"))
            .replace("image: buildpack-deps:trixie-scm", "image: node:24-trixie"))
    }

    /// Each way in which a sample spells the panel out.
    fn mentions(&self) -> [String; 5] {
        let engines = self.engines.join(",");
        let keys = self.keys.join(" ");
        [
            format!("--engines {engines}"),
            format!("engines: {engines}"),
            format!("for name in {keys}"),
            format!("keys: {keys}"),
            self.keys.iter().map(|key| format!("          {key}: ${{{{ secrets.{key} }}}}\n")).collect(),
        ]
    }
}
