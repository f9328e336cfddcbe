//! The flags that every command takes, before or after its name.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ColorChoice, ValueEnum, ValueHint};

use crate::cli::completions;

#[derive(Args, Default)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// Run as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub directories: Vec<PathBuf>,
    /// The run to act on, when several are active
    #[arg(long, global = true, value_name = "NAME", add = completions::runs())]
    pub run: Option<String>,
    /// Print exactly one JSON document, also on failure
    #[arg(long, global = true)]
    pub json: bool,
    /// How to print reports
    #[arg(long, global = true, value_enum, default_value_t)]
    pub format: Format,
    /// When to use color; `auto` obeys NO_COLOR, and no value means `always`
    #[arg(long, global = true, value_enum, value_name = "WHEN", default_value_t)]
    pub color: ColorChoice,
    /// Print no progress, and of a report only the findings
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// Also print every changed file, and each implementer's last words
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

/// The process's arguments. As in git, `--color` alone means always, which clap could not tell
/// from `--color` with a command or a slice for its value.
pub fn words() -> Vec<OsString> {
    let mut words: Vec<_> = std::env::args_os().collect();
    let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
    for at in 0..end {
        let is_choice = |word: &OsString| word.to_string_lossy().parse::<ColorChoice>().is_ok();
        if words[at] == "--color" && !words.get(at + 1).is_some_and(is_choice) {
            words[at] = "--color=always".into();
        }
    }
    words
}

impl Global {
    /// Picks these flags, and `--events`, out of a line that clap cannot parse: one with a
    /// mistake, which must still be answered in the format asked for, or one still being typed.
    pub fn salvage(words: impl IntoIterator<Item = OsString>) -> (Self, bool) {
        let words = words.into_iter().map(|word| word.to_string_lossy().into_owned());
        let words: Vec<_> = words.take_while(|word| word != "--").collect();
        let (mut global, mut events) = (Self::default(), false);
        for (at, word) in words.iter().enumerate() {
            let next = words.get(at + 1).map_or("", String::as_str);
            match word.split_once('=').unwrap_or((word, next)) {
                ("--json", _) => global.json = true,
                ("--events", _) => events = true,
                ("-C", folder) => global.directories.push(folder.into()),
                ("--run", name) if !name.is_empty() => global.run = Some(name.into()),
                ("--format", name) => {
                    global.format = ValueEnum::from_str(name, false).unwrap_or_default()
                }
                ("--color", when) => global.color = when.parse().unwrap_or_default(),
                _ => {}
            }
        }
        (global, events)
    }
}
