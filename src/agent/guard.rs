//! Whether an agent may write a file. This runs before every edit, so it takes no lock, reads no
//! index, and starts git only to ask whether a path that it would refuse is ignored.

use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;
use rustix::io::Errno;

use super::AgentWorktree;
use crate::error::{At, Error, Result};
use crate::git::Checkout;
use crate::plan::Plan;
use crate::report::{quote, some_of};
use crate::state::is_unclaimed;
use crate::store::Store;
use crate::system::files::as_bytes;
use crate::worktree::Setup;

/// As many links as Linux follows in one path.
const MOST_LINKS: usize = 40;

/// Judges the writes of one agent.
pub(crate) struct WriteGuard<'a> {
    /// What its worktree was reserved as, if it has one. Its working directory would not do,
    /// since that follows a `cd` into another's.
    pub name: &'a str,
    /// Whether it is an implementer even before it has claimed a slice.
    pub must_claim: bool,
}

impl WriteGuard<'_> {
    /// Why it must not write at the absolute `path`, if it must not.
    pub fn objection(&self, path: &Path) -> Result<Option<String>> {
        // After a link, `..` means one thing to the system and another to a program that tidies
        // the path first.
        let mut targets = vec![resolve(path)?, resolve(&without_parent_dirs(path))?];
        targets.dedup();
        let mut objections = targets.iter().map(|target| self.objection_to(target));
        objections.find_map(Result::transpose).transpose()
    }

    fn objection_to(&self, target: &Path) -> Result<Option<String>> {
        // A submodule or a nested repository is part of the checkout around it.
        for checkout in Checkout::around(target) {
            let checkout = checkout?;
            let common_dir = checkout.common_dir()?;
            let store = Store::new(&common_dir);
            let mut runs = store.run_names()?;
            runs.retain(|run| !is_unclaimed(run));
            if runs.is_empty() {
                continue;
            }
            let own = AgentWorktree::find(&common_dir, self.name)?;
            return match own.as_ref().and_then(|own| Some((own, own.slice()?))) {
                Some((own, slice)) => check_ownership(&store, own, slice, &checkout, target),
                None if self.must_claim => demand_claim(&store, &runs, own.is_some()),
                None => Ok(None),
            };
        }
        Ok(None)
    }
}

fn demand_claim(store: &Store, runs: &[String], has_worktree: bool) -> Result<Option<String>> {
    let mut plans = Vec::new();
    for name in runs {
        let run = store.run(name)?.filter(|run| !run.experiment);
        plans.extend(run.map(|run| run.plan));
    }
    let how = |plan: &Plan| {
        let run = (plans.len() > 1).then(|| format!(" --run {}", quote(&plan.name)));
        format!(
            "`slicetree{} claim SLICE`, where SLICE is yours among {}",
            run.unwrap_or_default(),
            some_of(plan.slices.iter().map(|slice| &slice.name))
        )
    };
    let ways: Vec<_> = plans.iter().map(how).collect();
    Ok((!plans.is_empty()).then(|| match has_worktree {
        true => format!(
            "Claim your slice before you write. In your worktree, run {}.",
            ways.join("; or ")
        ),
        false => "You have no worktree of your own: you were started without one, or your slice was merged or taken over. Change nothing, and report this.".into(),
    }))
}

fn check_ownership(
    store: &Store,
    own: &AgentWorktree,
    slice: &str,
    checkout: &Checkout,
    target: &Path,
) -> Result<Option<String>> {
    let run = store.run(&own.meta.run)?.ok_or(Error::NoRun)?;
    let inner = as_bytes(target.strip_prefix(&checkout.root).unwrap_or(target));
    let owners = run.plan.owners(inner);
    let owners = some_of(owners.iter().map(|owner| &owner.name));
    let may_touch = run.plan.may_touch(run.planned(slice)?, inner);
    let (path, own_root) = (inner.as_bstr(), own.checkout.root.display());
    let whose = match owners.as_str() {
        "" => format!("No slice owns {path}"),
        owners => format!("{path} belongs to slice {owners}"),
    };

    if *checkout != own.checkout {
        let elsewhere = format!(
            "{} is in another checkout. You are slice {slice}, and work only in {own_root}.",
            target.display()
        );
        return Ok(Some(match may_touch {
            true => format!("{elsewhere} Write {} instead.", own.checkout.file(inner).display()),
            false => format!("{elsewhere} {whose}."),
        }));
    }
    if inner.split_str("/").any(|part| part.eq_ignore_ascii_case(b".git")) {
        return Ok(Some(format!("{path} is git's own. Leave it as it is.")));
    }
    // What is written while `setup` runs would be taken for its output, and not land.
    let worktree = run.slice(slice)?.worktree();
    if !worktree.is_some_and(|worktree| worktree.setup == Setup::Done) {
        return Ok(Some(format!(
            "The setup of your worktree is not finished. Run `slicetree claim {}` again, and wait for it.",
            quote(slice)
        )));
    }
    if may_touch || checkout.ignores(inner)? {
        return Ok(None);
    }
    Ok(Some(format!(
        "{whose}, and you are slice {slice}, which owns {}. Do not change it in any other way. Go on with your own files, and say in your report what this one needs.",
        some_of(run.planned(slice)?.files.as_slice())
    )))
}

/// `path` without `..`, as text.
fn without_parent_dirs(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(tidied.pop()),
            other => tidied.push(other),
        }
    }
    tidied
}

/// Where a write at `path` ends up. Unlike `canonicalize`, this follows a link whose target is
/// yet to be made.
fn resolve(path: &Path) -> Result<PathBuf> {
    let (mut done, mut rest, mut links) = (PathBuf::new(), path.to_owned(), 0);
    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else {
            return Ok(done);
        };
        let mut next = parts.as_path().to_owned();
        match part {
            Component::CurDir => {}
            Component::ParentDir => drop(done.pop()),
            other => done.push(other),
        }
        match fs::read_link(&done) {
            Ok(_) if links == MOST_LINKS => return Err(Errno::LOOP).at(path),
            Ok(target) => {
                done.pop();
                (next, links) = (target.join(next), links + 1);
            }
            Err(error) if error.kind() == ErrorKind::InvalidInput => {}
            other => drop(other.found_at(&done)?),
        }
        rest = next;
    }
}
