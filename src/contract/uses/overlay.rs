//! A tree that no commit has: one side's files over the base of another.

use std::collections::HashSet;
use std::io;

use crate::contract::Source;
use crate::contract::paths::join;

/// One tree with the files at `paths` taken from another.
pub struct Overlay<'a> {
    pub under: &'a dyn Source,
    pub over: &'a dyn Source,
    pub paths: HashSet<&'a str>,
}

impl Overlay<'_> {
    fn holder(&self, path: &str) -> &dyn Source {
        if self.paths.contains(path) { self.over } else { self.under }
    }
}

impl Source for Overlay<'_> {
    fn id(&self, path: &str) -> io::Result<Option<String>> {
        self.holder(path).id(path)
    }

    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        self.holder(path).read(path)
    }

    fn list(&self, dir: &str) -> io::Result<Vec<String>> {
        let is_laid_over = |name: &String| self.paths.contains(join(dir, name).as_str());
        let under = self.under.list(dir)?.into_iter().filter(|name| !is_laid_over(name));
        Ok(under.chain(self.over.list(dir)?.into_iter().filter(is_laid_over)).collect())
    }

    /// A directory that only `over` has is reached through the changed paths.
    fn dirs(&self, dir: &str) -> io::Result<Vec<String>> {
        self.under.dirs(dir)
    }
}
