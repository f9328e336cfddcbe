//! The live display's content: a line for each slice and one for the whole, cut to fit the terminal.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anstyle::Style;
use console::{Alignment, measure_text_width, pad_str, truncate_str};
use slicetree::report::Event;

use super::{FRAME, describe, log_tail};
use crate::cli::render::style::{BAD, CODE, FAINT, GOOD, NOTABLE, STRONG, paint};
use crate::cli::render::text::{escape, list};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
const WIDEST_NAME: usize = 24;

pub struct Board {
    began: Instant,
    run: String,
    rows: Vec<Row>,
    /// What is happening to no slice in particular.
    step: String,
}

struct Row {
    name: String,
    phase: Phase,
    label: String,
    remark: Remark,
    began: Option<Instant>,
    ended: Option<Instant>,
}

/// In the order in which rows keep their place when there is no room for all.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Failed,
    Busy,
    Waiting,
    Queued,
    Passed,
}

enum Remark {
    Text(String),
    LastLineOf(PathBuf),
}

impl Board {
    pub fn new(now: Instant) -> Self {
        Self { began: now, run: String::new(), rows: Vec::new(), step: String::new() }
    }

    pub fn apply(&mut self, event: &Event, now: Instant) {
        let none = || Remark::Text(String::new());
        let (slice, phase, label, remark) = match event {
            Event::Started { run, slices } => {
                self.run.clone_from(run);
                self.rows = slices.iter().map(|name| Row::queued(name)).collect();
                return;
            }
            Event::Setup { slice } => (slice, Phase::Busy, "setting up".into(), none()),
            Event::Round { slice, round, rounds, log } => (
                slice,
                Phase::Busy,
                format!("round {round}/{rounds}"),
                Remark::LastLineOf(log.into()),
            ),
            Event::Paused { slice, seconds } => {
                (slice, Phase::Waiting, "paused".into(), Remark::Text(format!("for {seconds}s")))
            }
            Event::Checking { slice } => (slice, Phase::Busy, "checking".into(), none()),
            Event::Waiting { slice, on } => {
                (slice, Phase::Waiting, "waiting".into(), Remark::Text(format!("for {}", list(on))))
            }
            Event::SentBack { slice, findings } => {
                let first = findings.first().map(|finding| finding.message.clone());
                (slice, Phase::Waiting, "sent back".into(), Remark::Text(first.unwrap_or_default()))
            }
            Event::Passed { slice, changed } => {
                (slice, Phase::Passed, if *changed { "passed" } else { "unchanged" }.into(), none())
            }
            Event::Failed { slice, reason } => {
                (slice, Phase::Failed, "failed".into(), Remark::Text(reason.clone()))
            }
            Event::Chosen { slice, attempt, .. } => (
                slice,
                Phase::Passed,
                "passed".into(),
                Remark::Text(format!("with attempt {attempt}")),
            ),
            Event::Ended { .. } => return,
            _ => {
                self.step = describe(event).unwrap_or_default();
                return;
            }
        };
        // An attempt gets its row when it is first heard of, below those of its slice.
        if self.rows.iter().all(|row| row.name != *slice)
            && let Some(last) =
                self.rows.iter().rposition(|row| slice_of(&row.name) == slice_of(slice))
        {
            self.rows.insert(last + 1, Row::queued(slice));
        }
        match self.rows.iter_mut().find(|row| row.name == *slice) {
            Some(row) => {
                (row.phase, row.label, row.remark) = (phase, label, remark);
                row.began = row.began.or((phase == Phase::Busy).then_some(now));
                row.ended = matches!(phase, Phase::Passed | Phase::Failed).then_some(now);
                self.step.clear();
            }
            None => self.step = describe(event).unwrap_or_default(),
        }
    }

    /// The styled lines to show. A row and a column stay free, or the terminal would scroll or wrap.
    pub fn frame(&self, columns: usize, rows: usize, now: Instant) -> Vec<String> {
        if self.rows.is_empty() && self.step.is_empty() {
            return Vec::new();
        }
        let spinner =
            SPINNER[((now - self.began).as_millis() / FRAME.as_millis()) as usize % SPINNER.len()];
        let shown = self.most_telling(rows.saturating_sub(2));
        let names = self.rows.iter().map(|row| measure_text_width(&row.name));
        let name_width = names.max().unwrap_or(0).min(WIDEST_NAME);
        let lines = shown.iter().map(|row| row.line(name_width, spinner, now));
        let footer = self.footer(self.rows.len() - shown.len(), spinner, now);
        lines
            .chain([footer])
            .map(|line| truncate_str(&line, columns.saturating_sub(1), "…").into_owned())
            .collect()
    }

    /// At most `room` rows, in plan order.
    fn most_telling(&self, room: usize) -> Vec<&Row> {
        let mut places: Vec<_> = (0..self.rows.len()).collect();
        places.sort_by_key(|&place| self.rows[place].phase);
        places.truncate(room);
        places.sort_unstable();
        places.into_iter().map(|place| &self.rows[place]).collect()
    }

