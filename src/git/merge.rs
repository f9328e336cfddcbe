//! Merging trees with `git merge-tree`.

use std::collections::BTreeMap;

use bstr::{BString, ByteSlice};

use super::command::{FLUSHED, Git, fields};
use super::{Checkout, Entry, Oid, Repo};
use crate::error::{Error, Result};
use crate::system::files::as_path;

/// A path's entry in the base, on our side and on theirs.
pub(crate) type Stages = [Option<Entry>; 3];

pub(crate) struct TreeMerge {
    /// The result, with conflict markers where git puts them.
    pub tree: Oid,
    pub clean: bool,
    pub unmerged: BTreeMap<BString, Stages>,
    pub messages: Vec<Message>,
}

/// Something that git says about a conflict.
pub(crate) struct Message {
    /// Such as `CONFLICT (contents)`. Git keeps these stable.
    pub label: String,
    pub paths: Vec<BString>,
}

impl Repo {
    /// Merges two trees from `base`, by the attributes files and merge drivers in `merge_dir`.
    pub fn merge_trees(
        &self,
        merge_dir: &Checkout,
        base: Oid,
        ours: Oid,
        theirs: Oid,
    ) -> Result<TreeMerge> {
        // Git 2.39 finds the base only through history, so give the trees one.
        let base = self.private_commit(base, &[], "base")?;
        let side = |tree, name| self.private_commit(tree, &[base], name);
        self.merge_commits(merge_dir, side(ours, "ours")?, side(theirs, "theirs")?)
    }

    /// Merges two commits as `git merge` would, from the base that their history gives.
    pub fn merge_commits(&self, merge_dir: &Checkout, ours: Oid, theirs: Oid) -> Result<TreeMerge> {
        let git = merge_dir.git_without_index(&["merge-tree", "--write-tree", "-z"]);
        let output = git.ids([ours, theirs]).output(&[0, 1])?;
        let unreadable = || Error::git("git merge-tree", output.stderr.trim().as_bstr());
        let mut fields = output.stdout.split_str("\0");
        let tree = fields.next().and_then(|hex| Oid::parse(hex).ok()).ok_or_else(unreadable)?;

        let mut unmerged = BTreeMap::<BString, Stages>::new();
        for line in fields.by_ref().take_while(|line| !line.is_empty()) {
            let (stage, path, entry) = parse_stage(line).ok_or_else(unreadable)?;
            unmerged.entry(path.into()).or_default()[stage] = Some(entry);
        }
        let mut messages = Vec::new();
        while let Some(count) = fields.next().and_then(|count| count.to_str().ok()?.parse().ok()) {
            let paths = fields.by_ref().take(count).map(BString::from).collect();
            let label = fields.next().ok_or_else(unreadable)?.to_str_lossy().into_owned();
            fields.next();
            if label.starts_with("CONFLICT") {
                messages.push(Message { label, paths });
            }
        }
        Ok(TreeMerge { tree, clean: output.status.success(), unmerged, messages })
    }
}

impl Checkout {
    /// A call that takes attributes from the files alone.
    fn git_without_index(&self, args: &[&str]) -> Git {
        self.git(args).env("GIT_INDEX_FILE", self.git_dir.join("slicetree-no-index"))
    }

    /// Whether git would merge `path` here in any way but by its plain lines.
    pub fn has_merge_driver(&self, repo: &Repo, path: &[u8]) -> Result<bool> {
        let asked = self.git_without_index(&["check-attr", "-z", "merge", "--"]);
        let said = fields(&asked.arg(as_path(path)).run()?);
        let driver = match said.last().map(|value| &value[..]) {
            Some(b"unspecified") => repo.config.get("merge.default"),
            other => other.filter(|value| *value != b"set"),
        };
        Ok(driver
            .is_some_and(|name| name != b"text" || repo.config.get("merge.text.driver").is_some())
            || repo.config.flag("merge.renormalize") == Some(true))
    }

    /// Makes the index show `path` as a conflict between these versions.
    pub fn unmerge(&self, path: &[u8], stages: Stages) -> Result<()> {
        let line = |mode: u32, id: Oid, stage: usize| {
            [format!("{mode:o} {id} {stage}\t").as_bytes(), path].concat()
        };
        let versions =
            stages.into_iter().zip(1..).filter_map(|(entry, stage)| Some((entry?, stage)));
        // Mode 0 takes the merged entry out.
        let removal = versions.clone().take(1).map(|(entry, _)| line(0, entry.id, 0));
        let lines = removal.chain(versions.map(|(entry, stage)| line(entry.mode, entry.id, stage)));
        self.git(&[FLUSHED[0], FLUSHED[1], "update-index", "-z", "--index-info"])
            .paths(lines)
            .run()
            .map(drop)
    }
}

fn parse_stage(line: &[u8]) -> Option<(usize, &[u8], Entry)> {
    let (info, path) = line.split_once_str("\t")?;
    let [mode, id, stage] = info.to_str().ok()?.split(' ').collect::<Vec<_>>()[..] else {
        return None;
    };
    let stage = ["1", "2", "3"].iter().position(|known| *known == stage)?;
    Some((
        stage,
        path,
        Entry { mode: u32::from_str_radix(mode, 8).ok()?, id: Oid::parse(id.as_bytes()).ok()? },
    ))
}
