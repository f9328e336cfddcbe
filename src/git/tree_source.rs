//! A git tree, as the contract checker reads it.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use super::{Entry, Oid, Repo};
use crate::contract::Source;
use crate::error::Result;

type Listing = Arc<BTreeMap<String, Entry>>;

pub(crate) struct TreeSource<'a> {
    repo: &'a Repo,
    pub tree: Oid,
    dirs: Mutex<HashMap<String, Listing>>,
}

impl<'a> TreeSource<'a> {
    pub fn new(repo: &'a Repo, tree: Oid) -> Self {
        Self { repo, tree, dirs: Mutex::default() }
    }

    fn dir(&self, dir: &str) -> Result<Listing> {
        let dirs = || self.dirs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = dirs().get(dir) {
            return Ok(known.clone());
        }
        let tree = if dir.is_empty() {
            Some(self.tree)
        } else {
            self.entry(dir)?.filter(Entry::is_tree).map(|entry| entry.id)
        };
        let entries = tree.map(|tree| self.repo.list(tree)).transpose()?.unwrap_or_default();
        let listing: Listing =
            Arc::new(entries.into_iter().map(|(name, entry)| (name.to_string(), entry)).collect());
        dirs().insert(dir.into(), listing.clone());
        Ok(listing)
    }

    fn entry(&self, path: &str) -> Result<Option<Entry>> {
        let (dir, name) = path.rsplit_once('/').unwrap_or(("", path));
        Ok(self.dir(dir)?.get(name).copied())
    }

    fn names(&self, dir: &str, keep: fn(&Entry) -> bool) -> io::Result<Vec<String>> {
        let listing = self.dir(dir).map_err(io::Error::other)?;
        Ok(listing.iter().filter(|(_, entry)| keep(entry)).map(|(name, _)| name.clone()).collect())
    }

    fn file(&self, path: &str) -> io::Result<Option<Oid>> {
        Ok(self.entry(path).map_err(io::Error::other)?.filter(Entry::is_file).map(|entry| entry.id))
    }
}

impl Source for TreeSource<'_> {
    fn id(&self, path: &str) -> io::Result<Option<String>> {
        Ok(self.file(path)?.map(String::from))
    }

    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        self.file(path)?.map(|id| self.repo.blob(id).map_err(io::Error::other)).transpose()
    }

    fn list(&self, dir: &str) -> io::Result<Vec<String>> {
        self.names(dir, Entry::is_file)
    }

    fn dirs(&self, dir: &str) -> io::Result<Vec<String>> {
        self.names(dir, Entry::is_tree)
    }
}
