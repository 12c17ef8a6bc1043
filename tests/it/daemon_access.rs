//! Who may call the daemon, and what it never gives away.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::daemon::{Daemon, TOKEN, configure, patch};
use crate::support::{Models, World, column, fake_token, finding};

fn issue(daemon: &Daemon, name: &str, scopes: &[&str]) -> String {
    let issued = daemon.send("POST /v1/tokens", &json!({"name": name, "scopes": scopes})).expect(201);
    issued["token"].as_str().unwrap().to_owned()
}

#[test]
fn every_described_route_needs_a_token_with_its_scope() {
    const SCOPES: [&str; 5] = ["read", "submit", "judge", "signoff", "admin"];
    let world = World::new();
    let daemon = Daemon::start(&world);
    let all_but = SCOPES.map(|lacking| {
        let others: Vec<&str> = SCOPES.into_iter().filter(|scope| *scope != lacking).collect();
        (lacking, daemon.bearing(&issue(&daemon, lacking, &others)))
    });
    let (description, manual) = (daemon.get("/openapi.json"), include_str!("../../docs/daemon.md"));
    let mut open = Vec::new();
    for (path, methods) in description["paths"].as_object().unwrap() {
        let documented = path.replace("{id}", "ID").replace("{name}", "NAME").replace("{finding}", "FINDING");
        for (method, operation) in methods.as_object().unwrap() {
            assert!(
                manual.contains(&format!("`{} {documented}`", method.to_uppercase())),
                "{method} {path} is undocumented"
            );
            let line = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            if operation["security"] == json!([]) {
                open.push(line);
                continue;
            }
            daemon.anonymous().call(&line).expect(401);
            daemon.bearing("the-first-toke").call(&line).expect(401);
            for (_, caller) in all_but.iter().filter(|(lacking, _)| operation["security"][0]["token"][0] == *lacking) {
                caller.call(&line).assert_refused(403, "lacks the scope");
            }
        }
    }
    assert_eq!(open, ["GET /healthz", "POST /session", "POST /webhooks/name"]);
    daemon.anonymous().call("GET /healthz").expect(200);
    daemon.anonymous().call("GET /v1/unknown").expect(401);
}

#[test]
fn answers_fit_the_description() {
    let world = World::with_change();
    let _models = Models::seat(&world, &["a"]);
    let daemon = Daemon::start(&world);
    let id = daemon.submit(&patch("a"));
    daemon.wait_for(&id, "DONE");
    let description = daemon.get("/openapi.json");
    for path in [
        "/v1/reviews",
        "/v1/reviews/{id}",
        "/v1/runs",
        "/v1/runs/{id}/diff",
        "/v1/status",
        "/v1/schedules",
        "/v1/trust",
        "/v1/calibration",
    ] {
        let mut schema =
            description["paths"][path]["get"]["responses"]["200"]["content"]["application/json"]["schema"].clone();
        schema["components"] = description["components"].clone();
        let validator = jsonschema::validator_for(&schema).unwrap();
        validator.validate(&daemon.get(&path.replace("{id}", &id))).unwrap();
        assert!(!validator.is_valid(&json!({})), "{path}");
    }
}

#[test]
fn a_browser_needs_its_cookie_and_its_csrf_token_until_the_token_is_revoked() {
    let world = World::new();
    let daemon = Daemon::start(&world);
    let token = issue(&daemon, "ada", &["read", "submit"]);
    daemon.anonymous().send("POST /session", &json!({"token": "wrong"})).expect(401);
    let sign_in = || {
        let answer = daemon.anonymous().with("Origin", &daemon.url).send("POST /session", &json!({"token": token}));
        let cookie = answer.headers["set-cookie"].to_str().unwrap();
        assert!(cookie.ends_with("HttpOnly; SameSite=Strict") && !cookie.contains(&token), "{cookie}");
        let csrf = answer.expect(200)["csrf"].as_str().unwrap().to_owned();
        (daemon.anonymous().with("Cookie", cookie.split(';').next().unwrap()), csrf)
    };
    let (browser, csrf) = sign_in();
    assert_eq!(browser.get("/session"), json!({"name": "ada", "scopes": ["read", "submit"], "csrf": csrf}));
    browser.send("POST /v1/reviews", &patch("a")).assert_refused(403, "X-CSRF-Token");
    let browser = browser.with("X-CSRF-Token", &csrf);
    assert_eq!(browser.job(&browser.submit(&patch("a")))["submitted_by"], "ada");
    browser.call("DELETE /session").expect(204);
    browser.call("GET /v1/status").expect(401);

    let (browser, _) = sign_in();
    assert_eq!(world.run(&["token", "remove", "ada"]).stdout, "Revoked ada.\n");
    browser.call("GET /v1/status").expect(401);
}

