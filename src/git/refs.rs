//! Reading refs, and changing them so that a crash leaves no lock for a person to remove.

use std::fs::{self, File};
use std::io::{Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;

use super::command::{Limit, fields};
use super::{Checkout, Oid, Repo};
use crate::error::{At, Error, Result};
use crate::system::files::{self, as_bytes, as_path};
use crate::system::{FileStat, Lock, Timestamp, disk, sharing};

/// The arguments of an `update-ref` that waits for locks. By default git waits a tenth of a second,
/// and all refs in a reftable share one lock.
pub(super) fn update_ref<'a>(args: &[&'a str]) -> Vec<&'a str> {
    let timeouts = [
        "core.filesRefLockTimeout=2000",
        "core.packedRefsTimeout=5000",
        "reftable.lockTimeout=5000",
    ];
    let settings = timeouts.into_iter().flat_map(|it| ["-c", it]);
    settings.chain(["update-ref"]).chain(args.iter().copied()).collect()
}

const REFTABLE: &str = "reftable";
/// What git may hold in the common directory while it changes any ref.
const SHARED_LOCKS: [&str; 3] = ["packed-refs.lock", "packed-refs.new", REFTABLE];

pub(super) fn of_branch(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// The object that a loose ref file names. Anything else is for git to resolve.
pub(super) fn read_loose(file: &Path) -> Result<Option<Oid>> {
    if file.is_dir() {
        return Ok(None);
    }
    Ok(files::read_line(file)?.and_then(|hex| Oid::parse(&hex).ok()))
}

/// Changes to refs, made together or not at all.
#[derive(Default)]
pub(crate) struct RefUpdates {
    names: Vec<String>,
    script: String,
    from: Option<Checkout>,
}

impl RefUpdates {
    fn add(&mut self, name: &str, line: String) {
        self.names.push(name.into());
        self.script += &line;
    }

    /// Whether some ref is to point at something afterwards.
    pub fn sets_any(&self) -> bool {
        self.script.split('\0').any(|field| field.starts_with("update "))
    }

    pub fn set(&mut self, name: &str, id: Oid) {
        self.add(name, format!("update {name}\0{id}\0\0"));
    }

    pub fn delete(&mut self, name: &str) {
        self.add(name, format!("delete {name}\0\0"));
    }

    /// Moves a branch, or else `HEAD`, only if it is at `old`, which is `None` for a new branch.
    pub fn advance(&mut self, branch: Option<&str>, old: Option<Oid>, new: Oid) {
        let name = branch.map_or_else(|| "HEAD".into(), of_branch);
        self.add(&name, format!("update {name}\0{new}\0{}\0", old.unwrap_or(new.null())));
    }

    pub fn delete_branch(&mut self, branch: &str, at: Oid) {
        let name = of_branch(branch);
        self.add(&name, format!("delete {name}\0{at}\0"));
    }

    /// Makes `HEAD` mean this checkout's, whose reflog then records the change.
    pub fn in_checkout(&mut self, checkout: &Checkout) {
        self.from = Some(checkout.clone());
    }
}

impl Repo {
    pub fn branch_tip(&self, branch: &str) -> Result<Option<Oid>> {
        let name = of_branch(branch);
        match read_loose(&self.common_dir.join(&name))? {
            None => Ok(self
                .refs(&[&name])?
                .into_iter()
                .find(|(found, _)| *found == name)
                .map(|(_, id)| id)),
            loose => Ok(loose),
        }
    }

    /// The refs with these full names, or below them.
    pub fn refs(&self, prefixes: &[&str]) -> Result<Vec<(String, Oid)>> {
        parse_listing(
            &self
                .git(&["for-each-ref", "--format=%(objectname) %(refname)"])
                .args(prefixes)
                .run()?,
        )
    }

    /// Whether the files prove that no ref has this full name, or is below it.
    pub fn has_no_ref_at(&self, name: &str) -> Result<bool> {
        let packed = self.common_dir.join("packed-refs");
        Ok(!self.without_files().keeps_refs_elsewhere()
            && !files::exists(&self.common_dir.join(name))?
            && !fs::read(&packed).found_at(&packed)?.is_some_and(|it| it.contains_str(name)))
    }

    /// The commit that the user means by `revision`, in the current checkout.
    pub fn resolve(&self, revision: &str) -> Result<Option<Oid>> {
        let object = self
            .here
            .git(&["rev-parse", "-q", "--verify", "--end-of-options", revision])
            .output(&[0, 1, 128])?;
        let Some(object) =
            object.status.success().then(|| Oid::parse(&object.stdout).ok()).flatten()
        else {
            return Ok(None);
        };
        self.git(&["rev-parse", "-q", "--verify", &format!("{object}^{{commit}}")]).ask_id()
    }

    /// The branch that moves when `branch` does, which is another if that is a symbolic ref.
    pub fn real_branch(&self, branch: &str) -> Result<String> {
        let behind = self.without_files().branch_behind(&of_branch(branch))?;
        Ok(behind.unwrap_or_else(|| branch.into()))
    }

    /// The [real branch](Self::real_branch) of a name that the user gave.
    pub fn branch_named(&self, branch: &str) -> Result<String> {
        if branch.starts_with('-')
            || branch == "HEAD"
            || self.git(&["check-ref-format", &of_branch(branch)]).ask()?.is_none()
        {
            return Err(Error::refused(
                format!("`{branch}` cannot be the name of a branch"),
                "choose a name that `git branch` accepts",
            ));
        }
        self.real_branch(branch)
    }

    /// Makes the updates. While git is at it, `pending` lists the locks it may take.
    pub fn update_refs(
        &self,
        updates: &RefUpdates,
        reason: &str,
        pending: &Path,
        limit: Limit<'_>,
    ) -> Result<()> {
        if updates.names.is_empty() {
            return Ok(());
        }
        let git_dir = updates.from.as_ref().map_or(&self.common_dir, |checkout| &checkout.git_dir);
        let shared = SHARED_LOCKS.map(|name| self.common_dir.join(name));
        let own = ["HEAD.lock", REFTABLE].map(|name| git_dir.join(name));
        let named = updates.names.iter().map(|name| {
            let is_shared = name.starts_with("refs/");
            let dir = if is_shared { &self.common_dir } else { git_dir };
            dir.join(format!("{name}.lock"))
        });
        let mut header: Vec<u8> = shared
            .into_iter()
            .chain(own)
            .chain(named)
            .flat_map(|lock| [as_bytes(&lock), b"\0"].concat())
            .collect();
        header.push(0);

        // The file is also git's standard input, so its lock is held for as long as git lives.
        let outcome = (|| {
            let mut file =
                File::options().read(true).write(true).create(true).truncate(true).open(pending)?;
            sharing::apply(pending);
            file.lock()?;
            file.write_all(&[&header, updates.script.as_bytes()].concat())?;
            file.seek(SeekFrom::Start(header.len() as u64))?;
            Ok::<_, std::io::Error>(file)
        })()
        .at(pending)
        .and_then(|file| {
            let settings = ["-c", "core.fsync=reference"];
            let holder = updates.from.clone().unwrap_or_else(|| self.without_files());
            let update = update_ref(&["-m", reason, "-z", "--stdin"]);
            let mut git = holder.git_without_files(&[&settings[..], &update].concat());
            git.command.stdin(file);
            // A relative `core.hooksPath` starts from the top of a checkout.
            let mut tops = updates.from.clone().into_iter().chain(self.main_checkout());
            let top = tops.find(|it| it.root.is_dir()).unwrap_or_else(|| self.here.clone());
            let has_hook = self.hooks_of(&top).has("reference-transaction");
            if has_hook && top.root.is_dir() {
                git.command.current_dir(&top.root);
            }
            git.output_within(&[0, 128], has_hook.then_some(limit))
        });
        // Git releases its locks itself unless it was killed.
        let output = match outcome {
            Ok(output) => output,
            Err(error) => return self.release_ref_locks(pending).and(Err(error)),
        };
        files::remove(pending)?;
        if output.status.success() {
            Ok(())
        } else {
            Err(Error::git("git update-ref", output.stderr.trim().as_bstr()))
        }
    }

    /// Removes the locks left by an [`update_refs`](Self::update_refs) that was killed.
    pub fn release_ref_locks(&self, pending: &Path) -> Result<()> {
        if !files::exists(pending)? {
            return Ok(());
        }
        drop(Lock::exclusive(pending)?);
        let text = fs::read(pending).at(pending)?;
        let began = FileStat::of(pending)?.map(|stat| stat.modified).unwrap_or_default();
        let listed = match text.split_once_str("\0\0") {
            Some((header, _)) => fields(header).iter().map(|path| as_path(path).into()).collect(),
            None => self.all_ref_locks()?,
        };
        self.release_locks(listed, began)?;
        fs::remove_file(pending).at(pending)
    }

    /// For when a power cut has emptied the list.
    fn all_ref_locks(&self) -> Result<Vec<PathBuf>> {
        let mut locks = disk::files_below(&self.common_dir.join("refs"))?;
        locks.retain(|file| is_lock(file));
        locks.extend(SHARED_LOCKS.map(|name| self.common_dir.join(name)));
        for dir in files::children(&self.records_dir())?.iter().chain([&self.common_dir]) {
            locks.extend(["HEAD.lock", "ORIG_HEAD.lock", REFTABLE].map(|name| dir.join(name)));
        }
        Ok(locks)
    }

    /// Removes the locks left by gits that were killed while they merged in `checkout`.
    pub fn release_merge_locks(
        &self,
        checkout: &Checkout,
        branch: Option<&str>,
        began: Timestamp,
    ) -> Result<()> {
        let mut listed = locks_in(&checkout.git_dir)?;
        listed.push(checkout.git_dir.join(REFTABLE));
        listed.extend(SHARED_LOCKS.map(|name| self.common_dir.join(name)));
        listed.extend(branch.map(|name| self.common_dir.join(of_branch(name) + ".lock")));
        self.release_locks(listed, began)
    }

    /// Removes those of the `listed` locks that were taken soon after `began` and are not let go.
    fn release_locks(&self, listed: Vec<PathBuf>, began: Timestamp) -> Result<()> {
        let mut locks = Vec::new();
        for listed in listed {
            if listed.ends_with(REFTABLE) {
                // Besides their list, git locks each table that it compacts.
                locks.extend(locks_in(&listed)?);
            } else {
                locks.push(listed);
            }
        }
        let mut held: Vec<(PathBuf, FileStat)> = Vec::new();
        for lock in locks {
            let stat = FileStat::of(&lock)?
                .filter(|stat| stat.modified >= began && stat.modified.0 <= began.0 + 60)
                .filter(|_| lock.starts_with(&self.common_dir));
            held.extend(stat.map(|stat| (lock, stat)));
        }
        if !held.is_empty() {
            // A live git may have taken one of them since. It lets go within moments.
            std::thread::sleep(Duration::from_secs(1));
        }
        for (lock, stat) in held {
            if FileStat::of(&lock)? == Some(stat) {
                files::remove(&lock)?;
            }
        }
        Ok(())
    }
}

impl Checkout {
    /// Forgets that a merge of `commit` is under way, and leaves the files and the index alone.
    pub fn forget_merge_of(&self, commit: Oid) -> Result<()> {
        // A git that was killed may have left the file empty.
        if read_loose(&self.git_dir.join("MERGE_HEAD"))?.is_none_or(|other| other == commit) {
            self.git(&["merge", "--quit"]).run()?;
        }
        Ok(())
    }
}

fn locks_in(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut found = files::children(dir)?;
    found.retain(|file| is_lock(file));
    Ok(found)
}

fn is_lock(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "lock")
}

/// Lines of an object name, a space and a ref name.
pub(super) fn parse_listing(listing: &[u8]) -> Result<Vec<(String, Oid)>> {
    let pairs = listing.lines().filter_map(|line| line.split_once_str(" "));
    pairs.map(|(id, name)| Ok((name.to_str_lossy().into_owned(), Oid::parse(id)?))).collect()
}
