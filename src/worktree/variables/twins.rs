//! The twin of a path in the user's checkout is the same path in a worktree.

use std::env;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::{Checkout, Repo};
use crate::system::files::as_bytes;
use crate::system::links;
use crate::worktree::role::{Role, Roles};

pub(super) struct Twins<'a> {
    repo: &'a Repo,
    worktree: &'a Path,
    /// The checkouts that the environment may have been made for, innermost first.
    sources: Vec<Checkout>,
}

pub(super) struct Twin<'a> {
    repo: &'a Repo,
    source: &'a Checkout,
    inner: PathBuf,
    pub path: PathBuf,
}

impl<'a> Twins<'a> {
    pub fn new(repo: &'a Repo, checkout: &Checkout, worktree: &'a Checkout) -> Self {
        // An implementer's `slicetree check --verify` inherits the paths of its slice.
        let mut sources = vec![checkout.clone(), repo.here.clone()];
        sources.extend(repo.main_checkout());
        sources.sort_by_key(|source| std::cmp::Reverse(source.root.as_os_str().len()));
        Self { repo, worktree: &worktree.root, sources }
    }

    /// `None` unless `path` is absolute and leads to a place among a checkout's files.
    pub fn of(&self, path: &Path) -> Option<Twin<'_>> {
        let path = links::destinations(path.is_absolute().then_some(path)?).ok()?.swap_remove(0);
        if path.starts_with(self.worktree) || path.starts_with(&self.repo.shared_dir) {
            return None;
        }
        self.sources.iter().find_map(|source| {
            let inner = path.strip_prefix(&source.root).ok()?.to_owned();
            let path = self.worktree.iter().chain(&inner).collect();
            Some(Twin { repo: self.repo, source, inner, path })
        })
    }

    /// The length of the checkout's path with which `text` begins, or zero.
    pub fn root_length(&self, text: &[u8]) -> usize {
        let mut roots = self.sources.iter().map(|source| as_bytes(&source.root));
        roots.find(|root| text.starts_with(root)).map_or(0, <[u8]>::len)
    }
}

impl Twin<'_> {
    /// The role of the original.
    pub fn role(&self) -> Result<Role> {
        Roles::of(self.repo, self.source, None)?.get(&self.inner)
    }

    /// Whether the original is in a home folder that is itself in the checkout.
    pub fn is_in_home(&self) -> bool {
        let home = env::home_dir().and_then(|home| home.canonicalize().ok());
        home.is_some_and(|home| {
            home.starts_with(&self.source.root)
                && self.source.root.join(&self.inner).starts_with(home)
        })
    }

    /// Whether it is to be used in the place of the original. It is not where only the checkout
    /// has what the path names, and that is neither code nor built from it.
    pub fn is_due(&self) -> Result<bool> {
        Ok(self.path.exists()
            || match self.role()? {
                Role::Code | Role::Output | Role::Packages => true,
                Role::Virtualenv => false,
                Role::Other => !self.source.root.join(&self.inner).exists() && !self.is_in_home(),
            })
    }
}
