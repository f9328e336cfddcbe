//! A folder held in memory as a `Source`, and cheap edited views of it.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use slicetree::contract::Source;
use walkdir::WalkDir;

use crate::facts::Language;

/// Each file's id and text.
type Files = BTreeMap<String, (String, String)>;

#[derive(Clone)]
pub struct Folder {
    files: Arc<Files>,
    edits: Files,
}

fn entry(path: &str, text: String) -> (String, (String, String)) {
    let id = BuildHasherDefault::<DefaultHasher>::default().hash_one(&text);
    (path.to_owned(), (id.to_string(), text))
}

impl Folder {
    pub fn load(root: &Path, language: Language) -> crate::Result<Self> {
        let mut files = Files::new();
        let is_vendored = |name: &std::ffi::OsStr| name == "node_modules" || name == ".git";
        for found in WalkDir::new(root)
            .min_depth(1)
            .into_iter()
            .filter_entry(|found| !is_vendored(found.file_name()))
        {
            let found = found?;
            let path = found.path().strip_prefix(root)?.to_string_lossy().replace('\\', "/");
            if found.file_type().is_file()
                && (language.handles_path(&path) || path.ends_with("Cargo.toml"))
            {
                let text = String::from_utf8_lossy(&fs::read(found.path())?).into_owned();
                files.extend([entry(&path, text.trim_start_matches('\u{feff}').to_owned())]);
            }
        }
        Ok(Self { files: Arc::new(files), edits: Files::new() })
    }

    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.files.keys()
    }

    fn get(&self, path: &str) -> Option<&(String, String)> {
        self.edits.get(path).or_else(|| self.files.get(path))
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.get(path).map(|(_, text)| text.as_str())
    }

    pub fn with_file(mut self, path: &str, text: String) -> Self {
        self.edits.extend([entry(path, text)]);
        self
    }

    pub fn edited_paths(&self) -> Vec<String> {
        self.edits.keys().cloned().collect()
    }
}

impl Source for Folder {
    fn id(&self, path: &str) -> io::Result<Option<String>> {
        Ok(self.get(path).map(|(id, _)| id.clone()))
    }

    fn read(&self, path: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self.text(path).map(Vec::from))
    }

    fn list(&self, dir: &str) -> io::Result<Vec<String>> {
        let added = self.edits.keys().filter(|path| !self.files.contains_key(*path));
        let parts =
            self.paths().chain(added).map(|path| path.rsplit_once('/').unwrap_or(("", path)));
        Ok(parts.filter(|(parent, _)| *parent == dir).map(|(_, name)| name.to_owned()).collect())
    }
}
