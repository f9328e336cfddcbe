//! The message and the author of the one commit that several become.

use bstr::{BString, ByteSlice};

use super::{Author, Commit, Repo};
use crate::error::Result;

impl Repo {
    /// Keeps the message `first` and every one of `commits`. The first commit's author is the
    /// author, and the others are co-authors.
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
        let mut message =
            if parts.is_empty() { otherwise.into() } else { bstr::join("\n\n", parts) };
        message.push(b'\n');

        let (mut emails, mut trailers) = (Vec::new(), Vec::new());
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
