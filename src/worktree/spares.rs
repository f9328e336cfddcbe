//! The tracked files of deleted worktrees, kept so that the next one is made by writing only
//! what differs.
//!
//! A spare is judged against the index that its worktree was born with, never the one that the
//! implementer left. So any file that was touched in any way is written anew.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use super::fill::set_times;
use super::listings::Listings;
use super::scan::Scan;
use super::{Snapshot, torn};
use crate::error::{At, Result};
use crate::git::{Checkout, Index, Oid, Repo};
use crate::system::files::{self, as_path};
use crate::system::{FileStat, Timestamp, moving, platform, unique};

const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
const INITIAL_SETTINGS: &str = "slicetree-birth-settings";

pub(crate) struct Spares<'a> {
    repo: &'a Repo,
    dir: PathBuf,
    limit: usize,
    min_files: usize,
    settings: OnceLock<Option<Vec<u8>>>,
}

/// What a spare is to become.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    /// Where filters run.
    pub user_checkout: &'a Checkout,
    pub tree: Oid,
    /// The time of the files that are written, or of `all`.
    pub modified: Timestamp,
    pub all: bool,
}

impl<'a> Spares<'a> {
    pub fn new(repo: &'a Repo, dir: PathBuf) -> Self {
        let off = repo.config.flag("slicetree.spares") == Some(false);
        let limit = repo.config.number("slicetree.spares").unwrap_or(if off { 0 } else { 8 });
        let min_files = repo.config.number("slicetree.spareminfiles").unwrap_or(1000);
        Self { repo, dir, limit, min_files, settings: OnceLock::new() }
    }

    /// What must be the same for a spare to serve. Its files may not have outlived a power cut.
    fn settings(&self) -> Option<&[u8]> {
        let read = || Some([self.repo.conversion_settings()?, platform::boot().into()].concat());
        self.settings.get_or_init(read).as_deref()
    }

    /// The spares, newest first.
    pub fn all(&self) -> Result<Vec<PathBuf>> {
        Ok(files::children(&self.dir)?.into_iter().rev().collect())
    }

    pub fn usage(&self) -> Result<Option<crate::report::Spares>> {
        let all = self.all()?;
        let size =
            |spare: &PathBuf| fs::read_to_string(spare.join("size")).ok()?.parse::<u64>().ok();
        Ok((!all.is_empty()).then(|| crate::report::Spares {
            count: all.len(),
            bytes: all.iter().filter_map(size).sum(),
        }))
    }

    /// The spares that are past the limits of count, age or disk.
    pub fn surplus(&self) -> Result<Vec<PathBuf>> {
        let all = self.all()?;
        let limit = if all.is_empty() || self.is_disk_tight()? { 0 } else { self.limit };
        let is_fresh = |spare: &Path| {
            FileStat::of(&spare.join("size"))
                .ok()
                .flatten()
                .is_some_and(|stat| stat.modified.age() < LIFETIME)
        };
        Ok(all
            .into_iter()
            .enumerate()
            .filter(|(rank, spare)| *rank >= limit || !is_fresh(spare))
            .map(|(_, spare)| spare)
            .collect())
    }

    fn is_disk_tight(&self) -> Result<bool> {
        let disk = rustix::fs::statvfs(&self.repo.common_dir).at(&self.repo.common_dir)?;
        let percent = self.repo.config.number("slicetree.spareminfree").unwrap_or(10).min(100);
        let is_short = |free: u64, all: u64| free < all / 100 * percent as u64;
        Ok(is_short(disk.f_bavail, disk.f_blocks) || is_short(disk.f_favail, disk.f_files))
    }

    pub(super) fn is_worth_keeping(&self, draft: &Checkout, index: &Index) -> bool {
        self.limit > 0 && index.len() >= self.min_files && !draft.is_sparse()
    }

    /// Lets a new worktree become a spare.
    pub(super) fn record_settings(&self, draft: &Checkout) -> Result<()> {
        self.settings().map_or(Ok(()), |it| files::write(&draft.git_dir.join(INITIAL_SETTINGS), it))
    }

    /// Keeps the tracked files of a worktree that is being deleted, if that pays. Everything else
    /// in it moves to the folder `waste`.
    pub fn keep(&self, dead: &Checkout, snapshot: &Snapshot, waste: &Path) -> Result<()> {
        let wanted = self.limit > 0 && dead.git_dir.join(INITIAL_SETTINGS).exists();
        if !wanted
            || self.is_disk_tight()?
            || !platform::same_mount(&dead.root, &self.repo.common_dir)?
        {
            return Ok(());
        }
        let spare = waste.join(unique());
        files::write(&spare.join("size"), snapshot.bytes.to_string())?;
        for path in snapshot.loose.iter().map(|path| as_path(path)).chain([Path::new(".git")]) {
            fs::rename(dead.root.join(path), waste.join(unique())).found_at(path)?;
        }
        for (from, name) in [
            (torn::birth_index(dead), "index"),
            (dead.git_dir.join(INITIAL_SETTINGS), "settings"),
            (dead.root.clone(), "files"),
        ] {
            fs::rename(&from, spare.join(name)).at(&from)?;
        }
        let listings = Listings::file(dead);
        fs::rename(&listings, spare.join("listings")).found_at(&listings)?;
        moving::relocate(&spare, &self.dir.join(format!("{:012}-{}", Timestamp::now().0, unique())))
    }