    fn footer(&self, hidden: usize, spinner: char, now: Instant) -> String {
        let elapsed = paint(FAINT, clock(now - self.began));
        if self.rows.is_empty() {
            return format!("{} {elapsed}  {}", paint(CODE, spinner), escape(&self.step));
        }
        let slices = || self.rows.iter().filter(|row| slice_of(&row.name) == row.name);
        let number = |phase| slices().filter(|row| row.phase == phase).count();
        let mut parts = vec![format!("{} of {} passed", number(Phase::Passed), slices().count())];
        parts.extend(
            (number(Phase::Failed) > 0)
                .then(|| paint(BAD, format!("{} failed", number(Phase::Failed)))),
        );
        parts.extend((hidden > 0).then(|| format!("{hidden} not shown")));
        parts.extend((!self.step.is_empty()).then(|| paint(CODE, escape(&self.step))));
        format!("{}  {elapsed}  {}", paint(STRONG, escape(&self.run)), parts.join(", "))
    }
}

impl Row {
    fn queued(name: &str) -> Self {
        let remark = Remark::Text(String::new());
        Self {
            name: name.into(),
            phase: Phase::Queued,
            label: "queued".into(),
            remark,
            began: None,
            ended: None,
        }
    }

    fn line(&self, name_width: usize, spinner: char, now: Instant) -> String {
        let (mark, style): (char, Style) = match self.phase {
            Phase::Failed => ('✗', BAD),
            Phase::Busy => (spinner, CODE),
            Phase::Waiting => ('·', NOTABLE),
            Phase::Queued => ('·', FAINT),
            Phase::Passed => ('✓', GOOD),
        };
        let remark = match &self.remark {
            Remark::Text(text) => escape(text.lines().next().unwrap_or_default()),
            // The log may not exist yet.
            Remark::LastLineOf(log) => log_tail::last_line(log).unwrap_or_default(),
        };
        let elapsed =
            self.began.map(|began| clock(self.ended.unwrap_or(now) - began)).unwrap_or_default();
        format!(
            "{} {}  {} {elapsed:>5}  {}",
            paint(style, mark),
            pad_str(&escape(&self.name), name_width, Alignment::Left, Some("…")),
            paint(style, format!("{:10}", self.label)),
            paint(FAINT, remark),
        )
    }
}

/// Minutes and seconds.
fn clock(time: Duration) -> String {
    format!("{}:{:02}", time.as_secs() / 60, time.as_secs() % 60)
}

/// The slice that an attempt such as `store@2` is at. Any other name is that of a slice.
fn slice_of(name: &str) -> &str {
    name.split_once('@').map_or(name, |(slice, _)| slice)
}

#[cfg(test)]
mod tests {
    use anstream::adapter::strip_str;

    use super::*;

    fn started(slices: usize, now: Instant) -> Board {
        let mut board = Board::new(now);
        let slices = (1..=slices).map(|number| format!("slice-{number}")).collect();
        board.apply(&Event::Started { run: "demo".into(), slices }, now);
        board
    }

    fn screen(board: &Board, now: Instant) -> Vec<String> {
        board.frame(80, 24, now).iter().map(|line| strip_str(line).to_string()).collect()
    }

    #[test]
    fn twenty_slices_fit_a_small_terminal_with_their_time_and_last_line() {
        let log = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&log, format!("first\n10%\r\x1b[31m\x1b[2J{}\n\n", "宽".repeat(200)))
            .unwrap();
        let now = Instant::now();
        let mut board = started(20, now);
        for number in 1..=20 {
            let (slice, log) = (format!("slice-{number}"), log.path().display().to_string());
            board.apply(&Event::Round { slice, round: 1, rounds: 3, log }, now);
        }
        board.apply(
            &Event::Passed { slice: "slice-2".into(), changed: true },
            now + Duration::from_secs(5),
        );

        let later = now + Duration::from_secs(65);
        let lines = screen(&board, later);
        assert_eq!(lines.len(), 21);
        assert!(lines.iter().all(|line| measure_text_width(line) < 80), "{lines:#?}");
        assert!(lines[0].contains("slice-1   round 1/3   1:05  宽宽"), "{}", lines[0]);
        assert_eq!(lines[1].trim_end(), "✓ slice-2   passed      0:05");
        assert_eq!(lines[20], "demo  1:05  1 of 20 passed");
        assert!(!board.frame(80, 24, later).concat().contains("\x1b[2J"));
    }

    #[test]
    fn failed_and_busy_slices_keep_their_line_when_not_all_fit() {
        let now = Instant::now();
        let mut board = started(100, now);
        board.apply(&Event::Checking { slice: "slice-99".into() }, now);
        board.apply(&Event::Failed { slice: "slice-100".into(), reason: "timed out".into() }, now);

        let lines = screen(&board, now);
        assert_eq!(lines.len(), 23);
        assert!(lines[20].contains("slice-99") && lines[21].ends_with("timed out"), "{lines:#?}");
        assert_eq!(lines[22], "demo  0:00  0 of 100 passed, 1 failed, 78 not shown");
    }
}
