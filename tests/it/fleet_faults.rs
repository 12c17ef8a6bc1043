//! Workers, the NATS server and the daemon are stopped in mid-work.

use rustix::process::Signal;
use serde_json::json;

use crate::support::daemon::{configure, eventually, patch};
use crate::support::fleet::{Nats, Reviewer, approved, log};
use crate::support::{World, column};

#[test]
#[ignore = "needs nats-server"]
fn every_job_ends_with_one_report_whatever_is_killed() {
    let world = World::new();
    let (mut nats, reviewer) = (Nats::start(&world), Reviewer::seat(&world, "limits: {concurrency: 2}", ""));
    reviewer.hold();
    let (daemon, first, _second) = (nats.daemon(&world), nats.worker(&world, "a", &[]), nats.worker(&world, "b", &[]));
    let mut ids: Vec<String> = (0..10).map(|number| daemon.submit(&patch(&format!("f{number}")))).collect();
    let running = reviewer.wait_for_reviews(4);

    drop(first);
    eventually("its engines die", || running.iter().all(|it| it.worker == "b" || !it.is_running()).then_some(()));
    let _third = nats.worker(&world, "c", &[]);
    reviewer.wait_for_reviews(6);
    nats.kill();
    eventually("the outage shows", || daemon.get("/v1/status")["fleet"]["problems"].get(0).map(drop));
    nats.restart();
    eventually("the outage ends", || daemon.get("/v1/status")["fleet"]["problems"].get(0).is_none().then_some(()));
    drop(daemon);
    reviewer.release();
    let daemon = nats.daemon(&world);

    for id in &ids {
        let report = approved(&daemon, id);
        assert_eq!((&report["run"], &report["engines"][0]["status"]), (&json!(id), &json!("OK")));
    }
    let runs = daemon.get("/v1/runs");
    let mut runs = column(&runs["items"], "run");
    runs.sort_unstable();
    ids.sort();
    assert_eq!(runs, ids);
}

