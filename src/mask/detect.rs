//! Finds credentials in text.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::model::Sorting;
use crate::model::pattern::{Pattern, re};

/// What stands for a secret in masked text.
pub(crate) const MARKER: &str = "[masked]";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// In a format that one issuer uses.
    Issued(&'static str),
    /// One line of a private key.
    PrivateKey,
    /// A value that only its place marks as a secret.
    Assigned,
    /// Looks like a line from the middle of a key. Worth masking, but proves nothing.
    Opaque,
}

pub(crate) struct Secret {
    pub(crate) kind: Kind,
    pub(crate) bytes: Range<usize>,
}

/// What each is, the literals without which it cannot match, and its shape.
static ISSUED: [(&str, &[&str], Pattern); 18] = [
    ("AWS access key", &["AKIA", "ASIA"], Pattern::new(r"A[KS]IA[A-Z0-9]{16}\b")),
    ("GitHub token", &["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], Pattern::new(r"gh[pousr]_[A-Za-z0-9]{30,}")),
    ("GitHub token", &["github_pat_"], Pattern::new(r"github_pat_\w{40,}")),
    ("GitLab token", &["glpat-"], Pattern::new(r"glpat-[\w-]{20,}")),
    ("Slack token", &["xox"], Pattern::new(r"xox[abprs]-\d[A-Za-z0-9-]{20,}")),
    ("Slack webhook", &["hooks.slack.com"], Pattern::new(r"hooks\.slack\.com/services/T\w+/B\w+/\w{20,}")),
    ("Stripe key", &["k_live_"], Pattern::new(r"[sr]k_live_[A-Za-z0-9]{16,}")),
    ("Stripe webhook secret", &["whsec_"], Pattern::new(r"whsec_[A-Za-z0-9]{28,}")),
    ("Anthropic key", &["sk-ant-"], Pattern::new(r"sk-ant-[\w-]{30,}")),
    ("OpenRouter key", &["sk-or-"], Pattern::new(r"sk-or-v1-[a-f0-9]{40,}")),
    ("OpenAI key", &["sk-"], Pattern::new(r"sk-(?:(?:proj|svcacct|admin)-[\w-]{30,}|[A-Za-z0-9]{32,})")),
    ("Google API key", &["AIza"], Pattern::new(r"AIza[\w-]{35}")),
    ("Google OAuth secret", &["GOCSPX-"], Pattern::new(r"GOCSPX-[\w-]{28}")),
    ("npm token", &["npm_"], Pattern::new(r"npm_[A-Za-z0-9]{36}")),
    ("PyPI token", &["pypi-AgE"], Pattern::new(r"pypi-AgE[\w-]{50,}")),
    ("Hugging Face token", &["hf_"], Pattern::new(r"hf_[A-Za-z0-9]{34,}")),
    ("SendGrid key", &["SG."], Pattern::new(r"SG\.[\w-]{22}\.[\w-]{43}")),
    ("Azure storage key", &["AccountKey="], Pattern::new(r"AccountKey=([A-Za-z0-9+/]{86}==)")),
];

/// Replaces each secret with a short marker. Lines keep their numbers, and JSON stays JSON.
pub(crate) fn mask(text: &str) -> Cow<'_, str> {
    let secrets = find(text);
    if secrets.is_empty() {
        return text.into();
    }
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for secret in secrets {
        masked.extend([&text[done..secret.bytes.start], MARKER]);
        done = secret.bytes.end;
    }
    masked.push_str(&text[done..]);
    masked.into()
}

/// The secrets are returned in order, and do not overlap.
pub(crate) fn find(text: &str) -> Vec<Secret> {
    let mut all: Vec<Secret> =
        issued(text).chain(private_keys(text)).chain(assigned(text)).chain(opaque(text)).collect();
    all.order_by_key(|secret| secret.bytes.start);
    all.dedup_by(|later, earlier| {
        let overlaps = later.bytes.start < earlier.bytes.end;
        if overlaps {
            earlier.bytes.end = earlier.bytes.end.max(later.bytes.end);
            if matches!(later.kind, Kind::Issued(_) | Kind::PrivateKey) && earlier.kind != Kind::PrivateKey {
                earlier.kind = later.kind;
            }
        }
        overlaps
    });
    all
}

fn issued(text: &str) -> impl Iterator<Item = Secret> {
    static LITERALS: LazyLock<AhoCorasick> = LazyLock::new(|| {
        AhoCorasick::new(ISSUED.iter().flat_map(|(_, literals, _)| *literals)).expect("the literals are few and short")
    });
    let mut found: Vec<&str> = Vec::new();
    for literal in LITERALS.find_overlapping_iter(text).map(|it| &text[it.range()]) {
        if !found.contains(&literal) {
            found.push(literal);
        }
    }
    let present = ISSUED.iter().filter(move |(_, literals, _)| literals.iter().any(|literal| found.contains(literal)));
    present.flat_map(move |(name, _, shape)| {
        let is_real = |bytes: &Range<usize>| {
            let before = &text[..bytes.start];
            let starts_a_word = !before.ends_with(|c: char| c.is_ascii_alphanumeric()) || before.ends_with("\\n");
            starts_a_word && !is_filler(&text[bytes.clone()])
        };
        shape.ranges(text).filter(is_real).map(|bytes| Secret { kind: Kind::Issued(name), bytes })
    })
}

/// The encoded lines after each header. A header alone is what a parser of keys contains.
fn private_keys(text: &str) -> impl Iterator<Item = Secret> {
    /// Room for the headers of an encrypted key, or for what a listing puts between lines.
    const MAX_GAP: usize = 160;
    let headers = text.match_indices("PRIVATE KEY").filter(|(at, _)| {
        let mut before = text[..*at].rsplitn(4, ' ').take(3);
        before.any(|word| word.ends_with("-BEGIN"))
    });
    headers.flat_map(move |(start, _)| {
        let rest = &text[start + 1..];
        let block = &text[start..start + 1 + rest.find("PRIVATE KEY").unwrap_or(rest.len())];
        let mut end = 0;
        let runs = re!(r"(?:\\[nr])*\+?([A-Za-z0-9+/]{16,}=*|[A-Za-z0-9+/]{2,}=+(?m:$))").ranges(block);
        let encoded = runs.filter(move |run| is_mixed(&block[run.clone()]) || block[run.clone()].ends_with('='));
        let adjacent = encoded.take_while(move |run| {
            let is_first = end == 0;
            run.start - std::mem::replace(&mut end, run.end) <= MAX_GAP
                && (!is_first || run.len() >= 24 && block[run.clone()].contains(|c: char| !c.is_ascii_alphabetic()))
        });
        adjacent.map(move |run| Secret { kind: Kind::PrivateKey, bytes: start + run.start..start + run.end })
    })
}

fn assigned(text: &str) -> impl Iterator<Item = Secret> {
    static QUOTED: Pattern = Pattern::new(concat!(
        r"(?i)(?:passw(?:or)?d|passphrase|pwd|_pass|secret|token",
        r#"|(?:api|access|secret|private|signing|encryption|auth)[_-]?key)\\?["']?\]?\s?(?::\s?&?"#,
        r#"(?:'static )?\w+\s?)?\s*(?::=|=>|[:=])\s*b?\\?["'`]([^\s"'`\\]{8,})\\?["'`]"#
    ));
    static BARE: Pattern = Pattern::new(concat!(
        r#"(?m)(?:^|[\s+"_.-])(?:(?:PASSWORD|PASSWD|SECRET|TOKEN|(?:API|ACCESS|SECRET)_?KEY)(?:=|: )"#,
        r"|(?:password|secret|[tT]oken|(?:api|access|secret)_key)",
        r"(?:=|: | = ))([\w+/=!@#%^*~-]{8,})\r?$"
    ));
    static IN_URL: Pattern = Pattern::new(r#"://[^\s:/@"'\\]*:([^\s/@"'\\]{6,})@[\w\[]"#);
    static BEARER: Pattern = Pattern::new(r"Bearer ([\w.+/=-]{24,})");
    let lower = text.to_ascii_lowercase();
    let is_named = ["pass", "pwd", "secret", "token", "key"].iter().any(|word| lower.contains(word));
    let shapes =
        [(&QUOTED, is_named), (&BARE, is_named), (&IN_URL, text.contains("://")), (&BEARER, text.contains("Bearer "))];
    let values = shapes.into_iter().filter(|(_, may_match)| *may_match).flat_map(move |(shape, _)| shape.ranges(text));
    values.filter(move |bytes| is_credential(&text[bytes.clone()])).map(|bytes| Secret { kind: Kind::Assigned, bytes })
}

fn opaque(text: &str) -> impl Iterator<Item = Secret> {
    let last_words = text.lines().filter_map(|line| line.rsplit([' ', '\t']).next());
    last_words.filter_map(move |word| {
        let run = if matches!(word.len(), 65 | 71) { word.strip_prefix(['+', '-'])? } else { word };
        let is_encoded =
            matches!(run.len(), 64 | 70) && run.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/".contains(&b));
        let start = run.as_ptr().addr() - text.as_ptr().addr();
        (is_encoded && is_random(run) && is_mixed(run))
            .then(|| Secret { kind: Kind::Opaque, bytes: start..start + run.len() })
    })
}

/// What documentation puts in the place of a real token.
fn is_filler(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let words = ["example", "xxxxx", "000000", "your_", "your-", "dummy", "placeholder", "redacted", "changeme"];
    // Every copy of Azure's storage emulator has the same published key.
    words.iter().any(|word| lower.contains(word))
        || value.starts_with("Eby8vdM02x")
        || distinct_bytes(value) < 6
        || value.strip_prefix("whsec_").is_some_and(encodes_words)
}

/// Such a key is Base64, and a real one holds random bytes.
fn encodes_words(key: &str) -> bool {
    let start = key.get(..key.len() / 4 * 4).and_then(|start| BASE64_STANDARD.decode(start).ok()).unwrap_or_default();
    re!(r"(?i)test|example|secret").is_match(&String::from_utf8_lossy(&start))
}

fn is_credential(value: &str) -> bool {
    if !value.is_ascii() || value.contains(MARKER) || is_filler(value) {
        return false;
    }
    if is_random(value) && !value.contains("://") && !value.contains(['{', '(', '<']) {
        return true;
    }
    let is_reference = re!(
        r"^[$%@#/.~:\[-]|[{}<>()|]|://|%[sd]|\*\*|\.\.\.|^[A-Z0-9]+(?:_[A-Z0-9]+)+$",
        r"|^[a-z]+\d{0,3}(?:[_.:/-][a-z]*\d{0,3})+$"
    );
    let is_stand_in = re!(
        r"(?i)test|fake|mock|sample|foo|my_?(?:pass|secret|token)",
        r"|^(?:pass(?:word)?|secret|token|abc)\w{0,4}$"
    );
    let has = |class: fn(&u8) -> bool| value.as_bytes().iter().any(class);
    let is_not_a_word = has(u8::is_ascii_digit) || value.contains(['!', '@', '#', '$', '%', '^', '&']);
    has(u8::is_ascii_alphabetic) && is_not_a_word && !is_reference.is_match(value) && !is_stand_in.is_match(value)
}

/// Whether it is long, and changes between digits, capitals and small letters more often than names do.
pub(crate) fn is_random(value: &str) -> bool {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
    let bytes = value.as_bytes();
    let changes = bytes.iter().zip(bytes.iter().skip(1)).filter(|(a, b)| class(a) != class(b)).count();
    let digits = bytes.iter().filter(|byte| byte.is_ascii_digit()).count();
    bytes.len() >= 20 && digits >= 2 && changes * 3 >= bytes.len() && distinct_bytes(value) >= 10
}

fn is_mixed(value: &str) -> bool {
    value.contains(|c: char| c.is_ascii_uppercase()) && value.contains(|c: char| c.is_ascii_lowercase())
}

fn distinct_bytes(value: &str) -> u32 {
    value.bytes().fold(0_u128, |seen, byte| seen | 1 << (byte % 128)).count_ones()
}
