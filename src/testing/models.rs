//! Engines on a loopback OpenAI-compatible server. Each is its own family, named as the engine is.
//!
//! The integration tests include this file too, so it uses nothing of the crate.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures::executor::block_on;
use serde_json::{Value, json};
use wiremock::matchers::method;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

pub(crate) const STATS: &str = "def total(values):\n    return sum(values)\n";
/// `STATS`, with a defect at `DEFECT_LINE`.
pub(crate) const STATS_WITH_MEAN: &str =
    "def total(values):\n    return sum(values)\n\n\ndef mean(values):\n    return total(values) / len(values)\n";
pub(crate) const DEFECT_LINE: u32 = 6;
pub(crate) const DEFECT: &str = "    return total(values) / len(values)";

/// One call, as the model saw it.
#[derive(Clone, Debug)]
pub(crate) struct Asked {
    pub(crate) engine: String,
    pub(crate) role: String,
    pub(crate) prompt: String,
}

impl Asked {
    fn block(&self, label: &str) -> impl Iterator<Item = &str> {
        let lines = self.prompt.lines().skip_while(move |line| !(line.starts_with("<<<") && line.ends_with(label)));
        lines.take_while(|line| !line.ends_with(">>>"))
    }

    /// The files in the diff.
    pub(crate) fn files(&self) -> Vec<&str> {
        self.block(" diff").filter_map(|line| line.strip_prefix("=== ")?.split(" (").next()).collect()
    }

    /// The ids of the claims.
    pub(crate) fn claims(&self) -> Vec<&str> {
        self.block(" claims").filter_map(|line| line.strip_prefix("id: ")).collect()
    }
}

/// A JSON string is sent as raw text, and a number as that HTTP status.
type Answer = Box<dyn Fn(&Asked) -> Value + Send>;

#[derive(Default)]
struct State {
    answers: HashMap<(String, String), Answer>,
    calls: Vec<Asked>,
}

/// Unless told otherwise, every engine finds nothing and upholds everything.
pub(crate) struct Models {
    server: MockServer,
    state: Arc<Mutex<State>>,
}

impl Models {
    pub(crate) fn start() -> Self {
        let models = Self { server: block_on(MockServer::builder().start()), state: Arc::default() };
        let state = models.state.clone();
        block_on(
            Mock::given(method("POST"))
                .respond_with(move |request: &Request| respond(&state, request))
                .mount(&models.server),
        );
        models
    }

    /// A configuration that seats these engines.
    pub(crate) fn panel(&self, names: &[&str]) -> String {
        format!("{}panel: [{}]\n", self.engines(names), names.join(", "))
    }

    /// The `engines` section of a configuration.
    pub(crate) fn engines(&self, names: &[&str]) -> String {
        let url = self.server.uri();
        let entry = |name| format!("  {name}: {{kind: openai, base_url: '{url}/v1', model: {name}, family: {name}}}\n");
        format!("engines:\n{}", names.iter().map(entry).collect::<String>())
    }

    /// `engines` is a list such as "a b".
    pub(crate) fn on(
        &self,
        engines: &str,
        role: &str,
        answer: impl Fn(&Asked) -> Value + Send + Clone + 'static,
    ) -> &Self {
        for engine in engines.split(' ') {
            self.state.lock().unwrap().answers.insert((engine.to_owned(), role.to_owned()), Box::new(answer.clone()));
        }
        self
    }

    pub(crate) fn find(&self, engines: &str, findings: &[Value]) -> &Self {
        let findings = findings.to_vec();
        self.on(engines, "review", move |asked| review(asked, &findings, 4))
    }

    pub(crate) fn rule(&self, engines: &str, decision: &'static str, quote: &'static str) -> &Self {
        self.on(engines, "verify", move |asked| ruling(asked, decision, quote))
    }

    /// The calls since this was last asked.
    pub(crate) fn take_calls(&self) -> Vec<Asked> {
        std::mem::take(&mut self.state.lock().unwrap().calls)
    }

    /// Takes the calls, and gives the engine of each that examined a claim.
    pub(crate) fn take_examiners(&self) -> Vec<String> {
        self.take_calls().into_iter().filter(|call| call.role == "verify").map(|call| call.engine).collect()
    }
}

fn respond(state: &Mutex<State>, request: &Request) -> ResponseTemplate {
    let body: Value = request.body_json().unwrap();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let asked = Asked {
        engine: text(&body["model"]),
        role: text(&body["response_format"]["json_schema"]["name"]),
        prompt: body["messages"].as_array().unwrap().iter().map(|message| text(&message["content"])).collect(),
    };
    let mut state = state.lock().unwrap();
    let answer = match (state.answers.get(&(asked.engine.clone(), asked.role.clone())), asked.role.as_str()) {
        (Some(answer), _) => answer(&asked),
        (None, "rubric") => {
            json!({"criteria": [{"id": "correctness", "description": "Sums are right.", "weight": 1}], "severity_ladder": {}})
        }
        (None, "review") => review(&asked, &[], 5),
        (None, _) => ruling(&asked, "upheld", ""),
    };
    let usage = json!({"prompt_tokens": asked.prompt.len() / 4, "completion_tokens": 10});
    state.calls.push(asked);
    let content = match answer {
        Value::Number(status) => return ResponseTemplate::new(status.as_u64().unwrap() as u16),
        Value::String(text) => text,
        answer => answer.to_string(),
    };
    let choice = json!({"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": "stop"});
    ResponseTemplate::new(200).set_body_json(json!({"choices": [choice], "usage": usage}))
}

pub(crate) fn review(asked: &Asked, findings: &[Value], score: u32) -> Value {
    let scores = ["correctness", "security"].map(|criterion| json!({"criterion": criterion, "score": score}));
    json!({"reviewed": asked.files(), "findings": findings, "scores": scores, "intent": {"verdict": "pass", "reason": "It does."}})
}

/// The same ruling on every claim.
pub(crate) fn ruling(asked: &Asked, decision: &str, quote: &str) -> Value {
    let rule = |claim| json!({"claim": claim, "ruling": decision, "reason": "I looked.", "quote": quote});
    json!({"rulings": asked.claims().into_iter().map(rule).collect::<Vec<_>>()})
}

/// The defect of `STATS_WITH_MEAN`, with some fields replaced.
pub(crate) fn finding(changes: Value) -> Value {
    let mut finding = json!({
        "path": "src/stats.py", "line": DEFECT_LINE, "severity": "high", "category": "correctness",
        "title": "Division by zero for an empty list", "rationale": "mean([]) raises ZeroDivisionError.",
        "quote": DEFECT, "fix": "Return early for an empty list.",
    });
    finding.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    finding
}

/// One text field of each object in a JSON list.
pub(crate) fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

/// How many findings a JSON report has reported, held and rejected.
pub(crate) fn counts(report: &Value) -> [usize; 3] {
    ["findings", "held", "rejected"].map(|list| report[list].as_array().unwrap().len())
}
