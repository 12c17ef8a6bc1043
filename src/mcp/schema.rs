//! Describes tools in the plain part of JSON Schema, which every client passes on to its model.

use std::sync::Arc;

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};

pub(super) fn read_only<In: JsonSchema, Out: JsonSchema>(name: &'static str, description: &'static str) -> Tool {
    tool::<In, Out>(name, description).with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
}

pub(super) fn calling_engines<In: JsonSchema, Out: JsonSchema>(name: &'static str, description: &'static str) -> Tool {
    let hints = ToolAnnotations::new().read_only(false).destructive(false).open_world(true);
    tool::<In, Out>(name, description).with_annotations(hints)
}

fn tool<In: JsonSchema, Out: JsonSchema>(name: &'static str, description: &'static str) -> Tool {
    let mut input = of::<In>();
    input.insert("additionalProperties".to_owned(), false.into());
    Tool::new(name, description, input).with_raw_output_schema(Arc::new(of::<Out>()))
}

/// The JSON Schema of `T`, with no `$ref`, no `$schema` and none of Rust's number formats.
pub(super) fn of<T: JsonSchema>() -> JsonObject {
    let plain = |schema: &mut Schema| ["format", "default"].into_iter().for_each(|key| drop(schema.remove(key)));
    let mut settings = SchemaSettings::draft2020_12().with_transform(RecursiveTransform(plain));
    (settings.inline_subschemas, settings.meta_schema) = (true, None);
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    std::mem::take(schema.ensure_object())
}
