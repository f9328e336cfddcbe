//! Making the copy, and keeping it up to date with whatever of it the slice has not changed.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::symlink;
use std::path::Path;

use super::{CopyState, PLACE, PrivateGit, is_scratch, reading, refs};
use crate::error::{At, Result};
use crate::system::files::{self, as_bytes, as_path};

/// Where git keeps refs, in either format, and what else it reads that is seldom changed.
const COPIED: [&str; 5] = ["HEAD", "packed-refs", "reftable", "refs", "shallow"];
const SETTINGS: [&str; 3] = ["config", "hooks", "info"];
/// What a confined slicetree reads of the store. All else of it is private too.
const STORE: [&str; 3] = ["runs", "saved", "landings"];

impl PrivateGit<'_> {
    pub(super) fn create(&self, own_branch: Option<&str>) -> Result<CopyState> {
        let (shared, dir) = (&self.repo.common_dir, &self.dir);
        files::remove(dir)?;
        files::write(&self.file("commondir"), format!("{PLACE}\n"))?;
        files::make_dirs(&dir.join("slicetree"))?;
        for name in STORE {
            symlink(
                Path::new("../../../../../slicetree").join(name),
                dir.join("slicetree").join(name),
            )
            .at(dir)?;
        }
        let mut state =
            CopyState { own_branch: own_branch.map(Into::into), ..CopyState::default() };
        self.copy_settings(&mut state)?;

        // Another git may be moving refs, or compacting their tables, while they are copied.
        let is_wanted = |path: &Path, _| !refs::is_left_out(shared, path);
        for attempts_left in (0..10).rev() {
            state.shared_refs = refs::fingerprint(shared, None)?;
            let copy = |name| {
                files::remove(&dir.join(name)).and_then(|()| {
                    files::copy_some(&shared.join(name), &dir.join(name), &is_wanted)
                })
            };
            let copied = COPIED
                .into_iter()
                .try_for_each(|name| copy(name).map(drop))
                .and_then(|()| self.adopt_copied_refs(&mut state));
            if attempts_left == 0 || copied.is_ok() && self.has_branch_of_head(&state)? {
                return copied.map(|()| state);
            }
        }
        Ok(state)
    }

    /// `git pack-refs` can move a ref from a file that is yet to be copied to one that was.
    fn has_branch_of_head(&self, state: &CopyState) -> Result<bool> {
        Ok(state.own_tip
            == state.own_branch.as_ref().map_or(Ok(None), |it| self.repo.branch_tip(it))?)
    }

    pub(super) fn refresh(&self, state: &mut CopyState) -> Result<()> {
        let [shared, own] = [&self.repo.common_dir, &self.dir].map(|dir| fingerprint(dir));
        if shared != state.settings[0] && own == state.settings[1] {
            self.copy_settings(state)?;
        }
        self.borrow_objects()?;
        self.refresh_refs(state)
    }

    /// `git branch -m` moves `HEAD` along, and `-D` spares its branch, only in a listed worktree.
    pub(super) fn list_own_worktree(&self) -> Result<()> {
        let name = files::name_of(&self.checkout.git_dir);
        let entry = self.dir.join("worktrees").join(&name);
        if !is_scratch(&name) && !files::exists(&entry)? {
            files::make_parent(&entry)?;
            symlink("../../..", &entry).at(&entry)?;
        }
        Ok(())
    }

    fn borrow_objects(&self) -> Result<()> {
        let (file, line) = (
            self.dir.join("objects/info/alternates"),
            [as_bytes(&self.repo.common_dir), b"/objects\n"].concat(),
        );
        if fs::read(&file).ok() != Some(line.clone()) {
            files::write(&file, line)?;
        }
        Ok(())
    }

    fn copy_settings(&self, state: &mut CopyState) -> Result<()> {
        let (shared, dir) = (&self.repo.common_dir, &self.dir);
        let before = fingerprint(shared);
        self.borrow_objects()?;
        for name in SETTINGS {
            files::remove(&dir.join(name))?;
        }
        for folder in ["hooks", "info"] {
            fs::create_dir(dir.join(folder)).at(dir)?;
        }
        for (name, file) in settings(shared) {
            // A hook that is a link may look for its other files where it leads.
            match fs::canonicalize(&file) {
                Ok(target) if file.is_symlink() && name.starts_with("hooks") => {
                    symlink(target, dir.join(name)).at(&file)?
                }
                Ok(target) if !files::is_unreadable(&target) => {
                    files::copy(&target, &dir.join(name))?
                }
                _ => {}
            }
        }
        let excludes = fs::read(dir.join("info/exclude")).unwrap_or_default();
        files::write(&self.file(reading::COPIED_EXCLUDES), excludes)?;
        // An included file is found from the file that names it.
        let is_include = |key: &[u8]| key.starts_with(b"include") && key.ends_with(b".path");
        let is_relative = |path: &[u8]| {
            !path.starts_with(b"/") && !path.starts_with(b"~") && !path.starts_with(b"%")
        };
        for (key, path) in
            self.repo.config.all().filter(|(key, path)| is_include(key) && is_relative(path))
        {
            let replace =
                self.git(&["config", "--file=config", "--fixed-value", "--replace-all", "--"]);
            if shared.join(as_path(path)).exists() {
                replace
                    .arg(as_path(key))
                    .arg(shared.join(as_path(path)))
                    .arg(as_path(path))
                    .run()?;
            }
        }
        state.settings = [before, fingerprint(dir)];
        Ok(())
    }
}

/// The config, the hooks and the like, each with its name below the git directory `dir`.
fn settings(dir: &Path) -> impl Iterator<Item = (String, std::path::PathBuf)> {
    let inner = |folder: &'static str| {
        let children = files::children(&dir.join(folder)).unwrap_or_default().into_iter();
        children.map(move |file| (format!("{folder}/{}", files::name_of(&file)), file))
    };
    let all = [("config".to_owned(), dir.join("config"))]
        .into_iter()
        .chain(inner("hooks"))
        .chain(inner("info"));
    all.filter(|(name, _)| !name.ends_with(".sample") && name != "info/refs")
}

fn fingerprint(dir: &Path) -> u64 {
    let mut hasher = DefaultHasher::new();
    for (name, file) in settings(dir) {
        (
            name,
            fs::read(&file).ok(),
            rustix::fs::access(&file, rustix::fs::Access::EXEC_OK).is_ok(),
        )
            .hash(&mut hasher);
    }
    hasher.finish()
}
