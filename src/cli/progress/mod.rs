//! Shows an operation's events while it runs: live in a terminal, as lines in a pipe, or as JSON Lines.

mod board;
mod log_tail;

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use console::Term;
use slicetree::report::Event;

use super::json;
use super::output::{Output, for_stderr};
use super::render::text::{count, escape, list};
use super::render::wording::few;
use board::Board;
use log_tail::Follower;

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

type Drawing = JoinHandle<io::Result<()>>;
type Observer = Box<dyn Fn(&Event) + Send + Sync>;

/// Clears the live display, if there is one, when dropped.
pub struct Progress(Option<(Sender<Option<Event>>, Drawing)>);

impl Progress {
    pub fn start(output: &Output, detail: Detail) -> (Self, Observer) {
        let output = output.clone();
        let wanted = move |event: &Event| match detail {
            Detail::Nothing => matches!(event, Event::Locked { .. }),
            Detail::Steps => matches!(
                event,
                Event::Setup { .. }
                    | Event::Verifying { .. }
                    | Event::Locked { .. }
                    | Event::Hook { .. }
                    | Event::Ended { step: "hook", .. }
            ),
            Detail::Slices => true,
        };
        if output.events {
            // The work goes on without a reader; a lasting failure shows when the report is written.
            return (
                Self(None),
                Box::new(move |event| {
                    drop(
                        output.write(json::encode(&json::TimedEvent::now(event), false).as_bytes()),
                    )
                }),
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
        let progress = Self(Some((sender.clone(), thread::spawn(move || draw(&receiver)))));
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

/// Redraws the board until it is sent `None`, or the terminal is gone.
fn draw(events: &Receiver<Option<Event>>) -> io::Result<()> {
    let terminal = Term::buffered_stderr();
    let mut board = Board::new(Instant::now());
    let mut next_frame = Instant::now() + FRAME;
    let mut drawn = 0;
    // A hook may ask a question, so its output takes the board's place.
    let mut hook: Option<Follower> = None;
    loop {
        let event = events.recv_timeout(next_frame.saturating_duration_since(Instant::now()));
        if let Some(hook) = &mut hook {
            terminal.write_str(&hook.news())?;
            terminal.flush()?;
        }
        match event {
            Ok(Some(event)) => {
                board.apply(&event, Instant::now());
                hook = if let Event::Hook { log, .. } = event {
                    Some(Follower::new(log))
                } else {
                    None
                };
                if hook.is_some() {
                    replace(&terminal, std::mem::take(&mut drawn), &[])?;
                }
            }
            Err(RecvTimeoutError::Timeout) if hook.is_some() => next_frame = Instant::now() + FRAME,
            Err(RecvTimeoutError::Timeout) => {
                let (rows, columns) = terminal.size();
                let frame = board.frame(columns.into(), rows.into(), Instant::now());
                replace(&terminal, drawn, &frame)?;
                (drawn, next_frame) = (frame.len(), Instant::now() + FRAME);
            }
            Ok(None) | Err(RecvTimeoutError::Disconnected) => {
                return replace(&terminal, drawn, &[]);
            }
        }
    }
}

/// Puts `lines` in place of the last `drawn`. The cursor rests on an empty line below them, where
/// the echo of a key such as Ctrl-C cannot wrap and shift the next frame.
fn replace(terminal: &Term, drawn: usize, lines: &[String]) -> io::Result<()> {
    if drawn > 0 {
        terminal.clear_line()?;
        terminal.clear_last_lines(drawn)?;
    }
    lines.iter().try_for_each(|line| terminal.write_line(&for_stderr(line)))?;
    terminal.flush()
}

/// An event in one line, not yet escaped.
fn describe(event: &Event) -> Option<String> {
    Some(match event {
        Event::Started { run, slices } => format!("{run}: {}", count(slices.len(), "slice")),
        Event::Setup { slice } => format!("{slice}: setting up"),
        Event::Round { slice, round, rounds, log } => {
            format!("{slice}: round {round} of {rounds}, logging to {log}")
        }
        Event::Paused { slice, seconds } => format!("{slice}: trying again in {seconds}s"),
        Event::Checking { slice } => format!("{slice}: checking"),
        Event::Waiting { slice, on } => format!("{slice}: waiting for {}", list(on)),
        Event::SentBack { slice, findings } => {
            let first = findings
                .first()
                .and_then(|finding| finding.message.lines().next())
                .unwrap_or_default();
            format!("{slice}: sent back with {}: {first}", count(findings.len(), "finding"))
        }
        Event::Passed { slice, changed: true } => format!("{slice}: passed"),
        Event::Passed { slice, changed: false } => format!("{slice}: unchanged"),
        Event::Failed { slice, reason } => format!("{slice}: failed: {reason}"),
        Event::Verifying { slices } if slices.is_empty() => "verifying the target alone".into(),
        Event::Verifying { slices } => format!("verifying {}", few(slices)),
        Event::Chosen { slice, attempt, .. } => format!("{slice}: attempt {attempt} goes on"),
        Event::Merging => "merging".into(),
        Event::Locked { waits_for } => format!("waiting for {waits_for}"),
        Event::Hook { name, .. } => format!("running the {name} hook"),
        _ => return None,
    })
}
