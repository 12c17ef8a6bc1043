//! Reads JUnit XML.

use roxmltree::Node;

use super::{FailedTest, Supplied};
use crate::checks::xml;
use crate::model::{Error, Result};

pub(super) fn read(name: &str, content: &str, supplied: &mut Supplied) -> Result<()> {
    let document =
        xml::parse(content).map_err(|(line, cause)| Error::at(name, line, format!("not JUnit XML: {cause}")))?;
    let root = document.root_element();
    if !matches!(tag(root), "testsuites" | "testsuite") {
        let line = document.text_pos_at(root.range().start).row as usize;
        return Err(Error::at(
            name,
            line,
            format!("not JUnit XML: it starts with <{}>, not <testsuites> or <testsuite>", tag(root)),
        ));
    }
    supplied.test.add_source(name);
    let known_failures = supplied.test.items.len();
    for case in root.descendants().filter(|node| matches!(tag(*node), "testcase" | "testsuite")) {
        // A suite has an error of its own when it could not be set up.
        if let Some(fault) = case.children().find(|child| matches!(tag(*child), "failure" | "error")) {
            supplied.test.items.push(failed(case, fault));
        } else if tag(case) == "testcase" && !case.children().any(|child| tag(child) == "skipped") {
            supplied.tests_passed += 1;
        }
    }
    let counts_failures = |suite: Node| {
        ["failures", "errors"]
            .iter()
            .filter_map(|key| suite.attribute(*key)?.trim().parse::<f64>().ok())
            .any(|count| count > 0.0)
    };
    if supplied.test.items.len() == known_failures && root.descendants().any(counts_failures) {
        supplied.test.failures.push(format!("{name} counts failures but names none"));
    }
    Ok(())
}

fn tag<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

fn failed(case: Node, fault: Node) -> FailedTest {
    let inherited = |key: &str| case.ancestors().find_map(|node| node.attribute(key)).filter(|value| !value.is_empty());
    let details = [fault.attribute("message"), fault.text()];
    FailedTest {
        name: case.attribute("name").unwrap_or("an unnamed test").to_owned(),
        owner: inherited("file").or(inherited("classname")).or(inherited("name")).unwrap_or_default().to_owned(),
        message: details
            .into_iter()
            .flatten()
            .map(str::trim)
            .find(|text| !text.is_empty())
            .unwrap_or("It gave no message.")
            .to_owned(),
    }
}
