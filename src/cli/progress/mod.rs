//! Shows an operation's events while it runs: live in a terminal, as lines in a pipe, or as JSON Lines.

mod board;
mod log_tail;

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use slicetree::report::Event;

use super::json;
use super::output::{Output, for_stderr};
use super::render::text::{count, escape, list};
use board::Board;

/// Also the wait before the first frame, so that a quick operation draws nothing.
const FRAME: Duration = Duration::from_millis(100);

/// How much of an operation's progress is worth showing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// A child has the terminal.
    Nothing,
    /// Only the steps that can be slow.
    Steps,
    /// Every slice.
    Slices,
}

type Observer = Box<dyn Fn(&Event) + Send + Sync>;

/// Clears the live display, if there is one, when dropped.
pub struct Progress(Option<(Sender<Option<Event>>, JoinHandle<()>)>);

impl Progress {
    pub fn start(output: &Output, detail: Detail) -> (Self, Observer) {
        let output = output.clone();
        let wanted = move |event: &Event| match detail {
            Detail::Nothing => false,
            Detail::Steps => matches!(event, Event::Setup { .. } | Event::Verifying { .. }),
            Detail::Slices => true,
        };
        if output.events {
            // The work goes on without a reader; a lasting failure shows when the report is written.
            return (
                Self(None),
                Box::new(move |event| drop(output.write(json::encode(event, false).as_bytes()))),
            );
        }
        if output.quiet
            || detail == Detail::Nothing
            || !io::stderr().is_terminal()
            || console::is_dumb()
        {
            let print = move |event: &Event| {
                if let Some(line) = describe(event).filter(|_| !output.quiet && wanted(event)) {
                    output.aside(&(escape(&line) + "\n"));
                }
            };
            return (Self(None), Box::new(print));
        }
        let (sender, receiver) = mpsc::channel();
        let progress = Self(Some((
            sender.clone(),
            thread::spawn(move || draw(&receiver)),
        )));
        let send = move |event: &Event| {
            if wanted(event) {
                let _ = sender.send(Some(event.clone()));
            }
        };
        (progress, Box::new(send))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take() {
            let _ = sender.send(None);
            let _ = thread.join();
        }
    }
}

/// Redraws the board until it is sent `None`.
fn draw(events: &Receiver<Option<Event>>) {
    let style = ProgressStyle::with_template("{msg}").expect("the template is valid");
    let display = ProgressBar::no_length().with_style(style);
    let mut board = Board::new(Instant::now());
    let mut next_frame = Instant::now() + FRAME;
    loop {
        match events.recv_timeout(next_frame.saturating_duration_since(Instant::now())) {
            Ok(Some(event)) => board.apply(&event, Instant::now()),
            Err(RecvTimeoutError::Timeout) => {
                let (rows, columns) = console::Term::stderr().size();
                let frame = board.frame(columns.into(), rows.into(), Instant::now());
                display.set_message(for_stderr(&frame.join("\n")));
                next_frame = Instant::now() + FRAME;
            }
            Ok(None) | Err(RecvTimeoutError::Disconnected) => return display.finish_and_clear(),
        }
    }
}

/// An event in one line, not yet escaped.
fn describe(event: &Event) -> Option<String> {
    Some(match event {
        Event::Started { run, slices } => format!("{run}: {}", count(slices.len(), "slice")),
        Event::Setup { slice } => format!("{slice}: setting up"),
        Event::Round {
            slice,
            round,
            rounds,
            log,
        } => format!("{slice}: round {round} of {rounds}, logging to {log}"),
        Event::Checking { slice } => format!("{slice}: checking"),
        Event::Waiting { slice, on } => format!("{slice}: waiting for {}", list(on)),
        Event::SentBack { slice, findings } => {
            let first = findings
                .first()
                .and_then(|finding| finding.message.lines().next())
                .unwrap_or_default();
            format!(
                "{slice}: sent back with {}: {first}",
                count(findings.len(), "finding")
            )
        }
        Event::Passed {
            slice,
            changed: true,
        } => format!("{slice}: passed"),
        Event::Passed {
            slice,
            changed: false,
        } => format!("{slice}: unchanged"),
        Event::Failed { slice, reason } => format!("{slice}: failed: {reason}"),
        Event::Verifying { slices } if slices.is_empty() => "verifying the target alone".into(),
        Event::Verifying { slices } => format!("verifying {}", list(slices)),
        Event::Merging => "merging".into(),
        _ => return None,
    })
}
