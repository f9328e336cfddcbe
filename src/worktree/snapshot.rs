//! Everything in a worktree as git trees, taken without changing its files, index or `HEAD`.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use bstr::{BString, ByteSlice};
use unicode_normalization::UnicodeNormalization;

use super::populate;
use super::scan::Scan;
use crate::error::{Error, Result};
use crate::git::{Change, Checkout, Entry, Head, Index, Oid, Repo};
use crate::report::quote_path;
use crate::system::{FileStat, Timestamp, files};

#[derive(Clone)]
pub(crate) struct Snapshot {
    pub head: Head,
    /// What is staged.
    pub staged: Oid,
    /// What the files hold, ignored ones aside.
    pub tree: Oid,
    /// Files that `.worktreeinclude` copied in and that git does not ignore or was told to add.
    /// They are in neither tree.
    pub left_out: Vec<BString>,
    /// Repositories inside it that are not submodules.
    pub nested: Vec<BString>,
    /// Files whose names git does not allow in a tree.
    pub refused: Vec<BString>,
    /// Files and folders that this user may not read. The trees have them as the index does.
    pub unreadable: Vec<BString>,
    pub unmerged: Vec<BString>,
    /// Submodules that are checked out, with the commit each is at.
    pub submodules: Vec<(BString, Option<Oid>)>,
    /// The outermost paths at which there may be something that the trees do not hold.
    pub loose: Vec<BString>,
    /// Every file that `.worktreeinclude` copied in.
    pub copied: HashSet<BString>,
    /// The size of the tracked files.
    pub bytes: u64,
    /// The files that had to be read, sorted, with their stats from before.
    read: Vec<(BString, Option<FileStat>)>,
    /// Whether equal stats prove that those files are as they were read.
    settled: bool,
}

impl Snapshot {
    pub fn take(repo: &Repo, checkout: &Checkout) -> Result<Self> {
        Self::read(repo, checkout, None)
    }

    /// Looks again, at the worktree in its new place. `None` if it now holds anything else.
    pub fn confirm(&self, repo: &Repo, moved: &Checkout) -> Result<Option<Self>> {
        let now = Self::read(repo, moved, Some(self))?;
        Ok(((&now.head, now.staged, now.tree) == (&self.head, self.staged, self.tree))
            .then_some(now))
    }

    /// Whether the untracked file at `path` is in the tree.
    pub fn holds(&self, path: &[u8]) -> bool {
        self.read
            .binary_search_by(|(read, _)| read.as_slice().cmp(path))
            .is_ok_and(|at| self.read[at].1.is_some())
            && !self.refused.iter().any(|refused| refused == path)
    }