#[test]
#[ignore = "needs nats-server"]
fn a_restart_of_the_daemon_pays_for_nothing_twice() {
    for is_killed in [true, false] {
        let world = World::new();
        let (nats, reviewer) = (Nats::start(&world), Reviewer::seat(&world, "limits: {concurrency: 2}", ""));
        configure(&world, "daemon: {drain: 1s, redeliver_after: 5m}");
        reviewer.hold();
        let (daemon, worker) = (nats.daemon(&world), nats.worker(&world, "a", &[]));
        let ids: Vec<String> = (0..4).map(|number| daemon.submit(&patch(&format!("f{number}")))).collect();
        reviewer.wait_for_reviews(2);
        if is_killed {
            // Two calls are answered while no daemon runs, and the others are queued.
            drop(daemon);
            reviewer.release();
            let answers =
                || log(&world, "a").lines().filter(|it| it.contains("call ended") && it.contains("review")).count();
            eventually("both are answered", || (answers() == 2).then_some(()));
        } else {
            daemon.terminate();
            assert_eq!(daemon.exit_code(), Some(0));
        }
        let daemon = nats.daemon(&world);
        if !is_killed {
            eventually("all run again", || (daemon.get("/v1/status")["running"] == 4).then_some(()));
            assert!(reviewer.reviews().iter().all(|review| review.is_running()));
            reviewer.release();
        }
        for id in &ids {
            approved(&daemon, id);
            let calls = daemon.get(&format!("/v1/runs/{id}/answers"));
            assert_eq!(column(&calls, "role").iter().filter(|role| **role == "review").count(), 1, "{calls:#}");
        }
        assert_eq!((reviewer.reviews().len(), log(&world, "rubrics").lines().count()), (4, 4));
        worker.signal(Signal::TERM);
        assert_eq!(worker.exit_code(), Some(0));
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_late_answer_is_ignored() {
    let world = World::new();
    let scores = r#"[{"criterion": "correctness", "score": 1}, {"criterion": "security", "score": 1}]"#;
    let dissent = format!(
        r#"[ $WORKER = slow ] && echo '{{"reviewed": '"$files"', "findings": [], "scores": {scores}}}' && exit"#
    );
    let (nats, reviewer) = (Nats::start(&world), Reviewer::seat(&world, "", &dissent));
    configure(&world, "daemon: {redeliver_after: 5s}");
    reviewer.hold();
    let (daemon, slow) = (nats.daemon(&world), nats.worker(&world, "slow", &["--concurrency", "1"]));
    let id = daemon.submit(&patch("f"));
    reviewer.wait_for_reviews(1);
    slow.signal(Signal::STOP);
    reviewer.release();
    let _quick = nats.worker(&world, "quick", &[]);
    let report = approved(&daemon, &id);

    slow.signal(Signal::CONT);
    let has_given_up = |log: String| log.contains("this answer is ignored") || log.contains("call stopped");
    eventually("the slow worker ends its call", || has_given_up(log(&world, "slow")).then_some(()));
    assert_eq!(daemon.job(&id)["report"], report);
    assert_eq!(column(&daemon.get(&format!("/v1/runs/{id}/answers")), "role"), ["rubric", "review"]);
}

#[test]
#[ignore = "needs nats-server"]
fn a_call_that_no_worker_survives_goes_to_the_dead_letters() {
    let world = World::new();
    let (nats, reviewer) = (Nats::start(&world), Reviewer::seat(&world, "", ""));
    configure(&world, "daemon: {redeliver_after: 5s}\ngate: {threshold: 3.7319}");
    reviewer.hold();
    let daemon = nats.daemon(&world);
    let id = daemon.submit(&patch("f"));
    for number in 1..=5 {
        let _doomed = nats.worker(&world, "doomed", &["--concurrency", "1"]);
        reviewer.wait_for_reviews(number);
    }
    let _last = nats.worker(&world, "last", &[]);
    let job = daemon.wait_for(&id, "DONE");
    assert_eq!((&job["verdict"], reviewer.reviews().len()), (&json!("REFUSED"), 5));
    assert!(job["note"].as_str().unwrap().contains("dead letters: it was given to a worker 5 times"), "{job:#}");

    let letter = nats.with_client(async |jetstream| {
        let dead = jetstream.get_stream("TRIBUNAL_DEAD").await.unwrap();
        String::from_utf8(dead.get_raw_message(1).await.unwrap().payload.to_vec()).unwrap()
    });
    assert!(letter.starts_with(r#"{"version":1,"#) && letter.contains("len(values)"), "{letter}");
    assert!(!letter.contains("bin/mine") && !letter.contains("3.7319"), "{letter}");
}

#[test]
#[ignore = "needs nats-server"]
fn a_server_that_has_lost_its_data_is_filled_again() {
    let world = World::with_change();
    let (mut nats, reviewer) = (Nats::start(&world), Reviewer::seat(&world, "", ""));
    reviewer.hold();
    let (daemon, _worker) = (nats.daemon(&world), nats.worker(&world, "a", &["--concurrency", "1"]));
    daemon.register(&world);
    let ids = [daemon.submit(&json!({"repo": "shop", "branch": "topic"})), daemon.submit(&patch("f"))];
    reviewer.wait_for_reviews(1);
    nats.kill();
    std::fs::remove_dir_all(world.path("nats/data")).unwrap();
    reviewer.release();
    nats.restart();
    ids.iter().for_each(|id| drop(approved(&daemon, id)));
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_finishes_its_calls_at_one_signal_and_hands_them_back_at_two() {
    let world = World::new();
    let (nats, reviewer) = (Nats::start(&world), Reviewer::seat(&world, "", ""));
    configure(&world, "daemon: {redeliver_after: 10m}");
    reviewer.hold();
    let (daemon, hasty) = (nats.daemon(&world), nats.worker(&world, "hasty", &[]));
    let id = daemon.submit(&patch("f"));
    let stop = |worker: &crate::support::fleet::Process, name: &str| {
        worker.signal(Signal::TERM);
        eventually("it drains", || log(&world, name).contains("finishing").then_some(()));
    };
    reviewer.wait_for_reviews(1);
    stop(&hasty, "hasty");
    hasty.signal(Signal::TERM);
    assert_eq!(hasty.exit_code(), Some(0));

    let patient = nats.worker(&world, "patient", &[]);
    reviewer.wait_for_reviews(2);
    stop(&patient, "patient");
    reviewer.release();
    assert_eq!(patient.exit_code(), Some(0));
    approved(&daemon, &id);
}
