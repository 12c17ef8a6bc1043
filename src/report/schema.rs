//! Keeps the published JSON Schema equal to the report's type.

#[test]
fn the_published_schema_is_current() {
    let generator = schemars::generate::SchemaSettings::draft2020_12().for_serialize().into_generator();
    let schema = super::json(&generator.into_root_schema_for::<crate::model::Report>());
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/report.schema.json");
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        std::fs::write(path, &schema).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == schema, "run `UPDATE_SCHEMA=1 cargo test --lib schema`");
}
