//! The words by which two tests are compared, and how much each one tells.

use std::collections::HashMap;

use super::reader::Words;

/// The words of frameworks and languages, which even a test of nothing has.
const BOILERPLATE: &str = "test it fn def func function void public async await self this t \
    testing fact testmethod let const var new return pass true false if err nil ok is equal that \
    require tobe toequal strictequal areequal istrue equalto fatal error errorf fatalf expect \
    expected actual result got want for in range struct string run name tc tt";

pub fn is_boilerplate(word: &str) -> bool {
    let word = word.to_lowercase();
    word.starts_with("assert") || BOILERPLATE.split(' ').any(|one| one == word)
}

/// Small numbers and one-letter names are in unrelated tests by chance.
fn is_short(word: &str) -> bool {
    word.len() < 3
}

pub fn is_telling(word: &str) -> bool {
    !is_short(word) && !is_boilerplate(word)
}

/// The parts of names without their endings, so that `addsTax` and `tax_added` have the same.
pub fn stems<'a>(texts: impl IntoIterator<Item = &'a String>) -> Words {
    let mut spaced = String::new();
    for letter in texts.into_iter().flat_map(|text| text.chars().chain([' '])) {
        let starts = |kind: fn(char) -> bool| kind(letter) && !spaced.ends_with(kind);
        if starts(char::is_uppercase) || starts(char::is_numeric) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let stem = |part: &str| {
        let mut cut = ["ing", "ed", "es", "s", "e"].iter().filter_map(|end| part.strip_suffix(end));
        cut.find(|stem| !is_short(stem)).unwrap_or(part).chars().take(5).collect()
    };
    let spaced = spaced.to_lowercase();
    let parts = spaced.split(|letter: char| !letter.is_alphanumeric());
    parts.filter(|part| !matches!(*part, "" | "test" | "tests" | "should")).map(stem).collect()
}

/// How many of a file's kept tests have each stem. The fewer, the more it tells of a lost one.
#[derive(Default)]
pub struct Rarity {
    tests: f64,
    uses: HashMap<String, f64>,
}

impl Rarity {
    pub fn count(&mut self, stems: Words) {
        self.tests += 1.0;
        stems.into_iter().for_each(|stem| *self.uses.entry(stem).or_default() += 1.0);
    }

    /// The share of `stems` that is in `other`, by weight, from 0 to 1.
    pub fn share(&self, stems: &Words, other: &Words) -> f64 {
        let weight = |stem: &String| {
            let uses = self.uses.get(stem).unwrap_or(&0.0);
            let weight = (self.tests - uses + 0.5) / (1.0 + uses).sqrt();
            if is_short(stem) { weight / 10.0 } else { weight }
        };
        let shared: f64 = stems.intersection(other).map(weight).sum();
        if shared > 0.0 { shared / stems.iter().map(weight).sum::<f64>() } else { 0.0 }
    }
}
