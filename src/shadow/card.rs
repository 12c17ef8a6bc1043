//! What a card says about itself: its id, and the knowledge base's own scores.

use serde_yaml::Value;

use super::document::Document;
use super::markers::as_usual_id;
use crate::config::yaml;
use crate::model::shadow::KnowledgeScores;

/// The index of the first line after the front matter, which blank lines may precede.
pub(super) fn body_start(card: &Document) -> usize {
    let mut lines = card.lines(card.all()).map(str::trim_end).enumerate().skip_while(|(_, line)| line.is_empty());
    let opening = lines.next().filter(|(_, first)| *first == "---");
    opening.and_then(|_| lines.find(|(_, line)| matches!(*line, "---" | "..."))).map_or(0, |(index, _)| index + 1)
}

/// With its first line, so that errors have the card's own line numbers.
fn front_matter(path: &str, card: &Document) -> crate::model::Result<Value> {
    yaml::parse(path, &card.text(0..body_start(card).saturating_sub(1)))
}

fn field<'a>(mapping: &'a Value, name: &str) -> Option<&'a Value> {
    let is_named = |key: &Value| key.as_str().is_some_and(|key| key.eq_ignore_ascii_case(name));
    mapping.as_mapping()?.iter().find(|(key, _)| is_named(key)).map(|(_, value)| value)
}

/// The `id` of the front matter.
pub(super) fn declared_id(card: &Document) -> Option<String> {
    let id = field(&front_matter("", card).ok()?, "id")?.as_str()?.to_owned();
    Some(as_usual_id(&id).unwrap_or(id))
}

/// The id that the file's name starts with, or else its first heading.
pub(super) fn implied_id(path: &str, card: &Document) -> Option<String> {
    let heading = card.lines(body_start(card)..card.all().end).find_map(|line| line.strip_prefix("# "));
    [path.rsplit('/').next(), heading]
        .into_iter()
        .flatten()
        .find_map(|text| as_usual_id(text.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty())?))
}

/// `None` if the card gives none of them. An error says why those that it gives cannot be used.
pub(super) fn knowledge_scores(path: &str, card: &Document) -> Result<Option<KnowledgeScores>, String> {
    let matter = front_matter(path, card).map_err(|error| error.message)?;
    let given = |name: &str| field(&matter, name).or_else(|| field(field(&matter, "scores")?, name));
    if ["Q", "C", "K", "F"].iter().all(|name| given(name).is_none()) {
        return Ok(None);
    }
    let score = |name: &str| {
        let value = given(name).ok_or_else(|| format!("{path} gives no score {name}"))?;
        let from_text = |text: &str| match text.strip_suffix('%') {
            Some(percent) => percent.trim().parse().ok().map(|percent: f64| percent / 100.0),
            None => text.parse().ok(),
        };
        let number = value.as_f64().or_else(|| from_text(value.as_str()?));
        number
            .filter(|it| (0.0..=1.0).contains(it))
            .ok_or_else(|| format!("{path}: {name} is not a number from 0 to 1"))
    };
    Ok(Some(KnowledgeScores { q: score("Q")?, c: score("C")?, k: score("K")?, f: score("F")? }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blank_lines_may_come_before_the_front_matter() {
        let card = Document::new("\n\n---\nid: s01\n---\n# Ring\n".into());
        assert_eq!((body_start(&card), declared_id(&card).as_deref()), (5, Some("S01")));
    }

    #[test]
    fn fuzzed_cards_are_read_or_refused() {
        let samples = [
            "---\nid: S01\nQ: 0.9\nC: 80%\nK: 1\nF: '0.5'\n---\n# S01 Ring buffer\n",
            "\n---\nID: ring\nscores: {q: 0.9, c: 12.5 %, k: &k 1, f: *k}\n...\nText.\n",
            "# s02: Checksum\n\n---\n",
        ];
        crate::testing::fuzz(&samples, |text| {
            let card = Document::new(text.into());
            let _ = (declared_id(&card), implied_id(text, &card), implied_id("card.md", &card));
            assert!(body_start(&card) <= card.all().end);
            if let Ok(Some(KnowledgeScores { q, c, k, f })) = knowledge_scores("card.md", &card) {
                assert!([q, c, k, f].iter().all(|score| (0.0..=1.0).contains(score)));
            }
        });
    }
}