    /// Up to `count` spares of this user's that no process is using and that can move to `near`.
    pub(super) fn available(&self, count: usize, near: &Path) -> Result<Vec<PathBuf>> {
        let mut all = self.all()?;
        if all.is_empty() || self.limit == 0 || !platform::same_mount(&self.dir, near)? {
            return Ok(Vec::new());
        }
        let uses = platform::uses(&[&self.dir])?;
        let user = rustix::process::geteuid().as_raw();
        let is_own = |spare: &Path| spare.join("files").metadata().is_ok_and(|it| it.uid() == user);
        all.retain(|spare| is_own(spare) && !uses.iter().any(|used| used.path.starts_with(spare)));
        all.truncate(count);
        Ok(all)
    }

    /// Fills `draft` out of `spare`, and says whether that worked. The spare is used up either way.
    pub(super) fn reuse(&self, spare: &Path, draft: &Checkout, wanted: Wanted<'_>) -> Result<bool> {
        let taken = draft.root.with_file_name(unique());
        // Overlayfs cannot rename a folder of a lower layer, and would copy each of its files.
        if fs::rename(spare, &taken).is_err() {
            let _ = files::remove(spare);
            return Ok(false);
        }
        // A spare holds nothing of value, so whatever is wrong with it, git writes the files instead.
        if !matches!(self.update_spare(&taken, draft, wanted), Ok(true)) {
            files::remove(&draft.index_file())?;
            return Ok(false);
        }
        fs::rename(taken.join("files"), &draft.root).at(&draft.root)?;
        self.record_settings(draft).map(|()| true)
    }

    fn update_spare(&self, spare: &Path, draft: &Checkout, wanted: Wanted<'_>) -> Result<bool> {
        let Wanted { user_checkout, tree, modified, all } = wanted;
        let (repo, draft) = (self.repo, &draft.with_root(&spare.join("files")));
        let mut index = Index::read(repo, &spare.join("index"))?;
        let changes = repo.diff(index.tree(repo)?, tree)?;
        if files::exists(&spare.join("listings"))? {
            moving::relocate(&spare.join("listings"), &Listings::file(draft))?;
        }
        let scan = Scan::of(draft, &index, true)?;
        let fresh = spare.with_file_name(unique());
        let fresh_mode = fs::create_dir(&fresh).and_then(|()| fresh.metadata()).at(&fresh)?.mode();
        if Some(&fs::read(spare.join("settings")).at(spare)?[..]) != self.settings()
            || changes
                .iter()
                .any(|it| it.path.ends_with(b".gitattributes") || it.path == ".lfsconfig")
            || !scan.unreadable.is_empty()
            || platform::inheritance(&draft.root) != platform::inheritance(&fresh)
            || scan.dir_modes.iter().any(|mode| *mode != fresh_mode)
        {
            return Ok(false);
        }

        let filtered = repo.unsteadily_filtered(draft, &index)?;
        let suspects =
            scan.suspects.iter().map(|(path, _)| path).chain(&scan.submodules).chain(&filtered);
        let stale: BTreeSet<&[u8]> = suspects
            .chain(changes.iter().map(|change| &change.path))
            .map(|path| &path[..])
            .collect();
        // Unknown paths go first: one may be a link that stands where a folder was.
        let tracked = stale.iter().copied().filter(|path| index.position(path).is_some());
        for path in scan.unknown.iter().map(|path| &path[..]).chain(tracked) {
            files::remove(&draft.file(path))?;
            files::prune_parents(&draft.root, path);
        }
        index.advance(repo, &changes, tree)?;
        let positions: Vec<_> = stale.iter().filter_map(|path| index.position(path)).collect();
        let pair = |position: usize| (index.get(position).path, index.get(position).entry());

        draft.write_files(
            repo,
            &user_checkout.root,
            &positions.iter().copied().map(pair).collect::<Vec<_>>(),
            &index.attributes(),
        )?;
        let positions = if all { (0..index.len()).collect() } else { positions };
        set_times(draft, &mut index, &positions, modified)?;
        index.write(&draft.index_file()).map(|()| true)
    }
}
