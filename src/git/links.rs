//! New links to the commits of submodules, and who has those commits.

use bstr::BString;

use super::{Change, Checkout, Oid};
use crate::error::Result;
use crate::system::files::join;

/// A new link, with the submodule as a worktree and the user's checkout have it.
pub(crate) struct Link {
    pub path: BString,
    pub commit: Oid,
    /// `None` also if it lacks the commit.
    pub own: Option<Checkout>,
    pub users: Option<Checkout>,
}

impl Link {
    /// The link to `commit` that `change` makes, and those which that commit changes in turn.
    pub fn all(
        change: &Change,
        commit: Oid,
        worktree: Option<&Checkout>,
        user_checkout: &Checkout,
    ) -> Result<Vec<Self>> {
        let old = change.old.filter(|old| old.is_submodule());
        let mut queue = vec![(change.path.clone(), old.map(|old| old.id), commit)];
        let mut links = Vec::new();
        while let Some((path, old, commit)) = queue.pop() {
            let own = match worktree {
                Some(checkout) => Checkout::at(&checkout.file(&path))?,
                None => None,
            };
            let own = match own {
                Some(own) if own.has(commit)? => Some(own),
                _ => None,
            };
            // Whoever pushed a commit answers for the links in it.
            if let Some(own) = &own
                && !own.is_pushed(commit)?
            {
                let before = match old {
                    Some(old) if own.has(old)? => own.links_in(old)?,
                    _ => Default::default(),
                };
                for (inner, new) in own.links_in(commit)? {
                    let old = before.get(&inner).copied();
                    queue.extend((old != Some(new)).then(|| (join(&path, &inner), old, new)));
                }
            }
            let users = Checkout::at(&user_checkout.file(&path))?;
            links.push(Link { path, commit, own, users });
        }
        Ok(links)
    }

    pub fn will_last(&self) -> Result<bool> {
        match (&self.own, &self.users) {
            (Some(_), Some(_)) => Ok(true),
            (Some(own), None) => own.is_pushed(self.commit),
            (None, Some(users)) => users.has(self.commit),
            (None, None) => Ok(false),
        }
    }
}
