//! Replacements in a text, collected by their offsets in the original and then applied at once.

use std::ops::Range;

#[derive(Default)]
pub struct Edits(Vec<(Range<usize>, String)>);

impl Edits {
    pub fn insert(&mut self, at: usize, text: &str) {
        self.replace(at..at, text);
    }

    pub fn replace(&mut self, range: Range<usize>, text: &str) {
        self.0.push((range, text.to_owned()));
    }

    /// Overwrites a range with spaces, keeping every offset and line.
    pub fn blank(&mut self, text: &str, range: Range<usize>) {
        let spaces: String = text[range.clone()]
            .bytes()
            .map(|byte| if byte == b'\n' { '\n' } else { ' ' })
            .collect();
        self.replace(range, &spaces);
    }

    /// The edited text; `None` if there are no edits.
    pub fn apply_if_any(self, text: &str) -> Option<String> {
        (!self.0.is_empty()).then(|| self.apply(text))
    }

    pub fn apply(mut self, text: &str) -> String {
        self.0.sort_by_key(|(range, _)| range.start);
        let (mut edited, mut done) = (String::new(), 0);
        for (range, new) in &self.0 {
            edited.push_str(&text[done..range.start.max(done)]);
            edited.push_str(new);
            done = range.end.max(done);
        }
        edited + &text[done..]
    }
}
