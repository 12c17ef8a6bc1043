use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use serde_json::json;

use super::*;
use crate::config::engine::Backend;
use crate::config::engine::tests::spec;
use crate::engine::Content;
use crate::engine::testing::{program, variables};
use crate::model::FailureKind::*;

fn interpret(vendor: Vendor, exit: i32, stdout: &str, stderr: &str) -> Result<Reply, Failure> {
    let status = ExitStatus::from_raw(exit << 8);
    driver(vendor).interpret(&Output { status, stdout: stdout.into(), stderr: stderr.into() })
}

#[test]
fn claudes_failures_are_told_apart() {
    for (mut result, expected) in [
        (json!({"subtype": "success", "api_error_status": 401, "result": "no"}), Auth),
        (json!({"result": "Not logged in"}), Auth),
        (json!({"api_error_status": 429, "result": "rejected"}), Throttled),
        (json!({"api_error_status": 429, "result": "You've hit your 5-hour limit"}), Quota),
        (json!({"api_error_status": 529, "result": "busy"}), Unavailable),
        (json!({"result": "Connection refused"}), Unavailable),
        (json!({"result": "Request timed out"}), Timeout),
        (json!({"result": "exceeded the output token maximum"}), Truncated),
        (json!({"stop_reason": "refusal"}), Declined),
        (json!({"subtype": "error_max_turns", "errors": ["turns"]}), Budget),
        (json!({"subtype": "error_max_structured_output_retries"}), Unusable),
    ] {
        result["is_error"] = true.into();
        result["total_cost_usd"] = 0.5.into();
        let failure = interpret(Vendor::Claude, 1, &result.to_string(), "").unwrap_err();
        assert_eq!((failure.kind, failure.usage.usd), (expected, Some(0.5)), "{result}");
    }
}

#[test]
fn codexs_failures_are_told_apart() {
    for (message, expected) in [
        ("unexpected status 401", Auth),
        ("gave up, last status: 429", Throttled),
        ("You’ve hit your usage limit.", Quota),
        ("experiencing high demand", Unavailable),
        ("unexpected status 529", Unavailable),
        ("reason: max_output_tokens", Truncated),
        ("stream disconnected, reason: content_filter", Declined),
    ] {
        let stdout = json!({"type": "turn.failed", "error": {"message": message}}).to_string();
        assert_eq!(interpret(Vendor::Codex, 1, &stdout, "noise").unwrap_err().kind, expected, "{message}");
    }
}

#[test]
fn codexs_answer_is_its_last_message_of_a_completed_turn() {
    let said = |text: &str| json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}});
    let unfinished =
        format!("{}\n{}\n{}\n", json!({"type": "error", "message": "retrying"}), said("first"), said("last"));
    assert!(interpret(Vendor::Codex, 0, &unfinished, "").is_err());
    let finished = unfinished + r#"{"type": "turn.completed", "usage": {"input_tokens": 9}}"#;
    let reply = interpret(Vendor::Codex, 0, &finished, "").unwrap();
    assert_eq!((reply.content, reply.usage.input_tokens), (Content::Answer("last".into()), 9));
}

#[test]
fn geminis_failures_are_told_apart() {
    for (exit, error, expected) in [
        (41, json!({"code": 41, "message": "no method"}), Auth),
        (145, json!({"code": 401, "message": "no"}), Auth),
        (173, json!({"code": 429, "message": "slow down"}), Throttled),
        (173, json!({"code": 429, "message": "You have exhausted your daily quota"}), Quota),
        (244, json!({"code": 500, "message": "oops"}), Unavailable),
        (1, json!({"code": 1, "message": "fetch failed"}), Unavailable),
        (53, json!({"code": 53, "message": "turns"}), Budget),
        (0, json!({"type": "INVALID_STREAM", "message": "empty"}), Unusable),
        (0, json!({"type": "INVALID_STREAM", "message": "blocked due to safety settings"}), Declined),
    ] {
        let report = format!("{:#}", json!({"response": "", "error": error}));
        let trace = format!("Error {{\n  status: 1\n}}\n[ERROR] {report}");
        let (stdout, stderr) = if exit == 0 { (report.as_str(), "") } else { ("", trace.as_str()) };
        assert_eq!(interpret(Vendor::Gemini, exit, stdout, stderr).unwrap_err().kind, expected, "{error}");
    }
}

#[test]
fn geminis_quotes_lose_the_escapes_of_the_prompt() {
    let stdout = json!({"response": json!({"quote": "\\@cache"}).to_string()}).to_string();
    assert_eq!(
        interpret(Vendor::Gemini, 0, &stdout, "").unwrap().content,
        Content::Answer(r#"{"quote":"@cache"}"#.into())
    );
}

#[test]
fn geminis_long_answer_is_found_after_a_warning() {
    let answer = "{}".repeat(200);
    let stdout = format!("A warning.\n{:#}\n", json!({"response": answer}));
    assert_eq!(interpret(Vendor::Gemini, 0, &stdout, "").unwrap().content, Content::Answer(answer));
}

#[test]
fn agy_fails_by_its_status_whatever_its_exit_code() {
    let stdout = json!({"event": "result", "result": {"status": "ERROR", "error": "Please sign in"}}).to_string();
    assert_eq!(interpret(Vendor::Agy, 0, &stdout, "").unwrap_err().kind, Auth);
    assert_eq!(interpret(Vendor::Agy, 0, "", "").unwrap_err().kind, Failed);
}

#[tokio::test]
async fn a_key_is_used_only_when_asked_for_or_when_there_is_no_login() {
    let dir = tempfile::tempdir().unwrap();
    program(dir.path(), "codex", r#"[ "$CODEX_HOME" = logged-in ]"#);
    for (auth, home, key, expected) in [
        ("null", "logged-in", "k", "logged in"),
        ("null", "", "k", "the key in OPENAI_API_KEY"),
        ("null", "", "", "test is not logged in: run `codex login`"),
        ("login", "", "k", "test is not logged in: run `codex login`"),
        ("key", "logged-in", "k", "the key in OPENAI_API_KEY"),
        ("key", "logged-in", "", "put a key in CODEX_API_KEY or OPENAI_API_KEY"),
    ] {
        let spec = spec(&format!("{{kind: codex, auth: {auth}}}"));
        let Backend::Cli(cli) = &spec.backend else { panic!("not a CLI") };
        let set =
            [("TRIBUNAL_ENGINE_PATH", dir.path().to_str().unwrap()), ("CODEX_HOME", home), ("OPENAI_API_KEY", key)];
        let engine = CliEngine::new(&spec, cli, Arc::new(Environment::new(variables(&set), Path::new("/"))));
        let login = engine.check_login().await.unwrap_or_else(|failure| failure.explained(&spec).message);
        assert!(login.ends_with(expected), "{auth} {home} {key}: {login}");
    }
}
