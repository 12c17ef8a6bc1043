//! `JUDGE_TO_GUARDIAN_FEEDBACK` blocks.

use super::{FEEDBACK_BLOCK, Imported, compared_issue, outcome, prediction_subject};
use crate::model::{ComparedIssue, Comparison, Error, Lesson, Result, text};

const COLUMNS: [&str; 4] = ["Predicted Issue", "Predicted Severity", "Actual Finding", "Match"];

type Line<'a> = (usize, &'a str);

pub(super) fn parse(name: &str, text: &str) -> Result<Vec<Imported>> {
    let lines: Vec<Line> = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty()).collect();
    let starts_block = |line: &Line| {
        squash(line.1) == squash(FEEDBACK_BLOCK)
            || (line.1.starts_with('#') && line.1.to_uppercase().contains(FEEDBACK_BLOCK))
    };
    let blocks = lines.chunk_by(|_, next| !starts_block(next)).filter(|block| starts_block(&block[0]));
    let imported = blocks.map(|lines| block(name, lines)).collect::<Result<Vec<_>>>()?;
    if imported.is_empty() {
        return Err(Error::at(name, 1, format!("this is not JSON, and it has no `## {FEEDBACK_BLOCK}` heading")));
    }
    Ok(imported)
}

/// Letters and digits only, in lower case.
fn squash(text: &str) -> String {
    text::words(text).concat()
}

fn cells(line: &str) -> Vec<String> {
    let line = line.replace("\\|", "\0");
    let line = line.strip_prefix('|').unwrap_or(&line);
    line.strip_suffix('|')
        .unwrap_or(line)
        .split('|')
        .map(|cell| cell.trim().trim_matches(['*', '`']).replace('\0', "|"))
        .collect()
}

fn block(name: &str, lines: &[Line]) -> Result<Imported> {
    let is_header = |line: &Line| cells(line.1).iter().any(|cell| squash(cell) == squash(COLUMNS[0]));
    let no_table =
        || Error::at(name, lines[0].0, format!("this block has no table with the columns {}", COLUMNS.join(", ")));
    let start = lines.iter().position(is_header).ok_or_else(no_table)?;
    let header = cells(lines[start].1);
    let place = |column: &&str| {
        let missing = || Error::at(name, lines[start].0, format!("the table has no column `{column}`"));
        header.iter().position(|cell| squash(cell) == squash(column)).ok_or_else(missing)
    };
    let places = COLUMNS.iter().map(place).collect::<Result<Vec<usize>>>()?;

    let rows = lines[start + 1..].iter().take_while(|(_, line)| line.contains('|'));
    let rows = rows.filter(|(_, line)| !line.chars().all(|c| "|-: \t".contains(c)));
    let issue = |(row, (number, line)): (usize, &Line)| {
        let cells = cells(line);
        let issue = match cells.len() == header.len() {
            true => compared_issue(&cells[places[0]], &cells[places[1]], &cells[places[2]], &cells[places[3]]),
            false => Err(format!("it has {} cells, and the header has {}", cells.len(), header.len())),
        };
        issue.map_err(|cause| Error::at(name, *number, format!("row {row}: {cause}")))
    };
    let issues = (1..).zip(rows).map(issue).collect::<Result<Vec<ComparedIssue>>>()?;

    let field = |key: &str| {
        let value = |(number, line): &Line<'_>| {
            line.split_once(':')
                .filter(|(name, _)| squash(name) == key)
                .map(|(_, value)| (*number, value.trim_matches(['*', '`', ' ']).to_owned()))
        };
        lines.iter().find_map(value)
    };
    let score = |key: &str| {
        let parse = |(number, value): (usize, String)| {
            let score = value
                .split(['/', ' ', '%'])
                .next()
                .and_then(|digits| digits.parse().ok())
                .filter(|score| *score <= 100);
            score.ok_or_else(|| Error::at(name, number, format!("`{value}` is not a score from 0 to 100")))
        };
        field(key).map(parse).transpose()
    };
    let lesson = Lesson::Prediction(Comparison::new(issues, score("predictedscore")?, score("actualscore")?));
    Ok(match field("changedigest") {
        Some((_, digest)) => Imported::Outcome { subject: prediction_subject(&digest), lesson },
        // The whole block names it, since two reviews can have equal tables.
        None => outcome(
            &text::digest(lines.iter().map(|(_, line)| squash(&line.to_lowercase())).filter(|line| !line.is_empty())),
            lesson,
        ),
    })
}
