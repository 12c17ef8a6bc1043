//! Commit messages around a patch, as `git format-patch` and `git show` write them.

use crate::model::Commit;

pub(super) fn commits(prose: &[String]) -> Vec<Commit> {
    let starts_commit = |line: &str| {
        let id = line.strip_prefix("From ").or(line.strip_prefix("commit ")).and_then(|rest| rest.split(' ').next());
        id.is_some_and(|id| id.len() >= 40 && id.bytes().all(|digit| digit.is_ascii_hexdigit()))
    };
    prose.chunk_by(|_, next| !starts_commit(next)).filter(|lines| starts_commit(&lines[0])).map(commit).collect()
}

fn commit(lines: &[String]) -> Commit {
    let blank = lines.iter().position(String::is_empty).unwrap_or(lines.len());
    let headers = lines[..blank].join("\n").replace("\n ", " ");
    let header = |name: &str| headers.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
    let subject = header("Subject:").map(|subject| match subject.split_once("] ") {
        Some((tag, rest)) if tag.starts_with('[') => rest,
        _ => subject,
    });
    let body = lines[blank..].iter().take_while(|line| !matches!(line.trim_end(), "---" | "--"));
    let message: Vec<&str> =
        subject.into_iter().chain(body.map(|line| line.strip_prefix("    ").unwrap_or(line))).collect();
    let author = header("From:").or(header("Author:")).unwrap_or_default();
    Commit { id: String::new(), author: author.to_owned(), message: message.join("\n").trim().to_owned() }
}
