//! `logs`: the output of a run's commands, each under a line that says whose it is.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::time::Duration;

use slicetree::Coordinator;
use slicetree::report::Log;

use super::args::Format;
use super::failure::{Failure, Result};
use super::json::Value;
use super::output::Output;
use super::render::style::{STRONG, paint};
use super::render::text::{escape, logged, time};

const INTERVAL: Duration = Duration::from_millis(100);

pub fn print(repo: &Coordinator, slice: Option<&str>, follow: bool, output: &Output) -> Result<u8> {
    let mut found = repo.logs(slice)?;
    // Another run may become the current one meanwhile.
    let repo = found.run.as_ref().map_or_else(|| repo.clone(), |run| repo.clone().with_run(run));
    let mut printer = Printer { output, shown: Vec::new(), last: None };
    loop {
        let goes_on = follow && found.is_live;
        for (position, log) in
            found.logs.iter().enumerate().filter(|_| output.format != Format::Json)
        {
            printer.news(position, log, goes_on && log.seconds.is_none())?;
        }
        if !goes_on || output.has_lost_reader() {
            break;
        }
        std::thread::sleep(INTERVAL);
        found = repo.logs(slice)?;
    }
    if found.logs.is_empty() && output.format != Format::Json {
        output.remark("note", "no command has run yet");
    }
    output.answer(b"", &Value::Logs(found.logs))
}

struct Printer<'a> {
    output: &'a Output,
    /// For each log, how many bytes have been printed; `None` once there can be no more.
    shown: Vec<Option<u64>>,
    /// The log that was printed from last.
    last: Option<usize>,
}

impl Printer<'_> {
    /// Prints what a log has gained. Of one that `is_growing`, a line waits for its end.
    fn news(&mut self, position: usize, log: &Log, is_growing: bool) -> Result<()> {
        if position == self.shown.len() {
            self.shown.push(Some(0));
            if !is_growing {
                self.heading(position, log)?;
            }
        }
        let (Some(mut shown), Ok(file)) = (self.shown[position], File::open(&log.path)) else {
            return Ok(());
        };
        let (mut reader, mut line) = (BufReader::new(file), Vec::new());
        reader.seek(SeekFrom::Start(shown)).map_err(Failure::at(&log.path))?;
        while reader.read_until(b'\n', &mut line).map_err(Failure::at(&log.path))? > 0
            && (line.ends_with(b"\n") || !is_growing)
            && !self.output.has_lost_reader()
        {
            self.heading(position, log)?;
            self.output.print(&(logged(&String::from_utf8_lossy(&line)) + "\n"))?;
            shown += std::mem::take(&mut line).len() as u64;
        }
        self.shown[position] = is_growing.then_some(shown);
        Ok(())
    }

    fn heading(&mut self, position: usize, log: &Log) -> Result<()> {
        let before = self.last.replace(position);
        if before == Some(position) {
            return Ok(());
        }
        let round = log.round.map(|round| format!(", round {round}")).unwrap_or_default();
        let end = log.ok.zip(log.seconds).map(|(ok, seconds)| {
            format!(", {} after {}", if ok { "ended" } else { "failed" }, time(seconds))
        });
        let whose = log.slice.as_deref().unwrap_or("the merged result");
        let heading = format!("==> {whose}{round}, {}{} <==", log.step, end.unwrap_or_default());
        let gap = if before.is_some() { "\n" } else { "" };
        self.output.print(&format!("{gap}{}\n", paint(STRONG, escape(&heading))))
    }
}
