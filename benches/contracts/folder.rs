//! A folder held in memory as a `Source`, and cheap edited views of it.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use slicetree::contract::Source;
use walkdir::WalkDir;

use crate::facts::Language;

const MANIFESTS: [&str; 4] = ["Cargo.toml", "go.mod", "package.json", "tsconfig.json"];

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
                && (language.handles_path(&path)
                    || MANIFESTS.iter().any(|name| path.ends_with(name)))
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
        Ok([
            names_in(&self.files, dir, false),
            added.filter_map(|path| name_in(path, dir, false)).collect(),
        ]
        .concat())
    }

    fn dirs(&self, dir: &str) -> io::Result<Vec<String>> {
        Ok(names_in(&self.files, dir, true))
    }
}

/// The names of the files, or else the directories, directly in `dir`.
pub fn names_in<T>(files: &BTreeMap<String, T>, dir: &str, wants_dirs: bool) -> Vec<String> {
    let below = files
        .range(dir.to_owned()..)
        .map(|(path, _)| path)
        .take_while(|path| path.starts_with(dir));
    Vec::from_iter(below.filter_map(|path| name_in(path, dir, wants_dirs)).collect::<BTreeSet<_>>())
}

fn name_in(path: &str, dir: &str, wants_dir: bool) -> Option<String> {
    let rest = if dir.is_empty() { path } else { path.strip_prefix(dir)?.strip_prefix('/')? };
    rest.split('/').next().filter(|_| rest.contains('/') == wants_dir).map(str::to_owned)
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
        .filter(|word| !word.is_empty())
}
