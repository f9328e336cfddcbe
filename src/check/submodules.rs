//! Links to the commits of submodules, which land only if those commits will last.

use bstr::BString;

use crate::error::Result;
use crate::git::{Change, Checkout, Oid};
use crate::inspect::{Inspection, Work};
use crate::report::{Cause, Problem};
use crate::system::files::join;

/// A new link, with the submodule as the slice's worktree and the user's checkout have it.
pub(crate) struct Link {
    pub path: BString,
    pub commit: Oid,
    /// `None` also if it lacks the commit.
    pub own: Option<Checkout>,
    pub users: Option<Checkout>,
}

impl Link {
    fn will_last(&self) -> Result<bool> {
        match (&self.own, &self.users) {
            (Some(_), Some(_)) => Ok(true),
            (Some(own), None) => own.is_pushed(self.commit),
            (None, Some(users)) => users.has(self.commit),
            (None, None) => Ok(false),
        }
    }
}

pub(super) fn problems(
    view: &Inspection<'_>,
    work: &Work,
    change: &Change,
) -> Result<Vec<Problem>> {
    if change.new.is_some_and(|new| new.is_submodule())
        && !view.cx.repo.declared_submodules(work.tree)?.contains(&change.path)
    {
        let nested = Cause::NestedRepository.of([work.name()]).on(&change.path);
        return Ok(vec![Problem { root: work.root().map(Into::into), ..nested }]);
    }
    let mut problems = Vec::new();
    for link in links(view, work, change)? {
        if !link.will_last()? {
            let cause = Cause::UnpushedSubmodule { commit: link.commit.short() };
            problems
                .push(cause.of([work.name()]).on(&link.path).within(&view.target.checkout.root));
        }
    }
    Ok(problems)
}

/// The link that `change` makes, and those which its commit changes in turn.
pub(crate) fn links(view: &Inspection<'_>, work: &Work, change: &Change) -> Result<Vec<Link>> {
    let Some(new) = change.new.filter(|new| new.is_submodule()) else {
        return Ok(Vec::new());
    };
    // A submodule that only moved links to what the target linked to.
    if work.changes.iter().any(|other| other.old == Some(new)) {
        return Ok(Vec::new());
    }
    let old = change.old.filter(|old| old.is_submodule());
    let mut queue = vec![(change.path.clone(), old.map(|old| old.id), new.id)];
    let mut links = Vec::new();
    while let Some((path, old, commit)) = queue.pop() {
        let own = match &work.found {
            Some((checkout, _)) => Checkout::at(&checkout.file(&path))?,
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
        let users = Checkout::at(&view.target.checkout.file(&path))?;
        links.push(Link { path, commit, own, users });
    }
    Ok(links)
}
