//! A whole review through each kind of API, and through a fake `agy`.

use std::fs;

use futures::executor::block_on;
use serde_json::{Value, json};
use wiremock::matchers::{header, path};
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

use crate::support::{Ran, World, column, finding};

const READ_FROM_SNAPSHOT: &str = "1: LIMIT = 7";

/// An answer that fits every role.
fn answer() -> Value {
    json!({
        "criteria": [{"id": "correctness", "description": "Sums are right.", "weight": 1}],
        "reviewed": ["src/stats.py"],
        "findings": [finding(json!({}))],
        "scores": [{"criterion": "correctness", "score": 2}],
        "rulings": [],
    })
}

/// Reviews with the preset `name`. `reply` gets the arguments of a `read` to ask for, if it is time for one.
fn review_through(name: &str, base: &str, route: &str, key: [&str; 3], reply: fn(&Value, Option<Value>) -> Value) {
    let [variable, key_header, key_value] = key;
    let world = World::with_base(&[("src/limits.py", "LIMIT = 7\n")]);
    let server = block_on(MockServer::builder().start());
    let respond = move |request: &Request| {
        let text = String::from_utf8_lossy(&request.body);
        let should_read = text.contains("start_line") && !text.contains(READ_FROM_SNAPSHOT);
        let read = should_read.then(|| json!({"path": "src/limits.py"}));
        ResponseTemplate::new(200).set_body_json(reply(&request.body_json().unwrap(), read))
    };
    block_on(Mock::given(path(route)).and(header(key_header, key_value)).respond_with(respond).mount(&server));
    world.config(&format!("engines: {{{name}: {{base_url: '{}{base}', model: m}}}}", server.uri()));

    let mut command = world.command(&["review", "--format", "json"]);
    command.env(variable, "dummy");
    let report = Ran::from(command.output().unwrap()).json();

    assert_eq!(column(&report["engines"], "name"), [name], "the key alone seats it");
    assert_reviewed(&report);
    let requests = block_on(server.received_requests()).unwrap();
    assert!(requests.iter().any(|request| String::from_utf8_lossy(&request.body).contains(READ_FROM_SNAPSHOT)));
    assert_eq!(report["usage"]["calls"], requests.len());
    assert_eq!(report["usage"]["input_tokens"], 100 * requests.len());
}

#[track_caller]
fn assert_reviewed(report: &Value) {
    assert_eq!(column(&report["engines"], "status"), ["OK"], "{:#}", report["engines"]);
    assert_eq!(report["rubric"]["source"], "META_JUDGE");
    assert_eq!(column(&report["held"], "path"), ["src/stats.py"], "nobody upheld the finding");
}

#[test]
fn openai_reviews_a_change() {
    let key = ["OPENAI_API_KEY", "authorization", "Bearer dummy"];
    review_through("openai", "/v1", "/v1/chat/completions", key, |_, read| {
        let message = match read {
            Some(read) => {
                json!({"tool_calls": [{"id": "t", "function": {"name": "read", "arguments": read.to_string()}}]})
            }
            None => json!({"content": answer().to_string()}),
        };
        json!({"choices": [{"message": message}], "usage": {"prompt_tokens": 100}})
    });
}

#[test]
fn anthropic_reviews_a_change() {
    review_through("anthropic", "", "/v1/messages", ["ANTHROPIC_API_KEY", "x-api-key", "dummy"], |request, read| {
        let (name, input) = read.map_or((request["tools"][0]["name"].clone(), answer()), |read| ("read".into(), read));
        json!({"content": [{"type": "tool_use", "id": "t", "name": name, "input": input}], "usage": {"input_tokens": 100}})
    });
}

#[test]
fn gemini_reviews_a_change() {
    let key = ["GEMINI_API_KEY", "x-goog-api-key", "dummy"];
    review_through("gemini-api", "", "/v1beta/models/m:generateContent", key, |_, read| {
        let parts = match read {
            Some(read) => json!([{"functionCall": {"name": "read", "args": read}}]),
            None => json!([{"thought": true, "text": "{\"findings\": ["}, {"text": answer().to_string()}]),
        };
        json!({"candidates": [{"content": {"parts": parts}}], "usageMetadata": {"promptTokenCount": 100}})
    });
}

#[test]
fn agy_gets_the_prompt_on_stdin_and_never_the_snapshot() {
    let world = World::with_change();
    let result = json!({"event": "result", "result": {"status": "SUCCESS", "structured_output": answer()}});
    world.file("home/events", format!("{}\n{result}\n", json!({"event": "init"})));
    world.script("engines/agy", r#"cat >>"$HOME/stdin"; ls -A >>"$HOME/seen"; cat "$HOME/events""#);

    assert_reviewed(&world.review(&[]));

    let stdin = fs::read_to_string(world.path("home/stdin")).unwrap();
    let events: Vec<Value> = stdin.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!(events.iter().all(|event| event["event"] == "user"));
    assert!(events[1]["message"]["content"].as_str().unwrap().contains("def mean(values):"));
    assert_eq!(fs::read_to_string(world.path("home/seen")).unwrap(), "");
}
