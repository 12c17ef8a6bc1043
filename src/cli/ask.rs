//! Asks the person at the terminal. Questions go to standard error, and answers are whole lines.
//!
//! Each function gives `None` at the end of input, which callers treat as a clean stop.

use std::io::{BufRead, IsTerminal};

use super::output::print_aside;
use crate::model::{Error, Result, text};
use crate::report::harmless;

/// Whether someone can both see a question and answer it.
pub(super) fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Asks a question and reads one line, without the white space around it.
pub(super) fn line(question: &str) -> Result<Option<String>> {
    let bold = anstyle::Style::new().bold();
    print_aside(&format!("{bold}{}{bold:#} ", harmless(question)));
    let mut answer = Vec::new();
    std::io::stdin()
        .lock()
        .read_until(b'\n', &mut answer)
        .map_err(|cause| Error::failure(format!("the answer cannot be read: {cause}")))?;
    // Text that ends without a line break was never entered.
    if !answer.ends_with(b"\n") {
        print_aside("\n");
        return Ok(None);
    }
    Ok(Some(text::decode(&answer).trim().to_owned()))
}

/// Asks until the answer is one of the lower-case words, or the start of only one. There is no default.
pub(super) fn choose<T: Copy>(question: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
    let words: Vec<&str> = choices.iter().map(|(word, _)| *word).collect();
    let menu: Vec<String> = words.iter().map(|word| with_shortcut(word, &words)).collect();
    while let Some(answer) = line(&format!("{question} {}:", menu.join(", ")))? {
        match meant(&answer.to_lowercase(), &words).and_then(|index| choices.get(index)) {
            Some((_, choice)) => return Ok(Some(*choice)),
            None => print_aside("Type one of these words, or its letters in brackets.\n"),
        }
    }
    Ok(None)
}

pub(super) fn confirm(question: &str) -> Result<Option<bool>> {
    choose(question, &[("yes", true), ("no", false)])
}

fn meant(answer: &str, words: &[&str]) -> Option<usize> {
    let mut started = words.iter().enumerate().filter(|(_, word)| !answer.is_empty() && word.starts_with(answer));
    let only = started.next().filter(|_| started.next().is_none()).map(|(index, _)| index);
    words.iter().position(|word| *word == answer).or(only)
}

/// Puts brackets around the shortest start that selects the word, as in `[ag]ree`.
fn with_shortcut(word: &str, words: &[&str]) -> String {
    let mut splits = (1..word.len()).filter_map(|end| word.split_at_checked(end));
    let is_enough = |start: &str| meant(start, words).and_then(|index| words.get(index)) == Some(&word);
    let (start, rest) = splits.find(|(start, _)| is_enough(start)).unwrap_or((word, ""));
    format!("[{start}]{rest}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Severity;

    #[test]
    fn fuzzed_answers_mean_one_word_or_none() {
        let words = ["agree", "amend", "reject", "block by block", "quit"];
        assert_eq!(["a", "ag", "", "quit"].map(|answer| meant(answer, &words)), [None, Some(0), None, Some(4)]);
        crate::testing::fuzz(&["agree", "am", "block by block", "q", "critical"], |answer| {
            assert!(meant(answer, &words).is_none_or(|index| !answer.is_empty() && words[index].starts_with(answer)));
            let _ = (with_shortcut(answer, &[answer, "agree"]), answer.parse::<Severity>());
        });
    }
}
