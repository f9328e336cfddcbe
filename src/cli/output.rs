//! Decides what goes to which stream, in which format, and writes it.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anstream::{AutoStream, ColorChoice};
use slicetree::Report;

use super::args::{Format, Global};
use super::failure::{Failure, Result};
use super::json::{self, Document, Overview, Value};
use super::render::terminal::{self, Layout};
use super::render::{Action, markdown, text, wording};
use super::{DONE, FINDINGS};

static HAS_LOST_READER: AtomicBool = AtomicBool::new(false);

/// Results go to standard output; progress, hints and errors go to standard error.
#[derive(Clone)]
pub struct Output {
    pub format: Format,
    /// Standard output is JSON Lines.
    pub events: bool,
    pub quiet: bool,
    verbose: bool,
}

impl Output {
    pub fn new(global: &Global, events: bool) -> Self {
        match global.color {
            clap::ColorChoice::Auto => {}
            clap::ColorChoice::Always => ColorChoice::Always.write_global(),
            clap::ColorChoice::Never => ColorChoice::Never.write_global(),
        }
        let format = if global.json || events { Format::Json } else { global.format };
        Self { format, events, quiet: global.quiet, verbose: global.verbose }
    }

    pub fn is_terminal(&self) -> bool {
        io::stdout().is_terminal()
    }

    /// Whether standard output is a pipe that has been closed.
    pub fn has_lost_reader(&self) -> bool {
        HAS_LOST_READER.load(Ordering::Relaxed)
    }

    pub fn has_color(&self) -> bool {
        AutoStream::choice(&io::stdout()) != ColorChoice::Never
    }

    /// Prints a report, and returns the exit status that goes with it.
    pub fn report(&self, action: Action, report: &Report) -> Result<u8> {
        match self.format {
            Format::Json => self.document(&Document::Report(report))?,
            Format::Markdown => self.print(&markdown::report(action, report))?,
            Format::Text => self.text_report(action, report)?,
        }
        Ok(exit_status(report))
    }

    fn text_report(&self, action: Action, report: &Report) -> Result<()> {
        if self.lists_paths(action) {
            self.write(&path_lines(report))?;
        }
        if self.lists_paths(action) || action == Action::Exec {
            self.aside(&terminal::remarks(report, self.layout(console::Term::stderr())));
            return Ok(());
        }
        self.print(&terminal::report(action, report, self.layout(console::Term::stdout())))
    }

    /// Whether a script is reading the paths of new worktrees.
    pub fn lists_paths(&self, action: Action) -> bool {
        matches!(action, Action::Start | Action::Open) && !self.is_terminal()
    }

    /// Prints the status of no run, or of several.
    pub fn overview(&self, overview: &Overview) -> Result<u8> {
        let spares = overview.whole.spares.as_ref().map(wording::spares);
        let none = overview.runs.is_empty().then(|| "No run is active.".to_owned());
        let remarks = none.into_iter().chain(spares).map(|line| line + "\n");
        let (experiments, runs): (Vec<_>, Vec<_>) =
            overview.runs.iter().partition(|it| it.experiment);
        let runs = runs.into_iter();
        let layout = self.layout(console::Term::stdout());
        let parts: Vec<_> = match self.format {
            Format::Json => {
                return self
                    .document(&Document::Overview(overview))
                    .map(|()| exit_status(&overview.whole));
            }
            Format::Markdown => runs
                .map(|run| markdown::report(Action::Status, run))
                .chain([markdown::experiments(&experiments)])
                .chain(remarks)
                .collect(),
            Format::Text => runs
                .map(|run| terminal::report(Action::Status, run, layout))
                .chain([terminal::experiments(&experiments, layout)])
                .chain(remarks.filter(|_| !self.quiet))
                .collect(),
        };
        self.print(&text::paragraphs(parts))?;
        Ok(exit_status(&overview.whole))
    }

