//! Reviews whose engine calls are made by workers.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::support::daemon::{Daemon, configure, eventually, patch};
use crate::support::fleet::{Nats, Reviewer, approved, log, start_worker, worker};
use crate::support::{Models, World, column, fake_token, finding, review};

fn topic() -> Value {
    json!({"repo": "shop", "branch": "topic"})
}

#[test]
#[ignore = "needs nats-server"]
fn workers_give_the_review_that_the_daemon_would() {
    let world = World::with_change();
    // Every prompt is too large for this server's messages.
    let (nats, models) = (Nats::start_with(&world, "max_payload: 3000"), Models::seat(&world, &["a", "b"]));
    models.find("a", &[finding(json!({}))]);
    let (daemon, _worker) = (nats.daemon(&world), nats.worker(&world, "w", &[]));
    let report = daemon.wait_for(&daemon.submit(&patch("f")), "DONE")["report"].take();
    assert_eq!(column(&report["engines"], "status"), ["OK", "OK"], "{report:#}");
    drop((daemon, nats));

    let nats = Nats::start(&world);
    let (daemon, _worker) = (nats.daemon(&world), nats.worker(&world, "w", &[]));
    daemon.register(&world);
    let remote = daemon.wait_for(&daemon.submit(&topic()), "DONE")["report"].take();
    let local = world.review(&["--no-cache"]);
    assert_eq!((&remote["verdict"], &remote["usage"]["calls"]), (&json!("REQUEST_CHANGES"), &json!(4)));
    assert_eq!(column(&remote["findings"], "title"), column(&local["findings"], "title"));
    assert_eq!(log(&world, "w").matches("call ended").count(), 4);
}

#[test]
#[ignore = "needs nats-server"]
fn a_snapshot_travels_once_and_holds_no_policy_or_secret() {
    let secret = format!("TOKEN = '{}'\n", fake_token());
    let world = World::with_base(&[(".tribunal.yaml", "gate: {threshold: 3.7319}\n"), ("lib/keys.py", &secret)]);
    let seen = world.path("seen.log");
    let (nats, _) = (Nats::start(&world), Reviewer::seat(&world, "", &format!("grep -r '' . >> {}", seen.display())));
    let variables = [("TRIBUNAL_TOKEN", crate::support::daemon::TOKEN), ("TRIBUNAL_LOG", "debug")];
    let (daemon, _worker) =
        (Daemon::start_as(&world, &["--nats", &nats.url], &variables), nats.worker(&world, "w", &[]));
    daemon.register(&world);
    for intent in ["Add a mean.", "Add an average."] {
        daemon.wait_for(&daemon.submit(&json!({"repo": "shop", "branch": "topic", "intent": intent})), "DONE");
    }
    let seen = log(&world, "seen");
    assert_eq!((seen.matches("./src/stats.py:def mean").count(), seen.matches("./lib/keys.py:").count()), (2, 2));
    assert!(!seen.contains("3.7319") && !seen.contains(&fake_token()), "{seen}");
    assert_eq!(log(&world, "daemon").matches("snapshot packed").count(), 1);
    assert_eq!(log(&world, "w").matches("snapshot fetched").count(), 1);
    let life = nats
        .with_client(async |it| it.get_stream("OBJ_tribunal_snapshots").await.unwrap().cached_info().config.max_age);
    assert!(!life.is_zero());
}

