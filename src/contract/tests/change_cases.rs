//! Reads the cases in `fixtures/contracts/<language>/changes.txt`. The README there gives the format.

use std::collections::BTreeMap;

pub type Files = BTreeMap<String, String>;

pub struct Case {
    pub name: String,
    /// A part of each message that must be found, in order.
    pub finds: Vec<String>,
    /// Each path, whether it is marked as frozen, and its text with the marks of change.
    pub files: Vec<(String, bool, String)>,
}

pub fn read(language: &str) -> Vec<Case> {
    let path = format!("{}/fixtures/contracts/{language}/changes.txt", env!("CARGO_MANIFEST_DIR"));
    let text = format!("\n{}", std::fs::read_to_string(path).unwrap());
    let case = |text: &str| {
        let mut parts = text.split("\n-- ");
        let mut head = parts.next().unwrap().lines().map(str::to_owned);
        let file = |part: &str| {
            let (path, text) = part.split_once('\n').unwrap_or((part, ""));
            (
                path.trim_end_matches(" frozen").to_owned(),
                path.ends_with(" frozen"),
                format!("{text}\n"),
            )
        };
        Case { name: head.next().unwrap(), finds: head.collect(), files: parts.map(file).collect() }
    };
    text.split("\n== ").skip(1).map(case).collect()
}

impl Case {
    /// The files with or without the change, and with or without the other side's new code.
    pub fn tree(&self, is_changed: bool, is_used: bool) -> Files {
        let choose = |text: &str, [open, close]: [char; 2], is_new: bool| -> String {
            let parts = text.split([open, close]).enumerate().map(|(at, part)| {
                match part.split_once('¦') {
                    _ if at % 2 == 0 => part,
                    Some((old, new)) => {
                        if is_new {
                            new
                        } else {
                            old
                        }
                    }
                    None => {
                        if is_new {
                            part
                        } else {
                            ""
                        }
                    }
                }
            });
            parts.collect()
        };
        let files = self.files.iter().map(|(path, _, text)| {
            (path.clone(), choose(&choose(text, ['«', '»'], is_changed), ['‹', '›'], is_used))
        });
        files
            .filter(|(path, text)| !text.trim().is_empty() || path.ends_with("__init__.py"))
            .collect()
    }

    pub fn has_use(&self) -> bool {
        self.files.iter().any(|(.., text)| text.contains('‹'))
    }
}
