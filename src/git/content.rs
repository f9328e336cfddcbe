//! Between working files and objects. Git does it wherever a conversion may apply.

use std::path::Path;

use rayon::prelude::*;

use super::command::{FLUSHED, Git};
use super::verbatim::{Verbatim, is_allowed};
use super::{Checkout, Entry, Index, Oid, Repo};
use crate::error::{At, Result};
use crate::system::cores;
use crate::system::files::as_path;

/// Settings under which git writes an index of plain entries that tell the truth.
const PLAIN_INDEX: [&str; 6] =
    ["-c", "core.splitIndex=false", "-c", "index.sparse=false", "-c", "core.ignoreStat=false"];

/// In a sparse checkout, git 2.39 does not read attributes outside the cone, even from the index.
const ANY_PATH: [&str; 2] = ["-c", "core.sparseCheckout=false"];

const FILL: [&str; 6] =
    ["-c", "checkout.workers=0", "read-tree", "--no-recurse-submodules", "--reset", "-u"];

/// Compressing a larger file takes seconds and seldom shrinks it, so that is left to `git gc`.
const HUGE: u64 = 64 << 20;

impl Checkout {
    fn git_with_plain_index(&self, args: &[&str]) -> Git {
        self.git(&[&PLAIN_INDEX, args].concat())
    }

    fn git_on_any_path(&self, args: &[&str]) -> Git {
        self.git_with_plain_index(&[&ANY_PATH, args].concat())
    }

    /// Runs git on a scratch index of `entries`, and gives that index as git left it.
    fn with_scratch_index<'a>(
        &self,
        repo: &Repo,
        entries: impl IntoIterator<Item = (&'a [u8], Entry)>,
        git: Git,
    ) -> Result<Index> {
        let scratch = tempfile::tempdir().at(std::env::temp_dir())?;
        let file = scratch.path().join("index");
        Index::of(repo, entries).write(&file)?;
        git.env("GIT_INDEX_FILE", &file).run_filters()?;
        Index::read(repo, &file)
    }