    fn read(repo: &Repo, checkout: &Checkout, earlier: Option<&Self>) -> Result<Self> {
        repo.publish_from(checkout)?;
        let head = checkout.head()?;
        let index = read_index(repo, checkout)?;
        // A confined command may have staged or committed more meanwhile.
        repo.publish_from(checkout)?;
        let scan = Scan::of(checkout, &index, true)?;
        let copied: HashSet<BString> = populate::copied_files(checkout)?;

        let mut nested: Vec<BString> = scan
            .unknown
            .iter()
            .filter_map(|path| Some(path.strip_suffix(b"/.git")?.into()))
            .collect();
        let mut left_out: Vec<BString> =
            copied.iter().filter(|path| index.find(path).is_some()).cloned().collect();
        let (staged, lost) = staged_tree(repo, checkout, &head, &index)?;
        let mut read = scan.suspects;
        for path in lost {
            read.push((path.clone(), FileStat::of(&checkout.file(&path))?));
        }
        read.retain(|(path, _)| !copied.contains(path));
        let is_unreadable =
            |(path, _): &mut (BString, _)| files::is_unreadable(&checkout.file(path));
        let unreadable_files: Vec<_> =
            read.extract_if(.., is_unreadable).map(|(path, _)| path).collect();
        let (untracked, mut unreadable) = checkout.untracked(&scan.unknown)?;
        unreadable.extend(scan.unreadable.into_iter().chain(unreadable_files));
        let folders = LazyCell::new(|| folders_by_lower_case(&index));
        for mut path in untracked {
            if repo.config.flag("core.ignorecase") == Some(true) {
                path = spelled_as_tracked(checkout, &folders, path);
            }
            match path.strip_suffix(b"/") {
                Some(dir) => nested.push(dir.into()),
                None if is_tracked_in_another_form(checkout, &index, &path) => {}
                None if copied.contains(&path) => left_out.push(path),
                None if files::is_unreadable(&checkout.file(&path)) => unreadable.push(path),
                None => {
                    read.extend(FileStat::of(&checkout.file(&path))?.map(|stat| (path, Some(stat))))
                }
            }
        }
        // Git does not list a repository that stands where it tracks a file.
        for path in scan.unknown.iter().filter(|path| index.find(path).is_some()) {
            nested.extend(FileStat::of(&checkout.file(path).join(".git"))?.map(|_| path.clone()));
        }
        unreadable.sort();
        unreadable.dedup();
        nested.sort();
        nested.dedup();
        read.sort_by(|one, other| one.0.cmp(&other.0));
        read.dedup();
        left_out.sort();
        let now = Timestamp::now();
        let settled = read.iter().filter_map(|(_, stat)| *stat).all(|stat| stat.predates_tick(now));

        let mut submodules = Vec::new();
        for path in &scan.submodules {
            let link = index.find(path).map(|tracked| tracked.entry().id);
            // Once moved, one whose git directory is elsewhere cannot find it. That is rescued whole.
            let known = earlier
                .filter(|_| !checkout.file(path).join(".git").is_dir())
                .and_then(|earlier| earlier.submodules.iter().find(|(known, _)| known == path));
            let commit = match (known, Checkout::at(&checkout.file(path))?) {
                (Some((_, commit)), _) => *commit,
                (None, Some(submodule)) => submodule.effective_commit(link)?,
                (None, None) => None,
            };
            submodules.push((path.clone(), commit));
        }
        let staged = repo.edit(staged, left_out.iter().map(|path| (&path[..], None)))?;
        // If `git gc` took objects of the earlier tree before a ref kept them, reading again restores them.
        let is_current = |earlier: &&Self| {
            earlier.settled
                && earlier.staged == staged
                && earlier.read == read
                && earlier.submodules == submodules
                && repo.require_objects(staged, earlier.tree).is_ok()
        };
        let mut refused = Vec::new();
        let tree = match earlier.filter(is_current) {
            Some(earlier) => {
                refused.clone_from(&earlier.refused);
                earlier.tree
            }
            None => {
                let (present, gone): (Vec<_>, Vec<_>) =
                    read.iter().partition(|(_, stat)| stat.is_some());
                let present: Vec<&[u8]> = present.into_iter().map(|(path, _)| &path[..]).collect();
                let hashed = checkout.hash_files(repo, &index, &present, true)?;
                for (path, _) in present.iter().zip(&hashed).filter(|(_, entry)| entry.is_none()) {
                    refused
                        .extend(FileStat::of(&checkout.file(path))?.map(|_| BString::from(*path)));
                }
                let moved = submodules.iter().filter_map(|(path, id)| {
                    Some((&path[..], Some(Entry { mode: Entry::SUBMODULE, id: (*id)? })))
                });
                repo.edit(
                    staged,
                    gone.into_iter()
                        .map(|(path, _)| (&path[..], None))
                        .chain(present.into_iter().zip(hashed))
                        .chain(moved),
                )?
            }
        };

        let mut unmerged: Vec<BString> = index
            .iter()
            .filter(|tracked| tracked.is_unmerged())
            .map(|tracked| tracked.path.into())
            .collect();
        unmerged.dedup();
        let tracked_copies = left_out.iter().filter(|path| index.find(path).is_some()).cloned();
        let loose = scan.unknown.into_iter().chain(scan.submodules).chain(tracked_copies);
        let loose = loose.chain(unreadable.iter().cloned()).collect();
        let bytes = index.iter().map(|tracked| tracked.size()).sum();
        Ok(Self {
            head,
            staged,
            tree,
            left_out,
            nested,
            refused,
            unreadable,
            unmerged,
            submodules,
            loose,
            copied,
            bytes,
            read,
            settled,
        })
    }
}

