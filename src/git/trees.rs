//! Reading, comparing and editing trees. The work is in proportion to what differs.

use std::collections::BTreeMap;
use std::sync::Arc;

use bstr::{BString, ByteSlice};
use gix_object::Kind;
use serde::{Deserialize, Serialize};

use super::command::fields;
use super::{Oid, Repo};
use crate::error::{Error, Result};
use crate::report::ChangeKind;
use crate::system::files::{join, leading_dirs};

/// What a tree or an index has at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub mode: u32,
    pub id: Oid,
}

impl Entry {
    pub const FILE: u32 = 0o100644;
    pub const EXECUTABLE: u32 = 0o100755;
    pub const LINK: u32 = 0o120000;
    pub const SUBMODULE: u32 = 0o160000;
    pub const TREE: u32 = 0o040000;

    pub fn is_file(&self) -> bool {
        matches!(self.mode, Self::FILE | Self::EXECUTABLE)
    }

    /// What git creates its file with, before the umask.
    pub fn permissions(&self) -> u32 {
        if self.mode == Self::EXECUTABLE { 0o777 } else { 0o666 }
    }

    fn tree_mode(&self) -> Result<gix_object::tree::EntryMode> {
        let invalid = |_| Error::git("writing a tree", format!("no file has mode {:o}", self.mode));
        self.mode.try_into().map_err(invalid)
    }

    pub fn is_tree(&self) -> bool {
        self.mode == Self::TREE
    }

    pub fn is_submodule(&self) -> bool {
        self.mode == Self::SUBMODULE
    }
}

/// A path that differs between two trees. Neither side is ever a tree.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Change {
    pub path: BString,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Change {
    pub fn kind(&self) -> ChangeKind {
        match (self.old, self.new) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        }
    }

    pub fn forwards(&self) -> (&[u8], Option<Entry>) {
        (&self.path, self.new)
    }

    pub fn backwards(&self) -> (&[u8], Option<Entry>) {
        (&self.path, self.old)
    }
}

type Listing = BTreeMap<BString, Entry>;

/// Where gitoxide's editor reads trees.
struct Trees<'a>(&'a Repo);

impl gix_object::Find for Trees<'_> {
    fn try_find<'a>(
        &self,
        id: &gix_hash::oid,
        buffer: &'a mut Vec<u8>,
    ) -> gix_error::Result<Option<gix_object::Data<'a>>> {
        let data = self.0.read(Kind::Tree, Oid(id.into())).map_err(gix_error::Error::from_error)?;
        buffer.splice(.., data.iter().copied());
        Ok(Some(gix_object::Data::new(buffer, Kind::Tree, self.0.hash)))
    }
}

impl Repo {
    /// What is directly in a tree.
    pub fn list(&self, tree: Oid) -> Result<Listing> {
        let data = self.read(Kind::Tree, tree)?;
        Ok(self.parse(&data)?.into_iter().map(|(name, entry)| (name.into(), entry)).collect())
    }

