//! Ways from a scratch worktree to the code of another checkout: links, links behind those, and
//! editable installs.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use super::role::{Role, Roles};
use crate::error::Result;
use crate::git::{Checkout, Oid, Repo};
use crate::process::environment::{editable_installs, is_virtualenv};
use crate::system::files;

/// In the record of a scratch worktree that has a leak.
const FOUND: &str = "slicetree-leak";

pub(crate) struct Leak {
    /// As a command at the top of the worktree would name it.
    pub path: PathBuf,
    pub target: PathBuf,
}

/// Whether a leak was found in `scratch`. It must then be made anew: ignored files would stay, and
/// a mended `setup` would install through the old link.
pub(crate) fn was_found(scratch: &Checkout) -> bool {
    scratch.git_dir.join(FOUND).exists()
}

/// The first leak in `scratch`, which holds `tree`.
pub(crate) fn find(repo: &Repo, scratch: &Checkout, tree: Oid) -> Result<Option<Leak>> {
    let mut checkouts = repo.checkouts()?;
    // One may be inside another.
    checkouts.sort_by_key(|checkout| std::cmp::Reverse(checkout.root.as_os_str().len()));
    let mut search =
        Search { repo, scratch, tree, checkouts, roles: HashMap::new(), listed: HashSet::new() };

    let mut ways = ways_out(&scratch.root, Path::new(""));
    // Node looks for packages in every folder above, which may be in a checkout.
    if !scratch.root.join("node_modules").exists() {
        let mut path = PathBuf::from("node_modules");
        for dir in scratch.root.ancestors().skip(1) {
            path = Path::new("..").join(path);
            if search.checkouts.iter().any(|checkout| dir.starts_with(&checkout.root)) {
                ways.push((path.clone(), dir.join("node_modules")));
            }
        }
    }
    let leak = search.first(ways)?;
    if leak.is_some() {
        files::write(&scratch.git_dir.join(FOUND), "")?;
    }
    Ok(leak)
}

struct Search<'a> {
    repo: &'a Repo,
    scratch: &'a Checkout,
    tree: Oid,
    checkouts: Vec<Checkout>,
    /// By position in `checkouts`.
    roles: HashMap<usize, Roles<'a>>,
    listed: HashSet<PathBuf>,
}

impl Search<'_> {
    fn first(&mut self, ways: Vec<(PathBuf, PathBuf)>) -> Result<Option<Leak>> {
        ways.into_iter()
            .find_map(|(path, onward)| self.follow(path, &onward).transpose())
            .transpose()
    }

    /// The leak at or behind `path`, which leads where `onward` does.
    fn follow(&mut self, path: PathBuf, onward: &Path) -> Result<Option<Leak>> {
        let Ok(target) = fs::canonicalize(onward) else {
            return Ok(None);
        };
        if target.starts_with(&self.scratch.root) || target.starts_with(&self.repo.shared_dir) {
            return Ok(None);
        }
        let role = self.role(&target)?;
        if matches!(role, Some(Role::Code | Role::Output)) {
            return Ok(Some(Leak { path, target }));
        }
        // Outside the checkouts a link may lead to the whole disk, so only packages are searched.
        let holds_packages = || {
            [&path, &target]
                .iter()
                .any(|dir| dir.ends_with("node_modules") || dir.ends_with("vendor"))
                || is_virtualenv(&target)
        };
        if target.ancestors().any(|dir| self.listed.contains(dir))
            || !target.is_dir()
            || role.is_none() && !holds_packages()
        {
            return Ok(None);
        }
        self.listed.insert(target.clone());
        self.first(ways_out(&target, &path))
    }

    /// `None` outside the checkouts.
    fn role(&mut self, path: &Path) -> Result<Option<Role>> {
        for (position, checkout) in self.checkouts.iter().enumerate() {
            if let Ok(inner) = path.strip_prefix(&checkout.root) {
                let roles = match self.roles.entry(position) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => {
                        new.insert(Roles::of(self.repo, checkout, Some(self.tree))?)
                    }
                };
                return roles.get(inner).map(Some);
            }
        }
        Ok(None)
    }
}

/// The links and editable installs below `top`, in order. Each has its path if `top` is called
/// `name`, and a path that resolves to where it leads. What cannot be listed, verify cannot use.
fn ways_out(top: &Path, name: &Path) -> Vec<(PathBuf, PathBuf)> {
    let (mut ways, mut folders) = (Vec::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        if folder.ends_with("site-packages") {
            ways.extend(editable_installs(&folder).unwrap_or_default());
        }
        // A listing tells each file's type, so no file costs a system call.
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            match entry.file_type() {
                Ok(kind) if kind.is_symlink() => ways.push((entry.path(), entry.path())),
                Ok(kind) if kind.is_dir() && entry.file_name() != ".git" => {
                    folders.push(entry.path())
                }
                _ => {}
            }
        }
    }
    ways.sort();
    let named = |path: PathBuf| name.join(path.strip_prefix(top).unwrap_or(&path));
    ways.into_iter().map(|(path, onward)| (named(path), onward)).collect()
}
