//! The message and the author of the one commit that a slice's work becomes.

use bstr::{BString, ByteSlice, ByteVec};

use crate::git::{Author, Commit};
use crate::plan::Slice;

/// Keeps every message of the implementer's `commits`. The first one's author is the author, and
/// the others are co-authors.
pub(super) fn squash(slice: &Slice, commits: &[Commit]) -> (BString, Option<Author>) {
    let own: Vec<_> = commits
        .iter()
        .filter(|commit| commit.parents.len() == 1 && !commit.is_by_sync() && !commit.is_private())
        .collect();
    let messages = slice
        .message
        .iter()
        .map(|message| message.as_bytes())
        .chain(own.iter().map(|commit| &commit.message[..]));
    let mut parts: Vec<&[u8]> =
        messages.map(ByteSlice::trim).filter(|message| !message.is_empty()).collect();
    parts.dedup();
    let mut message = BString::from(if parts.is_empty() {
        subject(slice).into_bytes()
    } else {
        bstr::join("\n\n", parts)
    });

    let mut emails = Vec::from_iter(own.first().map(|first| &first.author.email));
    for Commit { author, .. } in &own {
        if !emails.contains(&&author.email) {
            message.push_str(if emails.len() == 1 { "\n\n" } else { "\n" });
            message.push_str(format!("Co-authored-by: {} <{}>", author.name, author.email));
            emails.push(&author.email);
        }
    }
    message.push(b'\n');
    (message, own.first().map(|first| first.author.clone()))
}

fn subject(slice: &Slice) -> String {
    let task = slice.task.as_deref().unwrap_or_default().trim();
    match task
        .lines()
        .next()
        .map(|line| format!("{}: {}", slice.name, line.trim().trim_end_matches('.')))
    {
        Some(subject) if subject.chars().count() <= 72 => subject,
        _ => format!("Add the work of slice {}\n\n{task}", slice.name).trim_end().into(),
    }
}