    /// The entries of a tree object, sorted by name.
    fn parse<'a>(&self, data: &'a [u8]) -> Result<Vec<(&'a [u8], Entry)>> {
        let entry = |entry: gix_object::tree::EntryRef<'a>| {
            let mode = (entry.mode.kind() as u16).into();
            (entry.filename.as_bytes(), Entry { mode, id: Oid(entry.oid.into()) })
        };
        let mut entries = gix_object::TreeRefIter::from_bytes(data, self.hash)
            .map(|parsed| parsed.map(entry))
            .collect::<Result<Vec<_>, _>>()
            .map_err(|error| Error::git("reading a tree", error))?;
        entries.sort_by_key(|(name, _)| *name);
        entries.dedup();
        if let Some(twice) = entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(Error::git(
                "reading a tree",
                format!("it has {} twice", twice[0].0.as_bstr()),
            ));
        }
        Ok(entries)
    }

    /// The object of an entry that is a tree; nothing for any other.
    fn read_below(&self, entry: Option<Entry>) -> Result<Arc<[u8]>> {
        entry
            .filter(Entry::is_tree)
            .map_or_else(|| Ok(Arc::default()), |tree| self.read(Kind::Tree, tree.id))
    }

    /// Stores a tree, unless something `has` it.
    pub(super) fn write_tree(
        &self,
        entries: Listing,
        has: impl FnOnce(Oid) -> Result<bool>,
    ) -> Result<Oid> {
        let entry = |(filename, entry): (BString, Entry)| {
            Ok(gix_object::tree::Entry { mode: entry.tree_mode()?, filename, oid: entry.id.0 })
        };
        let mut tree =
            gix_object::Tree { entries: entries.into_iter().map(entry).collect::<Result<_>>()? };
        tree.entries.sort();
        self.store_tree(&tree, has)
    }

    fn store_tree(
        &self,
        tree: &gix_object::Tree,
        has: impl FnOnce(Oid) -> Result<bool>,
    ) -> Result<Oid> {
        let mut data = Vec::new();
        gix_object::WriteTo::write_to(tree, &mut data)
            .map_err(|error| Error::git("writing a tree", error))?;
        self.write_unless(Kind::Tree, &data, has)
    }

    pub fn entry_at(&self, tree: Oid, path: &[u8]) -> Result<Option<Entry>> {
        let mut entry = Some(Entry { mode: Entry::TREE, id: tree });
        for name in path.split_str("/").filter(|name| !name.is_empty()) {
            let data = self.read_below(entry)?;
            entry =
                self.parse(&data)?.into_iter().find(|(found, _)| *found == name).map(|(_, it)| it);
        }
        Ok(entry)
    }

    /// Everything but trees, from the folders that `descend` accepts.
    pub fn walk(
        &self,
        tree: Oid,
        descend: &dyn Fn(&[u8]) -> bool,
    ) -> Result<Vec<(BString, Entry)>> {
        let (mut found, mut queue) = (Vec::new(), vec![(BString::default(), tree)]);
        while let Some((dir, tree)) = queue.pop() {
            for (name, entry) in self.list(tree)? {
                let path = join(&dir, &name);
                if !entry.is_tree() {
                    found.push((path, entry));
                } else if descend(&path) {
                    queue.push((path, entry.id));
                }
            }
        }
        found.sort_by(|one, other| one.0.cmp(&other.0));
        Ok(found)
    }

    /// The `.gitattributes` files of a tree that bear on `paths`.
    pub fn attributes_for<'a>(
        &self,
        tree: Oid,
        paths: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Vec<(BString, Option<Entry>)>> {
        let dirs: std::collections::BTreeSet<_> =
            paths.into_iter().flat_map(leading_dirs).chain([&b""[..]]).collect();
        let found: Listing = self
            .walk(tree, &|dir| dirs.contains(dir))?
            .into_iter()
            .filter(|(path, _)| path.ends_with(b".gitattributes"))
            .collect();
        let files = dirs.into_iter().map(|dir| join(dir, b".gitattributes"));
        Ok(files
            .map(|path| (found.get(&path).copied().filter(Entry::is_file), path))
            .map(|(entry, path)| (path, entry))
            .collect())
    }

    /// The paths that differ, sorted.
    pub fn diff(&self, old: Oid, new: Oid) -> Result<Vec<Change>> {
        let mut changes = self.differences(old, new)?;
        changes.retain_mut(|change| {
            change.old.take_if(|entry| entry.is_tree());
            change.new.take_if(|entry| entry.is_tree());
            change.old != change.new
        });
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(changes)
    }

    /// As [`diff`](Self::diff), unsorted and with the trees that differ.
    fn differences(&self, old: Oid, new: Oid) -> Result<Vec<Change>> {
        let tree = |id| Some(Entry { mode: Entry::TREE, id });
        let top = Change { path: BString::default(), old: tree(old), new: tree(new) };
        let (mut found, mut queue) = (Vec::new(), Vec::from_iter((old != new).then_some(top)));
        while let Some(change) = queue.pop() {
            let (before, after) = (self.read_below(change.old)?, self.read_below(change.new)?);
            let mut after = self.parse(&after)?.into_iter().peekable();
            let mut compare = |name, old, new| {
                queue.extend((old != new).then(|| Change {
                    path: join(&change.path, name),
                    old,
                    new,
                }));
            };
            for (name, old) in self.parse(&before)? {
                while let Some((added, new)) = after.next_if(|(next, _)| *next < name) {
                    compare(added, None, Some(new));
                }
                compare(
                    name,
                    Some(old),
                    after.next_if(|(next, _)| *next == name).map(|(_, new)| new),
                );
            }
            after.for_each(|(added, new)| compare(added, None, Some(new)));
            found.push(change);
        }
        Ok(found)
    }

    /// Fails if an object is missing that the tree `new` has and `old` has not.
    pub fn require_objects(&self, old: Oid, new: Oid) -> Result<()> {
        self.differences(old, new)?
            .iter()
            .filter_map(|change| change.new.filter(|entry| !entry.is_submodule()))
            .try_for_each(|entry| self.require_object(entry.id))
    }

    /// `tree` with each path set or, for `None`, removed. Removing never takes a folder away
    /// with what it holds.
    pub fn edit<'a>(
        &self,
        tree: Oid,
        edits: impl IntoIterator<Item = (&'a [u8], Option<Entry>)>,
    ) -> Result<Oid> {
        let mut edits: Vec<_> = edits.into_iter().collect();
        if edits.is_empty() {
            return Ok(tree);
        }
        // In this order a file may take a folder's place, and entries are mostly appended.
        edits.sort_by_key(|(path, entry)| (entry.is_some(), *path));
        let failed = |error| Error::git("editing a tree", error);
        let data = self.read(Kind::Tree, tree)?;
        let top = gix_object::TreeRef::from_bytes(&data, self.hash).map_err(failed)?;
        let trees = Trees(self);
        let mut editor = gix_object::tree::Editor::new(top.into(), &trees, self.hash);
        for (path, entry) in edits {
            let names = path.split_str("/").map(ByteSlice::as_bstr);
            match entry {
                Some(entry) => editor.upsert(names, entry.tree_mode()?.kind(), entry.id.0),
                None => editor.remove_if_leaf(names),
            }
            .map_err(failed)?;
        }
        editor.write(|new| Ok(self.store_tree(new, |id| Ok(id == tree))?.0)).map(Oid)
    }

    /// The renames between two trees, as pairs of old and new path.
    pub fn renames(&self, old: Oid, new: Oid) -> Result<Vec<(BString, BString)>> {
        let listing = self
            .git(&["diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R"])
            .ids([old, new])
            .run()?;
        Ok(fields(&listing)
            .chunks_exact(3)
            .map(|rename| (rename[1].clone(), rename[2].clone()))
            .collect())
    }

    /// The difference as `git diff` prints it, which `git apply` accepts.
    pub fn patch(&self, old: Oid, new: Oid, stat: bool, color: bool) -> Result<Vec<u8>> {
        let form = if stat { "--stat" } else { "--binary" };
        let color = if color { "--color=always" } else { "--color=never" };
        self.here.git(&["diff-tree", "-r", "-M", form, color]).ids([old, new]).run()
    }

    /// How many lines are added or deleted. A binary file counts as one.
    pub fn changed_lines(&self, old: Oid, new: Oid) -> Result<u64> {
        let counts =
            self.here.git(&["diff-tree", "-r", "-M", "--numstat"]).ids([old, new]).run()?;
        let of_file = |line: &[u8]| {
            let numbers =
                line.split_str("\t").take(2).map(|it| it.to_str().ok()?.parse::<u64>().ok());
            numbers.sum::<Option<u64>>().unwrap_or(1)
        };
        Ok(counts.lines().map(of_file).sum())
    }
}