#[test]
fn a_judgment_names_its_token_and_moves_trust_and_precision() {
    let world = World::with_change();
    let models = Models::seat(&world, &["a", "b"]);
    models.find("a b", &[finding(json!({}))]);
    let report = world.review(&[]);
    let (run, id) = (report["run"].as_str().unwrap(), report["findings"][0]["id"].as_str().unwrap());
    let daemon = Daemon::start(&world);
    let (ada, route) =
        (daemon.bearing(&issue(&daemon, "ada", &["judge"])), format!("POST /v1/reviews/{run}/judgments"));
    ada.send(&route, &json!({"kind": "approve", "by": "someone else"})).assert_refused(400, "unknown field `by`");
    ada.send(&route, &json!({"kind": "finding", "finding": id, "opinion": "fixed"}))
        .assert_refused(400, "`opinion` must");
    assert_eq!(
        ada.send(&route, &json!({"kind": "finding", "finding": id, "opinion": "wrong"})).expect(201)["by"],
        "ada"
    );

    assert_eq!(daemon.get(&format!("/v1/reviews/{run}/judgments")), json!({"review": null, "findings": {id: "wrong"}}));
    assert_eq!(daemon.get("/v1/trust")["engines"][0]["incorrect"], 1);
    let days = daemon.get("/v1/series?days=2");
    assert!(days.as_array().unwrap().iter().any(|day| day["judged"] == 1 && day["precision"] == 0.0), "{days}");
}

#[test]
fn other_sites_and_oversized_bodies_are_refused() {
    let world = World::new();
    configure(&world, "daemon: {hosts: [review.example.com]}");
    let daemon = Daemon::start(&world);
    let status = |header, value| daemon.with(header, value).call("GET /v1/status").status;
    assert_eq!(
        ["localhost:7878", "[::1]", "review.example.com", "other.example.com"].map(|it| status("Host", it)),
        [200, 200, 200, 403]
    );
    let origins =
        [&daemon.url, "https://review.example.com", "http://127.0.0.1:1", "https://other.example.com", "null"];
    assert_eq!(origins.map(|it| status("Origin", it)), [200, 200, 403, 403, 403]);
    let refused = daemon.send("POST /v1/reviews", &json!({"diff": "x".repeat(17 << 20)}));
    refused.assert_refused(413, "the body is over");
    assert!(
        refused.headers["content-security-policy"]
            .to_str()
            .unwrap()
            .starts_with("default-src 'none'; script-src 'self';")
    );
}

#[test]
fn the_first_token_is_generated_for_the_owner_alone_and_kept() {
    let world = World::new();
    drop(Daemon::start_with(&world, &[]));
    let file = world.path("tribunal/token");
    let token = std::fs::read_to_string(&file).unwrap();
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let daemon = Daemon::start_with(&world, &[]);
    daemon.bearing(token.trim()).get("/v1/tokens");
    daemon.call("GET /v1/tokens").expect(401);
    assert_eq!(world.run(&["--server", &daemon.url, "jobs", "--format", "json"]).json(), json!([]));
    world.run(&["serve", "--listen", "127.0.0.1:0"]).assert_fails(6, "another daemon is serving");
}

#[test]
fn keys_reach_no_log_no_file_and_no_reply() {
    const ENGINE_KEY: &str = "dummy-engine-key-0123456789";
    let world = World::new();
    let models = Models::seat(&world, &["a"]);
    world.config(&format!("{}panel: [a]", models.engines(&["a"]).replace("family:", "api_key_env: A_KEY, family:")));
    models.on("a", "rubric", |_| json!(format!("The key {ENGINE_KEY} is not valid.")));
    let daemon =
        Daemon::start_with(&world, &[("TRIBUNAL_TOKEN", TOKEN), ("A_KEY", ENGINE_KEY), ("TRIBUNAL_LOG", "trace")]);
    let (issued, secret) = (issue(&daemon, "ci", &["submit"]), fake_token());
    let diff = format!("--- /dev/null\n+++ b/pay.py\n@@ -0,0 +1 @@\n+TOKEN = \"{secret}\"\n");
    let id = daemon.bearing(&issued).submit(&json!({"diff": diff, "intent": format!("Use {secret}")}));
    assert_eq!(column(&daemon.wait_for(&id, "DONE")["report"]["findings"], "tier"), ["CHECK"]);
    let source = json!({"name": "x", "source": format!("http://ci:{secret}@127.0.0.1/x.git")});
    let refused = daemon.send("POST /v1/repos", &source);
    refused.assert_refused(400, "holds a login");

    let replies = ["", "/diff", "/answers"].map(|part| daemon.get(&format!("/v1/runs/{id}{part}")));
    world.file("replies", format!("{} {} {}", Value::from(replies.to_vec()), daemon.get("/v1/tokens"), refused.text));
    daemon.terminate();
    assert_eq!(daemon.exit_code(), Some(0));
    for key in [ENGINE_KEY, TOKEN, &issued, &secret] {
        let found = world.sealed("grep").args(["-rlF", key]).arg(world.path("")).output().unwrap();
        assert_eq!(found.status.code(), Some(1), "{key} is in {}", String::from_utf8_lossy(&found.stdout));
    }
}
