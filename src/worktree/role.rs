//! What a path in a checkout is to the project: its code, its build output, or neither.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::{Checkout, Entry, Oid, Repo};
use crate::process::environment::is_virtualenv;
use crate::system::files::as_bytes;

/// What build tools call the untracked folder that they write the project's own output in.
const OUTPUT_FOLDERS: [&str; 8] =
    ["target", "build", "_build", "dist", "out", "bin", "obj", ".next"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    /// Git tracks it, or something below it.
    Code,
    Output,
    /// It is in a `node_modules`, which may have links to the project's own packages.
    Packages,
    Virtualenv,
    /// Data, credentials or a toolchain: the same whichever tree is tested.
    Other,
}

/// Tells the roles of the paths in one checkout.
pub(super) struct Roles<'a> {
    repo: &'a Repo,
    root: PathBuf,
    /// The trees whose paths count as tracked.
    trees: Vec<Oid>,
}

impl<'a> Roles<'a> {
    /// What the tree `also` holds counts as tracked, committed there or not.
    pub fn of(repo: &'a Repo, checkout: &Checkout, also: Option<Oid>) -> Result<Self> {
        let head = checkout.head()?.commit.map(|head| repo.tree_of(head)).transpose()?;
        Ok(Self {
            repo,
            root: checkout.root.clone(),
            trees: head.into_iter().chain(also).collect(),
        })
    }

    /// `inner` is relative to the top of the checkout.
    pub fn get(&self, inner: &Path) -> Result<Role> {
        let (mut path, mut folders) = (self.root.clone(), self.trees.clone());
        for name in inner {
            path.push(name);
            let mut entries = Vec::new();
            for folder in folders {
                entries.extend(self.repo.entry_at(folder, as_bytes(name.as_ref()))?);
            }
            if entries.is_empty() {
                return Ok(of_untracked(&path, &self.root.join(inner)));
            } else if entries.iter().any(Entry::is_submodule) {
                break;
            }
            folders = entries.into_iter().filter(Entry::is_tree).map(|entry| entry.id).collect();
        }
        Ok(Role::Code)
    }
}

/// `top` is the outermost part of `path` that git does not track.
fn of_untracked(top: &Path, path: &Path) -> Role {
    if path.ancestors().take_while(|dir| dir.starts_with(top)).any(is_virtualenv) {
        Role::Virtualenv
    } else if top.ends_with("node_modules") {
        Role::Packages
    } else if OUTPUT_FOLDERS.iter().any(|name| top.ends_with(name)) {
        Role::Output
    } else {
        Role::Other
    }
}
