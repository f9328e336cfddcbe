//! Links to the commits of submodules, which land only if those commits will last.

use bstr::BString;

use super::Judge;
use super::blocked::{blocked, nested};
use crate::coordinator::work::Work;
use crate::error::Result;
use crate::git::{Change, Checkout, Oid};
use crate::report::{Finding, quote_path};
use crate::system::files::join;

/// A new link, with the submodule as the slice's worktree and the user's checkout have it.
struct Link {
    path: BString,
    commit: Oid,
    /// `None` also if it lacks the commit.
    own: Option<Checkout>,
    users: Option<Checkout>,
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

impl Judge<'_> {
    pub(super) fn link_findings(&self, work: &Work, change: &Change) -> Result<Vec<Finding>> {
        let (repo, name) = (&self.coordinator.repo, work.name());
        if change.new.is_some_and(|new| new.is_submodule())
            && !repo.declared_submodules(work.tree)?.contains(&change.path)
        {
            let checkout = work.found.as_ref().map(|(checkout, _)| checkout);
            return Ok(vec![nested(name, checkout, &change.path)]);
        }
        let mut findings = Vec::new();
        for link in self.links(work, change)? {
            if !link.will_last()? {
                let (path, commit) = (&link.path, link.commit.short());
                let message = format!(
                    "{name} points submodule {path} at commit {commit}, which nobody else has"
                );
                let hint = format!(
                    "push that commit from the submodule in the slice's worktree, or fetch it into {}",
                    quote_path(&self.ground.home.file(path))
                );
                findings.push(blocked(message, hint).on(path));
            }
        }
        Ok(findings)
    }

    /// Copies the commits that slices made in submodules to the user's, where they outlive the worktrees.
    pub fn keep_submodule_commits(&self, slices: &[String]) -> Result<Vec<String>> {
        let mut notes = Vec::new();
        for work in self.changed(slices) {
            for change in &work.changes {
                for link in self.links(work, change)? {
                    if let (Some(own), Some(users)) = (&link.own, &link.users)
                        && !users.is_pushed(link.commit)?
                    {
                        let name = users.fetch_and_keep(own, link.commit)?;
                        notes.push(format!(
                            "submodule {} has the commit of {} as {name}; run `git submodule update --recursive`, and push it from there",
                            link.path,
                            work.name()
                        ));
                    }
                }
            }
        }
        Ok(notes)
    }

    /// The link that `change` makes, and those which its commit changes in turn.
    fn links(&self, work: &Work, change: &Change) -> Result<Vec<Link>> {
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
            let users = Checkout::at(&self.ground.home.file(&path))?;
            links.push(Link { path, commit, own, users });
        }
        Ok(links)
    }
}
