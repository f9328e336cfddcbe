//! Recognising a call of slicetree that only the owner of a run may make.

use std::path::Path;

/// The commands that steer a run whatever their arguments are.
const STEERING: [&str; 13] = [
    "start", "run", "amend", "merge", "discard", "clean", "undo", "adopt", "open", "sync", "try",
    "exec", "stop",
];

/// A call of slicetree that steers a run.
pub(super) struct Steering<'a> {
    pub command: &'a str,
    /// The values of `-C`.
    pub directories: Vec<&'a str>,
}

impl<'a> Steering<'a> {
    /// What the words of a shell command ask for, if that is to steer a run.
    pub fn of(words: &'a [String]) -> Option<Self> {
        let mut words = words.iter().map(String::as_str).take_while(|word| *word != "--");
        words.next().filter(|program| Path::new(program).ends_with("slicetree"))?;
        let (mut directories, mut operands) = (Vec::new(), Vec::new());
        while let Some(word) = words.next() {
            match word {
                "-h" | "--help" => return None,
                "-C" => directories.extend(words.next()),
                "--run" | "--format" => _ = words.next(),
                // The values that `--color` may have.
                "auto" | "always" | "never" if operands.is_empty() => {}
                _ if word.starts_with('-') => directories.extend(word.strip_prefix("-C")),
                _ => operands.push(word),
            }
        }
        let command = *operands.first()?;
        let steers = STEERING.contains(&command) || command == "restore" && operands.len() > 1;
        steers.then_some(Self { command, directories })
    }
}