    /// Sets experiments side by side, below a report in text.
    pub fn experiments(&self, reports: &[Report]) -> Result<()> {
        let table =
            terminal::experiments(&Vec::from_iter(reports), self.layout(console::Term::stdout()));
        if table.is_empty() || self.format != Format::Text {
            Ok(())
        } else {
            self.print(&format!("\n{table}"))
        }
    }

    /// Prints the answer of a command that makes no report: `plain`, which a pipe gets byte for
    /// byte, or `value` as JSON.
    pub fn answer(&self, plain: &[u8], value: &Value) -> Result<u8> {
        if self.format == Format::Json {
            self.document(&value.into())?;
        } else if self.is_terminal() {
            self.print(
                &String::from_utf8_lossy(plain)
                    .lines()
                    .map(|line| text::code(line) + "\n")
                    .collect::<String>(),
            )?;
        } else {
            self.write(plain)?;
        }
        Ok(DONE)
    }

    /// Says which files a command wrote.
    pub fn wrote(&self, files: &[PathBuf], message: &str) -> Result<u8> {
        let files = files.iter().map(|file| file.display().to_string()).collect();
        let message = if self.quiet { String::new() } else { format!("{message}\n") };
        self.answer(message.as_bytes(), &Value::Written(files))
    }

    pub fn failure(&self, failure: &Failure) {
        if self.format != Format::Json || self.document(&failure.into()).is_err() {
            self.aside(&terminal::failure(failure, self.layout(console::Term::stderr())));
        }
    }

    /// Suggests what to do next, if there is a reader for it.
    pub fn suggest(&self, next_step: impl FnOnce() -> Option<String>) {
        if self.format == Format::Text
            && !self.quiet
            && let Some(step) = next_step()
        {
            self.remark("next", &step);
        }
    }

    /// Tells a reader something beside the result.
    pub fn remark(&self, label: &str, text: &str) {
        if !self.quiet {
            self.aside(&self.layout(console::Term::stderr()).labelled("", label, text));
        }
    }

    fn document(&self, document: &Document) -> Result<()> {
        self.write(json::encode(document, !self.events && self.is_terminal()).as_bytes())
    }

    /// Writes styled text to standard output.
    pub fn print(&self, styled: &str) -> Result<()> {
        self.write(for_stream(styled, AutoStream::choice(&io::stdout())).as_bytes())
    }

    /// Writes bytes to standard output. A reader that has seen enough is no failure.
    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        let mut stdout = io::stdout().lock();
        match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                HAS_LOST_READER.store(true, Ordering::Relaxed);
                Ok(())
            }
            result => result.map_err(Failure::at("standard output")),
        }
    }

    /// Writes styled text to standard error, where a failure has nowhere left to be told.
    pub fn aside(&self, styled: &str) {
        let _ = io::stderr().write_all(for_stderr(styled).as_bytes());
    }

    fn layout(&self, stream: console::Term) -> Layout {
        let width = stream.size_checked().map(|(_, columns)| columns.into());
        Layout { width, quiet: self.quiet, verbose: self.verbose }
    }
}

/// Takes the styles out if standard error is not to have them.
pub fn for_stderr(styled: &str) -> String {
    for_stream(styled, AutoStream::choice(&io::stderr()))
}

fn for_stream(styled: &str, color: ColorChoice) -> String {
    match color {
        ColorChoice::Never => anstream::adapter::strip_str(styled).to_string(),
        _ => styled.to_owned(),
    }
}

fn exit_status(report: &Report) -> u8 {
    match report.exit_status {
        Some(status) if status != 0 => u8::try_from(status).unwrap_or(u8::MAX),
        _ if report.ok => DONE,
        _ => FINDINGS,
    }
}

/// `name<TAB>path` for each worktree.
fn path_lines(report: &Report) -> Vec<u8> {
    let lines = report.slices.iter().filter_map(|slice| {
        let path = slice.path.as_ref()?.as_os_str().as_encoded_bytes();
        Some([slice.name.as_bytes(), b"\t", path, b"\n"].concat())
    });
    lines.flatten().collect()
}
