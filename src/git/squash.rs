//! The message and the author of the one commit that several become.

use bstr::{BString, ByteSlice, ByteVec};

use super::{Author, Commit};

/// Keeps the message `first` and every one of `commits`. The first commit's author is the author, and
/// the others are co-authors.
pub(crate) fn squash(
    first: Option<&str>,
    otherwise: String,
    commits: &[Commit],
) -> (BString, Option<Author>) {
    let own: Vec<_> = commits
        .iter()
        .filter(|commit| commit.parents.len() == 1 && !commit.is_by_sync() && !commit.is_private())
        .collect();
    let messages = first
        .iter()
        .map(|message| message.as_bytes())
        .chain(own.iter().map(|commit| &commit.message[..]));
    let mut parts: Vec<&[u8]> =
        messages.map(ByteSlice::trim).filter(|message| !message.is_empty()).collect();
    parts.dedup();
    let mut message = BString::from(if parts.is_empty() {
        otherwise.into_bytes()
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
