//! Results go to standard output and to files; errors and notes go to standard error.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::args::{PlainFormat, PlainOutput, ReportOutput};
use crate::model::{Error, Reason, Report, Result};
use crate::report::{self, Format, harmless};
use crate::sys::rewrite::unwritable;

const MAX_WIDTH: usize = 100;

pub(super) fn width() -> usize {
    let columns = rustix::termios::tcgetwinsize(std::io::stdout()).map_or(0, |size| usize::from(size.ws_col));
    if columns == 0 { MAX_WIDTH } else { columns.min(MAX_WIDTH) }
}

/// Prints to standard output. Colours are stripped for a pipe and under `NO_COLOR`. A closed pipe is not an error.
pub(super) fn print(text: &str) -> Result<()> {
    write_result(anstream::stdout().lock(), text.as_bytes())
}

/// Prints bytes unaltered, for a result that must be exact, such as a patch.
pub(super) fn print_bytes(bytes: &[u8]) -> Result<()> {
    write_result(std::io::stdout().lock(), bytes)
}

fn write_result(mut out: impl Write, bytes: &[u8]) -> Result<()> {
    match out.write_all(bytes).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::failure(format!("the result cannot be printed: {cause}")))
        }
        _ => Ok(()),
    }
}

pub(super) fn print_error(error: &Error) {
    let (red, bold) = (anstyle::AnsiColor::Red.on_default().bold(), anstyle::Style::new().bold());
    let hint = error.hint.as_ref().map(|hint| format!("{bold}hint:{bold:#} {}\n", harmless(hint)));
    print_aside(&format!("{red}error:{red:#} {}\n{}", harmless(&error.message), hint.unwrap_or_default()));
}

/// Prints to standard error. The caller must already have laid the text out and passed it through `harmless`.
pub(super) fn print_aside(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// Prints one line to standard error, and first makes it safe for a terminal.
pub(super) fn note(line: &str) {
    print_aside(&(harmless(line) + "\n"));
}

pub(super) fn note_warnings(warnings: &[Reason]) {
    warnings.iter().for_each(|warning| note(&format!("note: {}", warning.message)));
}

/// Checks an output path before a review starts, so that a typing mistake does not waste the review.
pub(super) fn check_writable(path: &Path) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    match (path.is_dir(), folder.is_dir()) {
        (true, _) => Err(Error::input(format!("{}: is a folder, and a file is needed", path.display()))),
        (_, false) => Err(Error::input(format!("{}: the folder {} does not exist", path.display(), folder.display()))),
        _ => Ok(()),
    }
}

pub(super) fn write_file(path: &Path, content: &str) -> Result<()> {
    std::fs::write(path, content).map_err(|cause| unwritable(path, &cause))
}

/// Replaces the file atomically, so that a full disk cannot leave half of it.
pub(super) fn replace_file(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    let replace = || -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        file.write_all(content)?;
        file.as_file().set_permissions(std::fs::Permissions::from_mode(mode))?;
        Ok(file.persist(path).map(drop)?)
    };
    replace().map_err(|cause| unwritable(path, &cause))
}

impl PlainOutput {
    pub(super) fn print<T: serde::Serialize>(self, value: &T, as_text: impl FnOnce(&T, usize) -> String) -> Result<()> {
        print(&match self.format {
            PlainFormat::Text => as_text(value, width()),
            PlainFormat::Json => report::json(value),
        })
    }
}

impl ReportOutput {
    pub(super) fn check(&self) -> Result<()> {
        self.outputs.iter().try_for_each(|(_, path)| check_writable(path))
    }

    pub(super) fn emit(&self, report: &Report) -> Result<()> {
        let printed = print(&report::render(report, self.format, width()));
        self.write_files(report)?;
        if self.outputs.iter().map(|(format, _)| format).chain([&self.format]).any(|format| *format == Format::Github) {
            append_job_summary(report)?;
        }
        printed
    }

    pub(super) fn write_files(&self, report: &Report) -> Result<()> {
        self.outputs.iter().try_for_each(|(format, path)| {
            let text = report::render(report, *format, MAX_WIDTH);
            let text = if *format == Format::Text { anstream::adapter::strip_str(&text).to_string() } else { text };
            write_file(path, &text).map_err(|error| {
                error.hint(format!("the run is stored: `tribunal show {}` prints it again", report.run))
            })
        })
    }
}

fn append_job_summary(report: &Report) -> Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else { return Ok(()) };
    let file = std::fs::File::options().create(true).append(true).open(&path);
    file.and_then(|mut file| file.write_all(report::job_summary(report).as_bytes()))
        .map_err(|cause| unwritable(Path::new(&path), &cause).hint("GITHUB_STEP_SUMMARY names that file"))
}