#[test]
#[ignore = "needs nats-server"]
fn an_api_engine_uses_its_tools_and_key_on_the_worker() {
    const KEY: &str = "sk-only-on-the-worker";
    let (world, server) = (World::with_change(), futures::executor::block_on(MockServer::start()));
    let respond = |request: &Request| {
        let (body, key) = (request.body_json::<Value>().unwrap(), request.headers["authorization"].to_str().unwrap());
        let result = body["messages"].as_array().unwrap().iter().find(|message| message["role"] == "tool");
        let read = json!({"name": "search", "arguments": r#"{"text": "def total"}"#});
        let message = match (body["response_format"]["json_schema"]["name"].as_str(), result) {
            (Some("review"), None) => json!({"tool_calls": [{"id": "1", "type": "function", "function": read}]}),
            (_, result) => json!({"content": format!("{key} saw {}", result.unwrap_or(&Value::Null)["content"])}),
        };
        ResponseTemplate::new(200).set_body_json(json!({"choices": [{"message": message, "finish_reason": "stop"}]}))
    };
    futures::executor::block_on(Mock::given(wiremock::matchers::any()).respond_with(respond).mount(&server));
    // With no panel, and no key on the daemon's machine.
    world.config(&format!(
        "engines:\n  m: {{kind: openai, base_url: '{}', model: m, api_key_env: M_KEY}}",
        server.uri()
    ));
    let nats = Nats::start(&world);
    let daemon = nats.daemon(&world);
    daemon.register(&world);
    let id = daemon.submit(&topic());
    eventually("it waits", || daemon.job(&id)["note"].as_str().filter(|it| it.contains("no worker has any")).map(drop));
    let _worker = start_worker(&world, "w", worker(&world, "w", &["--nats", &nats.url]).env("M_KEY", KEY));
    daemon.wait_for(&id, "DONE");
    let answers = daemon.get(&format!("/v1/runs/{id}/answers")).to_string();
    assert!(answers.contains("Bearer [redacted] saw") && answers.contains("src/stats.py:1: def total"), "{answers}");
}

#[test]
#[ignore = "needs nats-server"]
fn a_job_waits_for_a_worker_with_the_same_model_and_says_so() {
    let world = World::new();
    let (nats, reviewer) = (Nats::start(&world), Reviewer::seat(&world, "", ""));
    let [right, wrong] = ["acme-2", "acme-1"].map(|it| world.file(it, reviewer.engines(&format!("model: {it}"))));
    world.config("engines:\n  mine: {kind: command, command: [absent], family: acme, model: acme-2}\npanel: [mine]");
    let (daemon, _wrong) = (nats.daemon(&world), nats.worker(&world, "wrong", &["--config", &wrong]));
    let id = daemon.submit(&patch("f"));
    let note = eventually("it waits", || {
        daemon.job(&id)["note"].as_str().filter(|it| it.contains("acme-1")).map(String::from)
    });
    assert!(
        note.starts_with("waiting for mine (kind command, family acme, model acme-2), which no worker has"),
        "{note}"
    );

    let doctors: [&dyn Fn(&[&str]) -> _; 3] =
        [&|args| world.run(args), &|args| daemon.command(&world, args), &|args| {
            world.run(&[args, &["--nats", &nats.url]].concat())
        }];
    for doctor in doctors {
        let fleet = eventually("doctor sees the wait", || {
            let fleet = doctor(&["doctor", "--format", "json"]).json()["fleet"].take();
            (fleet["waiting"][0]["message"] == note).then_some(fleet)
        });
        assert_eq!((&fleet["waiting"][0]["jobs"], &fleet["workers"][0]["concurrency"]), (&json!([id]), &json!(4)));
        assert!(doctor(&["doctor"]).stdout.contains("1 job waiting for mine"));
    }
    assert!(daemon.call("GET /metrics").text.contains("tribunal_jobs_without_worker 1"));

    let _right = nats.worker(&world, "right", &["--config", &right]);
    eventually("doctor finds it ready", || world.run(&["doctor"]).stdout.contains("✓ mine").then_some(()));
    assert_eq!(approved(&daemon, &id)["engines"][0]["model"], "acme-2");
    assert_eq!((reviewer.reviews()[0].worker.as_str(), log(&world, "rubrics").trim()), ("right", "right"));
    assert_eq!((&daemon.job(&id)["note"], &daemon.get("/v1/status")["fleet"]["waiting"]), (&Value::Null, &json!([])));
}

#[test]
#[ignore = "needs nats-server"]
fn cancelling_stops_the_running_call_and_the_queued_one() {
    let world = World::new();
    let (nats, reviewer) = (Nats::start(&world), Reviewer::seat(&world, "", ""));
    reviewer.hold();
    let (daemon, _worker) = (nats.daemon(&world), nats.worker(&world, "w", &["--concurrency", "1"]));
    let running = daemon.submit(&patch("running"));
    let review = reviewer.wait_for_reviews(1).remove(0);
    let queued = daemon.submit(&patch("queued"));
    eventually("it has asked", || daemon.job(&queued)["progress"]["engines"].get("mine").map(drop));
    for id in [&queued, &running] {
        daemon.call(&format!("DELETE /v1/reviews/{id}")).expect(200);
    }
    eventually("the engine stops", || (!review.is_running()).then_some(()));
    reviewer.release();
    daemon.call(&format!("POST /v1/reviews/{running}/retry")).expect(202);
    approved(&daemon, &running);
    assert_eq!(reviewer.reviews().len(), 2);
}

#[test]
#[ignore = "needs nats-server"]
fn the_deadline_starts_when_a_worker_takes_the_call() {
    let world = World::new();
    let (nats, reviewer) = (Nats::start(&world), Reviewer::seat(&world, "timeout: 8s", ""));
    reviewer.hold();
    let (daemon, _worker) = (nats.daemon(&world), nats.worker(&world, "w", &["--concurrency", "1"]));
    let ids = ["a", "b", "c"].map(|name| daemon.submit(&patch(name)));
    // The third has then been queued for twice its timeout.
    reviewer.wait_for_reviews(3);
    reviewer.release();
    let jobs = ids.map(|id| daemon.wait_for(&id, "DONE"));
    let timed_out = |job: &&Value| job["note"].as_str().is_some_and(|note| note.contains("no answer within 8s"));
    assert_eq!(jobs.iter().filter(timed_out).count(), 2, "{jobs:#?}");
    assert!(jobs.iter().any(|job| job["verdict"] == "APPROVE"));
}

#[test]
#[ignore = "needs nats-server"]
fn a_rate_limit_holds_over_all_workers_and_a_backlog() {
    for is_the_daemons in [true, false] {
        let world = World::new();
        let (nats, models, times) =
            (Nats::start(&world), Models::seat(&world, &["a"]), Arc::new(Mutex::new(Vec::new())));
        let noted = times.clone();
        models.on("a", "review", move |asked| {
            noted.lock().unwrap().push(Instant::now());
            review(asked, &[], 5)
        });
        let (free, limited) = (models.engines(&["a"]), "family: a, limits: {requests_per_minute: 60}");
        let limited = free.replace("family: a", limited);
        let (daemons, workers) = if is_the_daemons { (limited, free) } else { (free, limited) };
        let config = world.config(&format!("{daemons}panel: [a]")).file("worker.yaml", workers);
        let daemon = nats.daemon(&world);
        let ids = ["a", "b", "c", "d"].map(|name| daemon.submit(&patch(name)));
        eventually("all are queued", || daemon.get("/v1/status")["fleet"]["waiting"][0]["jobs"].get(3).map(drop));
        let started = Instant::now();
        let _workers = ["x", "y", "z"].map(|name| nats.worker(&world, name, &["--config", &config]));
        ids.iter().for_each(|id| drop(approved(&daemon, id)));
        // Eight calls, a second apart. A busy machine can only make this longer.
        assert!(times.lock().unwrap()[3].duration_since(started).as_secs() >= 7);
    }
}

#[test]
#[ignore = "needs nats-server"]
fn caps_and_quota_stop_calls_that_are_already_queued() {
    let priced = "usd_per_million_tokens: {input: 0, output: 200000}";
    let cases =
        [("budget: {calls_per_day: 1}", "calls_per_day"), ("budget: {usd_per_day: 1}", "usd_per_day"), ("", "quota")];
    for (budget, cause) in cases {
        let world = World::new();
        let (nats, models) = (Nats::start(&world), Models::seat(&world, &["a"]));
        let engines = models.engines(&["a"]).replace("family: a", &format!("family: a, {priced}"));
        world.config(&format!("{engines}panel: [a]\n{budget}"));
        if cause == "quota" {
            models.on("a", "rubric", |_| json!(402));
        }
        let daemon = nats.daemon(&world);
        let ids = ["a", "b", "c"].map(|name| daemon.submit(&patch(name)));
        eventually("all are queued", || daemon.get("/v1/status")["fleet"]["waiting"][0]["jobs"].get(2).map(drop));
        let _worker = nats.worker(&world, "w", &["--concurrency", "1"]);
        for id in &ids {
            let job = eventually(cause, || Some(daemon.job(id)).filter(|job| job["waiting_until"].is_string()));
            assert!(job["note"].as_str().unwrap().contains(cause), "{job:#}");
        }
        assert_eq!(models.take_calls().len(), 1, "{cause}");
    }
}

fn run_batch(daemon: &Daemon, calls: usize) -> String {
    let schedule = json!({"cron": "@yearly", "over": "commits", "last": 6, "budget": {"calls": calls}});
    daemon.send("PUT /v1/schedules/all", &schedule).expect(200);
    format!("/v1/batches/{}", daemon.call("POST /v1/schedules/all/run").expect(202)["id"].as_str().unwrap())
}

fn with_commits() -> World {
    let world = World::new();
    for number in 0..7 {
        world.write(&format!("src/m{number}.py"), format!("def f(x):\n    return x + {number}\n")).commit("Add f");
    }
    world
}

#[test]
#[ignore = "needs nats-server"]
fn a_batch_fills_every_worker_and_shares_one_rubric() {
    let world = with_commits();
    let (nats, reviewer) = (Nats::start(&world), Reviewer::seat(&world, "limits: {concurrency: 2}", ""));
    configure(&world, "daemon: {workers: 1}");
    reviewer.hold();
    let daemon = nats.daemon(&world);
    let _workers =
        [("a", "9"), ("b", "9"), ("c", "1")].map(|(name, most)| nats.worker(&world, name, &["--concurrency", most]));
    daemon.register(&world);
    let batch = run_batch(&daemon, 100);
    let mut busy: Vec<String> = reviewer.wait_for_reviews(5).into_iter().map(|review| review.worker).collect();
    busy.sort();
    assert_eq!(busy, ["a", "a", "b", "b", "c"]);
    reviewer.release();
    let batch = eventually("it ends", || Some(daemon.get(&batch)).filter(|batch| batch["finished_at"].is_string()));
    assert_eq!((column(&batch["targets"], "verdict"), &batch["spent"]["calls"]), (vec!["APPROVE"; 6], &json!(7)));
}

#[test]
#[ignore = "needs nats-server"]
fn a_batch_keeps_to_its_budget_when_targets_run_side_by_side() {
    let world = with_commits();
    let (nats, models) = (Nats::start(&world), Models::seat(&world, &["a", "b", "c"]));
    let (daemon, _workers) = (nats.daemon(&world), ["x", "y"].map(|name| nats.worker(&world, name, &[])));
    daemon.register(&world);
    let batch = run_batch(&daemon, 12);
    let batch = eventually("it ends", || Some(daemon.get(&batch)).filter(|batch| batch["finished_at"].is_string()));
    assert_eq!((&batch["spent"]["calls"], models.take_calls().len()), (&json!(12), 12));
    assert_eq!(column(&batch["targets"], "state"), [["DONE"; 3], ["CANCELLED"; 3]].concat(), "{batch:#}");
}