/// What is staged, without the paths whose object a power cut has taken and whose file has moved on.
fn staged_tree(
    repo: &Repo,
    checkout: &Checkout,
    head: &Head,
    index: &Index,
) -> Result<(Oid, Vec<BString>)> {
    let tree = index.tree(repo)?;
    let is_lost = |Change { path, new, .. }: &Change| {
        index.find(path).is_some_and(|it| !it.is_skipped())
            && new.is_some_and(|it| !it.is_submodule() && repo.require_object(it.id).is_err())
    };
    let mut lost = repo.diff(head.commit.map_or(Ok(tree), |it| repo.tree_of(it))?, tree)?;
    lost.retain(is_lost);
    let present = lost.iter().map(|it| &it.path[..]);
    let present = Vec::from_iter(present.filter(|it| checkout.file(it).is_file()));
    checkout.hash_files(repo, index, &present, true)?;
    lost.retain(is_lost);
    let tree = repo.edit(tree, lost.iter().map(Change::backwards))?;
    Ok((tree, lost.into_iter().map(|it| it.path).collect()))
}

fn folders_by_lower_case(index: &Index) -> HashMap<Vec<u8>, &[u8]> {
    let mut folders =
        Vec::from_iter(index.iter().filter_map(|it| files::leading_dirs(it.path).last()));
    folders.dedup();
    let all = folders.into_iter().flat_map(|dir| files::leading_dirs(dir).chain([dir]));
    all.map(|dir| (dir.to_ascii_lowercase(), dir)).collect()
}

/// Where letter case is ignored, `git add` gives a new file's folders the spelling of the index.
fn spelled_as_tracked(
    checkout: &Checkout,
    folders: &HashMap<Vec<u8>, &[u8]>,
    path: BString,
) -> BString {
    let known = files::leading_dirs(&path).filter_map(|dir| folders.get(&dir.to_ascii_lowercase()));
    let Some(spelled) = known.last().map(|dir| [dir, &path[dir.len()..]].concat()) else {
        return path;
    };
    if spelled == *path || !is_same_file(checkout, [&spelled, &path]) {
        path
    } else {
        spelled.into()
    }
}

/// Git on a Mac composes names, but not git in a container that is given a Mac's folder.
fn is_tracked_in_another_form(checkout: &Checkout, index: &Index, path: &BString) -> bool {
    let composed = path.to_str().map(|it| String::from_iter(it.nfc())).unwrap_or_default();
    *path != composed
        && index.find(composed.as_bytes()).is_some()
        && is_same_file(checkout, [composed.as_bytes(), path])
}

fn is_same_file(checkout: &Checkout, paths: [&[u8]; 2]) -> bool {
    let [one, other] = paths.map(|it| Some(FileStat::of(&checkout.file(it)).ok()??.inode));
    one == other
}

fn read_index(repo: &Repo, checkout: &Checkout) -> Result<Index> {
    Index::read(repo, &checkout.index_file()).map_err(|error| {
        Error::refused(
            format!("{} is kept, since its index cannot be read: {error}", checkout.root.display()),
            format!(
                "rebuild the index, which leaves the files alone: `rm -f {} && git -C {} reset -q`",
                quote_path(&checkout.index_file()),
                quote_path(&checkout.root)
            ),
        )
    })
}

impl Snapshot {
    /// A commit of the checkout as the user sees it: its `HEAD`, if nothing is uncommitted.
    pub fn as_commit(&self, repo: &Repo) -> Result<Oid> {
        let head = self.head.commit.ok_or(Error::NoCommit)?;
        if self.tree == repo.tree_of(head)? {
            return Ok(head);
        }
        repo.private_commit(self.tree, &[head], "Uncommitted changes")
    }
}
