//! Plays seeded, random histories of a branch against a small reference model.
//!
//! The gate must never pass while a serious finding is open or a path is unread, it must pass when
//! neither holds, and it must agree with the report.

mod engines;
mod reference;
mod world;

use self::reference::{Body, Reference};
use self::world::{Panel, World};
use crate::model::Verdict;

const STEPS: usize = 12;

async fn play(seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut model = Reference::new();
    let mut world = World::new(&model).await;
    let mut story = Vec::new();
    for step in 0..STEPS {
        let function = random.usize(..model.functions.len());
        // Every history starts with a finding, or most would test nothing.
        let action = if step == 0 { 12 } else { random.usize(..20) };
        story.push(match action {
            0 => model.set_body(function, *random.choice(&[Body::Faulty, Body::Guarded, Body::Rewritten]).unwrap()),
            1 => model.rename_file(),
            2 => model.reformat(),
            3 => model.add_unrelated_line(function),
            4 => model.add_test(),
            5 if random.bool() => model.toggle_unreadable_file(),
            5 | 6 => world.rebase(),
            7 => world.rename_branch_or_detach(random.bool()),
            8 => {
                if world.dismiss(&model.title(function)) {
                    model.functions[function].is_dismissed = true;
                }
                "dismiss"
            }
            9 => {
                if world.sign_off() {
                    model.sign_off();
                }
                "sign off"
            }
            10 if random.bool() => {
                model.forget_closed_findings();
                world.prune()
            }
            10 => world.export_and_import(),
            11 => {
                world.review(&model, &[Panel::Down]).await;
                "review with failing engines"
            }
            12 => {
                world.review(&model, &[Panel::Sharp]).await;
                model.find_faults();
                "review"
            }
            13 => {
                world.review(&model, &[Panel::Sharp, Panel::Silent]).await;
                model.find_faults();
                "two reviews at once"
            }
            _ => "look again",
        });
        if model.is_uncertain() {
            return;
        }
        world.commit(&model);
        assert!(model.may_pass() || !world.gate().passed, "seed {seed}: the gate passes after {story:?}");

        if action < 8 && random.bool() || action > 13 {
            story.push("review with silent engines");
            let report = world.review(&model, &[Panel::Silent]).await;
            let gate = world.gate();
            let context = format!("seed {seed}, after {story:?}: {:?} and {:?}", report.reasons, gate.conditions);
            assert_eq!(gate.passed && gate.signoff.is_none(), model.is_clean(), "the gate is wrong; {context}");
            assert_eq!(report.verdict == Verdict::Approve, model.is_clean(), "the report is wrong; {context}");
        }
    }
}

/// `MODEL_SEEDS=500` plays more histories.
#[test]
fn the_gate_and_the_report_follow_the_reference_model() {
    const AT_ONCE: usize = 4;
    let seeds = std::env::var("MODEL_SEEDS").map_or(16, |count| count.parse().unwrap());
    let runtime = &tokio::runtime::Runtime::new().unwrap();
    std::thread::scope(|threads| {
        for first in 0..AT_ONCE as u64 {
            threads.spawn(move || (first..seeds).step_by(AT_ONCE).for_each(|seed| runtime.block_on(play(seed))));
        }
    });
}
