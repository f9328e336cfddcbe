//! Finding the calls that steer a run in a subagent's shell script.
//!
//! Nothing is expanded and no file is read, so this finds what is written out: mistakes, not tricks.

use std::iter::Peekable;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::str::Chars;

use super::steering::Steering;

/// Words after which a command follows, perhaps after options.
const LEADERS: [&str; 17] = [
    "if", "then", "elif", "else", "while", "until", "do", "!", "{", "time", "env", "command",
    "exec", "nohup", "nice", "timeout", "xargs",
];
const SHELLS: [&str; 4] = ["sh", "bash", "dash", "zsh"];

/// A steering command, and the folder that it acts in if the script tells.
pub(super) type Call = (String, Option<PathBuf>);

pub(super) fn steering_calls(script: &str, mut folder: Option<PathBuf>) -> Vec<Call> {
    let mut splitter = Splitter { rest: script.chars().peekable(), commands: Vec::new() };
    splitter.commands_until(None);
    let mut calls = Vec::new();
    for words in &splitter.commands {
        match without_leaders(words) {
            [cd, rest @ ..] if cd == "cd" || cd == "pushd" => {
                folder = rest.last().and_then(|next| enter(folder.take(), next));
            }
            [shell, rest @ ..] if SHELLS.contains(&program(shell)) => {
                let is_c = |word: &String| word.starts_with('-') && word.ends_with('c');
                let inner = rest.iter().skip_while(|word| !is_c(word)).nth(1);
                calls.extend(inner.iter().flat_map(|it| steering_calls(it, folder.clone())));
            }
            words => calls.extend(Steering::of(words).map(|call| {
                (call.command.into(), call.directories.into_iter().fold(folder.clone(), enter))
            })),
        }
    }
    calls
}

fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn without_leaders(words: &[String]) -> &[String] {
    let is_known = |word: &String| {
        ["slicetree", "cd", "pushd"].iter().chain(&SHELLS).any(|name| *name == program(word))
    };
    let is_part_of_leader = |word: &str| {
        word.contains('=') || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    for (at, word) in words.iter().enumerate() {
        let is_option_value = at > 0 && words[at - 1].starts_with('-') && !is_known(word);
        if !(LEADERS.contains(&program(word)) || is_part_of_leader(word) || is_option_value) {
            return &words[at..];
        }
    }
    &[]
}

fn enter(folder: Option<PathBuf>, next: &str) -> Option<PathBuf> {
    if next == "-" || next.contains(['$', '~', '*', '?']) {
        return None;
    }
    if Path::new(next).is_absolute() { Some(next.into()) } else { Some(folder?.join(next)) }
}

/// Splits a script into the words of its simple commands. A substitution's commands come before
/// the one that it is in, where it leaves a `$`.
struct Splitter<'a> {
    rest: Peekable<Chars<'a>>,
    commands: Vec<Vec<String>>,
}

impl Splitter<'_> {
    fn commands_until(&mut self, end: Option<char>) {
        let (mut words, mut delimiters) = (Vec::new(), Vec::new());
        while let Some(&next) = self.rest.peek() {
            match next {
                _ if Some(next) == end => break,
                ' ' | '\t' => _ = self.rest.next(),
                '#' => while self.rest.next_if(|c| *c != '\n').is_some() {},
                '<' | '>' => {
                    words.pop_if(|last: &mut String| last.parse::<u8>().is_ok());
                    let sign = std::iter::from_fn(|| self.rest.next_if(|c| "<>&-".contains(*c)));
                    let sign: String = sign.collect();
                    while self.rest.next_if_eq(&' ').is_some() {}
                    let operand = self.word(end);
                    delimiters.extend(matches!(&*sign, "<<" | "<<-").then_some(operand));
                }
                ';' | '&' | '|' | '(' | ')' | '\n' => {
                    self.rest.next();
                    self.commands.push(take(&mut words));
                    match next {
                        '(' => self.commands_until(Some(')')),
                        '\n' => delimiters.drain(..).for_each(|it| self.skip_here_document(&it)),
                        _ => {}
                    }
                }
                _ => words.extend(Some(self.word(end)).filter(|word| !word.is_empty())),
            }
        }
        self.rest.next();
        self.commands.push(words);
    }

    fn word(&mut self, end: Option<char>) -> String {
        let (mut word, mut is_quoted) = (String::new(), false);
        let ends_word = |c: &char| " \t\n;&|()<>".contains(*c) || Some(*c) == end;
        while let Some(c) = self.rest.next_if(|c| is_quoted || !ends_word(c)) {
            match c {
                '"' => is_quoted = !is_quoted,
                '\'' if !is_quoted => word.extend(self.rest.by_ref().take_while(|c| *c != '\'')),
                '\\' => word.extend(self.rest.next().filter(|c| *c != '\n')),
                '`' | '$' if c == '`' || self.rest.next_if_eq(&'(').is_some() => {
                    self.commands_until(Some(if c == '`' { c } else { ')' }));
                    word.push('$');
                }
                _ => word.push(c),
            }
        }
        word
    }

    fn skip_here_document(&mut self, delimiter: &str) {
        while self.rest.peek().is_some() {
            let line: String = self.rest.by_ref().take_while(|c| *c != '\n').collect();
            if line.trim() == delimiter {
                break;
            }
        }
    }
}
