//! `tribunal doctor`. It spends no tokens without `--live`.

use std::io::Write;

use futures::future::join_all;

use super::Place;
use super::args::PlainOutput;
use super::worker::{self, NatsArgs};
use crate::config::{Config, EngineSpec, POLICY_FILE, yaml};
use crate::engine::{self, Health, Trial};
use crate::git::Repository;
use crate::model::{Error, ProofReadiness, Result, Time};
use crate::report::terminal::{self, Diagnosis, EngineDiagnosis};
use crate::review::default_panel;
use crate::store::Store;

pub(super) fn run(place: &Place, live: bool, output: PlainOutput, nats: NatsArgs) -> Result<()> {
    let is_beside_daemon = !nats.names_a_server();
    let (mut config, fleet) = (place.config()?, worker::fleet(place, nats)?);
    // If the local daemon uses workers, their engines are the ones to diagnose, and not this machine's.
    config.on_workers = fleet.as_ref().filter(|_| is_beside_daemon).map(|fleet| {
        let offered = config.engines.values().filter(|spec| spec.identity().is_offered_by(&fleet.workers));
        offered.map(|spec| spec.name.clone()).collect()
    });
    let on_workers = config.on_workers.as_deref();
    let store = Store::open_existing(&place.home.data);
    let problems = [store.as_ref().err().cloned(), check_repository(place, config.clone()).err()];
    let store = store.ok().flatten();
    let mut diagnosis = Diagnosis {
        config_file: match &config.file {
            Some(file) => file.display().to_string(),
            None => format!("none; `tribunal init` writes {}", place.home.config_file.display()),
        },
        store: place.home.data.display().to_string(),
        problems: problems.into_iter().flatten().map(|error| error.message).collect(),
        panel: config
            .panel
            .clone()
            .unwrap_or_else(|| default_panel(&config).into_iter().map(|engine| engine.name).collect()),
        engines: super::block_on(join_all(
            config.engines.values().map(|spec| diagnose(spec, store.as_ref(), on_workers)),
        ))?,
        fleet,
        proofs: config.proof.is_given.then(|| try_proofs(place, &config)).transpose()?,
    };
    drop(store);
    if live {
        try_engines(place, &config, &mut diagnosis.engines)?;
    }
    output.print(&diagnosis, terminal::diagnosis)?;
    let seated = diagnosis.engines.iter().filter(|engine| diagnosis.panel.contains(&engine.name));
    let failed: Vec<&str> = seated.filter(|engine| live && !engine.ready).map(|engine| engine.name.as_str()).collect();
    if failed.is_empty() { Ok(()) } else { Err(Error::failure(format!("no usable answer from {}", failed.join(", ")))) }
}

fn try_proofs(place: &Place, config: &Config) -> Result<ProofReadiness> {
    let cancel = crate::git::cancellation();
    super::block_on(async {
        super::runtime::cancel_on_signal(cancel.clone())?;
        let readiness = crate::review::try_proofs(config, &place.dir, &cancel).await;
        if cancel.is_cancelled() { Err(Error::interrupted()) } else { Ok(readiness) }
    })?
}

/// Asks every ready engine a real question. One that fails is no longer ready.
fn try_engines(place: &Place, config: &Config, engines: &mut [EngineDiagnosis]) -> Result<()> {
    if config.on_workers.is_some() {
        return Err(Error::input("the engines are the workers' own").hint("run `tribunal doctor --live` on a worker"));
    }
    let mut ready: Vec<_> = engines.iter_mut().zip(config.engines.values()).collect();
    ready.retain(|(engine, spec)| engine.ready && !spec.is_scripted());
    let estimate = Trial::estimate(ready.iter().map(|(_, spec)| *spec));
    let _ = writeln!(std::io::stderr(), "Asking each ready engine one real question: {estimate}.");
    let trial = Trial::new()?;
    let checks = super::review::with_services(place, async |services| {
        let caller = services.caller(&Time::now().new_id(), config.budget, false);
        Ok(join_all(ready.iter().map(|(_, spec)| trial.put_to(&caller, spec))).await)
    })?;
    for ((engine, _), check) in ready.into_iter().zip(checks) {
        if check.error.is_some() {
            engine.ready = false;
            engine.problem.clone_from(&check.error);
        }
        engine.live = Some(check);
    }
    Ok(())
}

/// Reads the working tree's policy, so that a fault shows before it is committed.
fn check_repository(place: &Place, mut config: Config) -> Result<()> {
    let policy = Repository::discover(&place.dir)?.map(|repository| repository.root().join(POLICY_FILE));
    match policy.filter(|path| path.exists()) {
        Some(path) => config.apply_repository(&yaml::read(&path)?).map(drop),
        None => Ok(()),
    }
}

async fn diagnose(spec: &EngineSpec, store: Option<&Store>, on_workers: Option<&[String]>) -> EngineDiagnosis {
    let is_offered = on_workers.map(|names| names.contains(&spec.name));
    let health = match is_offered {
        Some(ready) => {
            let problem = (!ready).then(|| format!("no worker has {}", spec.identity()));
            Health { ready, version: None, login: "each worker's own".to_owned(), problem }
        }
        None => engine::diagnose(spec).await,
    };
    let pause = store.and_then(|store| store.paused_until(&spec.name).ok().flatten());
    EngineDiagnosis {
        name: spec.name.clone(),
        kind: spec.kind_name(),
        family: spec.family.clone(),
        model: spec.model.clone(),
        present: is_offered.unwrap_or_else(|| engine::is_present(spec)),
        ready: health.ready && pause.is_none(),
        version: health.version,
        login: health.login,
        billing: spec.billing(),
        live: None,
        problem: health.problem.or(pause.map(|until| format!("{} is out of quota until {until}", spec.name))),
    }
}
