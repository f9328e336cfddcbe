//! The message of a slice's commit, if neither the plan nor its implementer gave one.

use crate::plan::Slice;

const LONGEST_SUBJECT: usize = 72;

/// The subject is a plain sentence with no full stop, as are those of slicetree's other commits.
pub(super) fn by_default(slice: &Slice, has_landed: bool) -> String {
    if has_landed {
        return format!("Revise the work of slice {}", slice.name);
    }
    let task = slice.task.as_deref().unwrap_or_default().trim();
    let line = task.lines().next().unwrap_or_default().trim_start_matches(['#', '-', '*', ' ']);
    let is_end = |at: &usize| {
        line[at + 2..].starts_with(char::is_uppercase)
            && !line[..*at]
                .rsplit(' ')
                .next()
                .is_some_and(|word| word.contains('.') && word.len() < 5)
    };
    let end = line.match_indices(". ").map(|(at, _)| at).find(is_end).unwrap_or(line.len());
    let sentence = line[..end].trim().trim_end_matches(['.', ':']);
    if sentence.is_empty() {
        return format!("Add the work of slice {}\n\n{task}", slice.name).trim_end().into();
    }
    let mut subject = sentence.to_owned();
    if sentence.chars().count() > LONGEST_SUBJECT {
        let start = String::from_iter(sentence.chars().take(LONGEST_SUBJECT - 1));
        subject = format!("{}…", start.rsplit_once(' ').map_or(&*start, |(words, _)| words));
    }
    let body =
        if subject == task.trim_end_matches('.') { String::new() } else { format!("{task}\n\n") };
    format!("{subject}\n\n{body}Slice: {}", slice.name)
}
