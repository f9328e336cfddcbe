//! A report for readers on other machines.

use std::path::{Path, PathBuf};

use super::{Report, SliceReport};

impl Report {
    /// The same report, with each path of this machine from the top of the checkout, or from `~`.
    pub fn without_local_paths(&self) -> Self {
        let mut places = Vec::new();
        if let Some([checkout, worktrees]) = &self.places {
            let is_beside = checkout.parent() == Some(worktrees);
            places.push((checkout.clone(), "."));
            places.push((worktrees.clone(), if is_beside { ".." } else { "WORKTREES" }));
        }
        places.extend(std::env::home_dir().map(|home| (home, "~")));
        places.retain(|(place, _)| place.parent().is_some());

        let mut report = self.clone();
        let mut texts = Vec::from_iter(&mut report.notes);
        for finding in &mut report.findings {
            texts.extend([&mut finding.message, &mut finding.hint]);
            texts.extend(&mut finding.output);
            texts.extend(finding.conflict.iter_mut().flat_map(|it| &mut it.commands));
        }
        texts.into_iter().for_each(|text| *text = shortened(text, &places));
        report.slices.iter_mut().for_each(|slice| shorten(slice, &places));
        report
    }
}

fn shorten(slice: &mut SliceReport, places: &[(PathBuf, &str)]) {
    for text in slice.reason.iter_mut().chain(&mut slice.last_words) {
        *text = shortened(text, places);
    }
    for path in slice.path.iter_mut().chain(&mut slice.log) {
        *path = shortened(&path.to_string_lossy(), places).into();
    }
    slice.attempts.iter_mut().for_each(|attempt| shorten(attempt, places));
}

fn shortened(text: &str, places: &[(PathBuf, &str)]) -> String {
    places.iter().fold(text.into(), |text, (place, short)| with_short(&text, place, short))
}

/// A longer name that begins or ends like `place` is another place.
fn with_short(text: &str, place: &Path, short: &str) -> String {
    let place = place.to_string_lossy();
    let is_name = |it: char| it.is_alphanumeric() || "-_".contains(it);
    let (mut result, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(&*place) {
        let goes_on = after.strip_prefix('.').unwrap_or(after).starts_with(is_name);
        let is_whole = !goes_on && !before.ends_with(|it| is_name(it) || it == '.');
        result.extend([before, if is_whole { short } else { &place }]);
        rest = after;
    }
    result + rest
}
