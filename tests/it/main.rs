//! End-to-end tests of the `tribunal` command, in one binary so that it is linked once.

mod agents;
mod analysers;
mod apis;
mod ask;
mod audit;
mod checks;
mod ci_events;
mod ci_jobs;
mod coverage;
mod daemon;
mod daemon_access;
mod daemon_bounds;
mod daemon_commands;
mod daemon_kills;
mod daemon_views;
mod dashboard;
mod earlier_releases;
mod eval_history;
mod finding_life;
mod fix;
mod fleet;
mod fleet_access;
mod fleet_faults;
mod forge;
mod forge_app;
mod forge_daemon;
mod forge_faults;
mod forge_people;
mod forge_pipelines;
mod formats;
mod gate;
mod gitea;
mod guides;
mod hooks;
mod install;
mod large;
mod learning;
mod mcp;
mod outputs;
mod pair;
mod processes;
mod promises;
mod proof_cells;
mod proof_recipes;
mod proofs;
mod repositories;
mod rereview;
mod schedules;
mod scope;
mod seating;
mod shadow_blocks;
mod shadow_runs;
mod state;
mod stores;
mod support;
mod targets;
mod team_rules;
mod true_things;
mod unmerged_work;
mod vendor_clis;
mod verification;

#[test]
fn no_test_file_is_forgotten() {
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        assert!(name == "main" || include_str!("main.rs").contains(&format!("mod {name};")), "add `mod {name};`");
    }
}
