//! `init --ci`: a sample from `config/ci`, with the chosen panel in place of the sample's.

use std::path::Path;

use clap::ValueEnum;

use super::Written;
use crate::config::Config;
use crate::config::engine::{ApiSpec, Backend};
use crate::model::{Error, Result};

const SAMPLE_PANEL: [&str; 2] = ["anthropic", "openai"];

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Service {
    Github,
    Gitlab,
    Gitea,
}

pub(super) fn write(root: &Path, service: Service, engines: &[String], written: &mut Written) -> Result<()> {
    let sample_panel = Panel::of(&SAMPLE_PANEL)?;
    let panel = if engines.is_empty() { sample_panel.clone() } else { Panel::of(engines)? };
    let (path, sample) = match service {
        Service::Github => (".github/workflows/tribunal.yml", include_str!("../../../config/ci/github.yml")),
        Service::Gitea => (".gitea/workflows/tribunal.yml", include_str!("../../../config/ci/gitea.yml")),
        Service::Gitlab => (".gitlab/tribunal.yml", include_str!("../../../config/ci/gitlab.yml")),
    };
    let mentions = sample_panel.mentions().into_iter().zip(panel.mentions());
    written.create(&root.join(path), &mentions.fold(sample.to_owned(), |job, (old, new)| job.replace(&old, &new)))?;
    if !written.kept.is_empty() {
        written.advise("Delete it to have it written afresh.");
        return Ok(());
    }

    let (mut secrets, source) =
        (panel.keys.join(", "), "TRIBUNAL_SOURCE (Tribunal's git URL) and TRIBUNAL_REV (a commit)");
    if matches!(service, Service::Gitlab) {
        secrets += ", GITLAB_TOKEN";
        written.advise(format!("Add the job to .gitlab-ci.yml with `include: [{{local: {path}}}]`."));
    }
    written
        .advise(format!("The job fails until the repository has the secrets {secrets}, and the variables {source}."));
    if matches!(service, Service::Gitea) && root.join(".github/workflows").is_dir() {
        written.advise("Gitea ignores .github/workflows once .gitea/workflows exists, so move any that it should run.");
    }
    Ok(())
}

#[derive(Clone, Default)]
struct Panel {
    engines: Vec<String>,
    keys: Vec<String>,
}

impl Panel {
    /// A runner has neither the user's configuration nor a login, so only presets with a key will do.
    fn of(names: &[impl AsRef<str>]) -> Result<Self> {
        let (presets, mut panel) = (Config::parse(None, "")?, Self::default());
        for name in names.iter().map(AsRef::as_ref) {
            let engine = presets.engine(name).ok().map(|engine| (&engine.name, &engine.backend));
            let Some((name, Backend::Api(ApiSpec { key_variable: Some(key), .. }))) = engine else {
                return Err(Error::input(format!("`{name}` is not an engine that a CI job can run on a key alone"))
                    .hint(
                        "choose from anthropic, openai and gemini-api; docs/ci.md shows how to add others to the job",
                    ));
            };
            if !panel.engines.contains(name) {
                panel.engines.push(name.clone());
                panel.keys.push(key.clone());
            }
        }
        Ok(panel)
    }

    /// Each way in which a sample spells the panel out.
    fn mentions(&self) -> [String; 3] {
        let secrets = self.keys.iter().map(|key| format!("          {key}: ${{{{ secrets.{key} }}}}\n")).collect();
        [format!("--engines {}", self.engines.join(",")), format!("for name in {}", self.keys.join(" ")), secrets]
    }
}