    /// What `git add` would stage for each of the files at `paths`; `None` for one that is gone.
    /// The checkout's own `index` is not touched. Objects are written only if `store`.
    pub fn hash_files(
        &self,
        repo: &Repo,
        index: &Index,
        paths: &[&[u8]],
        store: bool,
    ) -> Result<Vec<Option<Entry>>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut entries = vec![None; paths.len()];
        let which = self.stores_verbatim(repo, index, paths)?;
        if which != Verbatim::None {
            let hash = |path: &&[u8]| self.hash_verbatim(repo, index, path, which, store);
            entries = paths.par_iter().with_min_len(16).map(hash).collect::<Result<_>>()?;
        }
        let (rest, places): (Vec<&[u8]>, Vec<_>) =
            paths.iter().zip(&mut entries).filter(|(_, entry)| entry.is_none()).unzip();
        for (place, entry) in places.into_iter().zip(self.hash_by_git(repo, index, &rest, store)?) {
            *place = entry;
        }
        Ok(entries)
    }

    fn hash_by_git(
        &self,
        repo: &Repo,
        index: &Index,
        paths: &[&[u8]],
        store: bool,
    ) -> Result<Vec<Option<Entry>>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        // Git reads the attributes that a sparse checkout leaves out from the index.
        let attributes: Vec<_> = index
            .iter()
            .filter(|tracked| tracked.is_skipped() && tracked.path.ends_with(b".gitattributes"))
            .collect();
        let hash = |paths: &[&[u8]]| {
            let known =
                paths.iter().filter_map(|path| index.find(path)).chain(attributes.iter().copied());
            let is_huge = |path: &&[u8]| {
                self.file(path).symlink_metadata().is_ok_and(|file| file.len() > HUGE)
            };
            let packing: &[_] =
                if paths.iter().any(is_huge) { &["-c", "core.looseCompression=0"] } else { &[] };
            let git = self.git_on_any_path(
                &[packing, &["-c", "core.safecrlf=false", "update-index"]].concat(),
            );
            let git = git
                .args(["--add", "--remove", "--replace"])
                .args((!store).then_some("--info-only"))
                .args(["-z", "--stdin"])
                .paths(paths);
            let hashed = self.with_scratch_index(
                repo,
                known.map(|tracked| (tracked.path, tracked.entry())),
                git,
            )?;
            Ok(paths
                .iter()
                .map(|path| hashed.find(path).map(|tracked| tracked.entry()))
                .collect::<Vec<_>>())
        };
        Ok(paths
            .par_chunks(paths.len().div_ceil(cores()).max(256))
            .map(hash)
            .collect::<Result<Vec<_>>>()?
            .concat())
    }

    /// A call that writes files here, with their filters running at `destination`.
    pub(super) fn git_for(&self, repo: &Repo, destination: &Path, args: &[&str]) -> Git {
        let filters = repo.config.moved_filters();
        let filters = filters.iter().map(String::as_str);
        self.git(&filters.chain(args.iter().copied()).collect::<Vec<_>>())
            .env("FILTER_DIR", destination)
    }

    /// Fails on a path that git refuses. It checks those it adds to an index, not those it finds in one.
    fn require_allowed(&self, repo: &Repo, entries: &[(&[u8], Entry)]) -> Result<()> {
        let odd: Vec<_> =
            entries.iter().filter(|(path, entry)| !is_allowed(path, entry.mode)).collect();
        for odd in odd.chunks(64) {
            let mut git = self.git_on_any_path(&["update-index", "--add"]);
            for (path, Entry { mode, id }) in odd {
                git = git
                    .args(["--cacheinfo", &format!("{mode:o}"), &id.to_string()])
                    .arg(as_path(path));
            }
            self.with_scratch_index(repo, [], git)?;
        }
        Ok(())
    }

    /// Writes the files of `entries` for the checkout at `destination`, converted by the given `attributes` files.
    pub fn write_files(
        &self,
        repo: &Repo,
        destination: &Path,
        entries: &[(&[u8], Entry)],
        attributes: &[(&[u8], Entry)],
    ) -> Result<()> {
        self.require_allowed(repo, entries)?;
        let mut entries = entries.to_vec();
        if !entries.is_empty()
            && self.writes_verbatim(repo, attributes.iter().map(|(_, entry)| *entry))?
        {
            let write = |(path, entry)| {
                Ok((!self.write_verbatim(repo, path, entry)?).then_some((path, entry)))
            };
            let left =
                entries.into_par_iter().with_min_len(16).map(write).filter_map(Result::transpose);
            entries = left.collect::<Result<_>>()?;
        }
        if entries.is_empty() {
            return Ok(());
        }
        let write = ["-c", "checkout.workers=0", "checkout-index", "--force", "-z", "--stdin"];
        let git = self.git_for(repo, destination, &[&PLAIN_INDEX[..], &ANY_PATH, &write].concat());
        self.with_scratch_index(
            repo,
            attributes.iter().chain(&entries).copied(),
            git.paths(entries.iter().map(|(path, _)| path)),
        )
        .map(drop)
    }

    /// The index of `tree`, if git would fill this worktree with every file just as it is stored.
    pub fn verbatim_index(&self, repo: &Repo, tree: Oid) -> Result<Option<Index>> {
        if self.is_sparse() || !self.writes_verbatim(repo, [])? {
            return Ok(None);
        }
        let index = Index::of_tree(repo, tree)?;
        let is_verbatim = index
            .iter()
            .all(|tracked| is_allowed(tracked.path, tracked.entry().mode))
            && self
                .writes_verbatim(repo, index.attributes().into_iter().map(|(_, entry)| entry))?;
        Ok(is_verbatim.then_some(index))
    }

    /// Makes the files and the index those of a commit or tree.
    pub fn fill(&self, id: Oid) -> Result<()> {
        self.git_with_plain_index(&[&FLUSHED[..], &FILL].concat()).ids([id]).run_filters()
    }

    /// Fills an empty worktree. Filters run at `destination`, since a script of theirs is not here yet.
    pub fn fill_new(&self, repo: &Repo, destination: &Path, id: Oid) -> Result<()> {
        self.git_for(repo, destination, &[PLAIN_INDEX, FILL].concat()).ids([id]).run_filters()
    }
}
