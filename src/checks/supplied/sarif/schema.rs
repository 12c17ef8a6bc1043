//! The parts of SARIF 2.1.0 that bear on a review.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use crate::model::{named_enum, text};

/// Declares objects whose properties may each be absent or null.
macro_rules! objects {
    ($($name:ident { $($field:ident: $kind:ty),+ $(,)? })+) => {$(
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase", expecting = "an object")]
        pub(super) struct $name { $(pub(super) $field: Option<$kind>),+ }
    )+};
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `version` and `runs`")]
pub(super) struct Log {
    #[serde(rename = "version", deserialize_with = "supported_version")]
    _version: (),
    /// Required, but null when the tool failed before it could start a run.
    #[serde(deserialize_with = "Option::deserialize")]
    pub(super) runs: Option<Vec<Run>>,
}

fn supported_version<'de, D: Deserializer<'de>>(from: D) -> Result<(), D::Error> {
    text::deserialize_parsed(from, |version| match version.starts_with("2.1") {
        true => Ok(()),
        false => Err(format!("its version is {version}")),
    })
}

named_enum! {
    Level { None = "none", Note = "note", Warning = "warning", Error = "error" }
}

objects! {
    Run {
        tool: Tool,
        invocations: Vec<Invocation>,
        artifacts: Vec<Artifact>,
        original_uri_base_ids: BTreeMap<String, ArtifactLocation>,
        results: Vec<Outcome>,
    }
    Tool { driver: Component, extensions: Vec<Component> }
    Component { name: String, guid: String, rules: Vec<Rule>, global_message_strings: BTreeMap<String, Message> }
    Rule {
        id: String,
        guid: String,
        short_description: Message,
        message_strings: BTreeMap<String, Message>,
        default_configuration: Configuration,
        properties: serde_json::Value,
    }
    Configuration { level: Level }
    Invocation {
        execution_successful: bool,
        rule_configuration_overrides: Vec<Override>,
        tool_execution_notifications: Vec<Notification>,
    }
    Override { descriptor: RuleReference, configuration: Configuration }
    Notification { message: Message }
    Artifact { location: ArtifactLocation }
    ArtifactLocation { uri: String, uri_base_id: String, index: i64 }
    Outcome {
        rule_id: String,
        rule_index: i64,
        rule: RuleReference,
        kind: String,
        level: Level,
        message: Message,
        locations: Vec<Location>,
        analysis_target: ArtifactLocation,
        suppressions: Vec<Suppression>,
        baseline_state: String,
        provenance: Provenance,
        fixes: Vec<Fix>,
    }
    RuleReference { id: String, index: i64, guid: String, tool_component: ComponentReference }
    ComponentReference { index: i64, guid: String }
    Message { text: String, id: String, arguments: Vec<String> }
    Location { physical_location: PhysicalLocation }
    PhysicalLocation { artifact_location: ArtifactLocation, region: Region }
    Region { start_line: u32, end_line: u32, char_offset: i64, byte_offset: i64 }
    Suppression { status: String }
    Provenance { invocation_index: i64 }
    Fix { description: Message }
}
