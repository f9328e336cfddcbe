//! The message and the author of the one commit that several become.

use bstr::{BString, ByteSlice};

use super::{Author, Commit, Repo};
use crate::error::Result;

impl Repo {
    /// Keeps the message `first` and every one of `commits`. The first commit's author is the
    /// author, and the others are co-authors. All trailers go to the end.
    pub fn squash(
        &self,
        first: Option<&str>,
        otherwise: String,
        commits: &[Commit],
    ) -> Result<(BString, Option<Author>)> {
        let is_own = |it: &&Commit| it.parents.len() == 1 && !it.is_by_sync() && !it.is_private();
        let own: Vec<_> = commits.iter().filter(is_own).collect();
        let messages =
            first.map(str::as_bytes).into_iter().chain(own.iter().map(|it| &it.message[..]));
        let mut parts: Vec<_> = messages.map(ByteSlice::trim).filter(|it| !it.is_empty()).collect();
        parts.dedup();
        let mut trailers = Vec::new();
        for part in parts.iter_mut().rev().skip(1).rev() {
            let Some((body, last)) = part.rsplit_once_str("\n\n").filter(|it| it.1.contains(&b':'))
            else {
                continue;
            };
            let parse = self.git(&["interpret-trailers", "--no-divider", "--parse"]);
            let found = parse.input([part, &b"\n"[..]].concat()).run()?;
            *part = if found.trim() == last { body } else { part };
            // Gerrit refuses a commit that has two.
            let kept = found.lines().filter(|it| !it.starts_with(b"Change-Id:"));
            trailers.extend(kept.map(|it| format!("--trailer={}", it.as_bstr())));
        }
        let mut message =
            if parts.is_empty() { otherwise.into() } else { bstr::join("\n\n", parts) };
        message.push(b'\n');

        let mut emails = Vec::new();
        for Commit { author: Author { name, email, .. }, .. } in &own {
            if !emails.is_empty() && !emails.contains(&email) {
                trailers.push(format!("--trailer=Co-authored-by: {name} <{email}>"));
            }
            emails.push(email);
        }
        if !trailers.is_empty() {
            let add = ["interpret-trailers", "--no-divider", "--if-exists=addIfDifferent"];
            message = self.git(&add).args(trailers).input(message).run()?;
        }
        Ok((message.into(), own.first().map(|first| first.author.clone())))
    }
}
