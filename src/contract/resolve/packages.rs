//! Finding a declaration's file without parsing the rest: by manifests, and by an index of words.

use std::collections::HashMap;
use std::sync::Arc;

use jsonc_parser::JsonValue;
use rayon::prelude::*;
use serde_json::Value;

use crate::contract::decl_ref::DeclRef;
use crate::contract::lang::{Extent, Language};
use crate::contract::paths::{ancestors, file_name, join, parent_dir};
use crate::contract::source_tree::SourceTree;

/// For each word, the files that may declare something of that name.
pub type Index = HashMap<String, Vec<String>>;

impl SourceTree<'_> {
    /// A TOML or JSON file, or null if it is missing or malformed. Of any other, the text.
    pub fn manifest(&self, path: &str) -> Arc<Value> {
        self.answers.manifests.get_or(path.to_owned(), || {
            let text = self.text(path);
            Arc::new(match path.rsplit('.').next() {
                Some("toml") => toml::from_str(&text).unwrap_or_default(),
                Some("json") => {
                    let parsed = jsonc_parser::parse_to_value(&text, &Default::default());
                    parsed.ok().flatten().map(from_jsonc).unwrap_or_default()
                }
                _ => Value::String(text),
            })
        })
    }

    /// The nearest file above `path` that has one of these names.
    pub fn nearest(&self, path: &str, names: &[&str]) -> Option<String> {
        let mut paths = ancestors(path).flat_map(|dir| names.iter().map(|name| join(dir, name)));
        paths.find(|path| self.exists(path))
    }

    /// Every file in the tree that has one of these names, the shallowest first.
    pub fn all_named(&self, names: &[&str]) -> Vec<String> {
        let all = self.paths_below("");
        all.iter().filter(|path| names.contains(&file_name(path))).cloned().collect()
    }

    fn paths_below(&self, top: &str) -> Arc<[String]> {
        self.answers.paths.get_once(top.to_owned(), || {
            let (mut paths, mut dirs) = (Vec::new(), vec![top.to_owned()]);
            while let Some(dir) = dirs.pop() {
                paths.extend(self.paths_in(&dir));
                dirs.extend(
                    self.dirs_in(&dir).into_iter().filter(|it| file_name(it) != "node_modules"),
                );
            }
            let is_below =
                |path: &&String| ancestors(path).any(|dir| dir == top) && self.exists(path);
            paths.extend(self.changed.iter().filter(is_below).cloned());
            paths.sort_by_cached_key(|path| (path.matches('/').count(), path.clone()));
            paths.dedup();
            paths.into()
        })
    }

    /// The paths in `dir`, or with `deep` below it, that may declare `word` or add members to it.
    pub fn paths_declaring(
        &self,
        language: &dyn Language,
        dir: &str,
        deep: bool,
        word: &str,
    ) -> Vec<String> {
        let key = (language.rules().feature, dir.to_owned(), deep);
        let index = self.answers.indexes.get_or(key, || {
            let paths = if deep { self.paths_below(dir) } else { self.paths_in(dir).into() };
            let by_name = deep && language.rules().extent == Extent::FileNames;
            let words_of = |path: &String| match file_name(path).split('.').next() {
                _ if !language.handles_path(path) => Arc::default(),
                Some(stem) if by_name => Arc::from([stem.to_owned()]),
                _ => self.declared_words(language, path),
            };
            let (words, mut index) = (paths.par_iter().map(words_of), Index::new());
            for (path, words) in paths.iter().zip(words.collect::<Vec<_>>()) {
                for word in words.iter() {
                    index.entry(word.clone()).or_default().push(path.clone());
                }
            }
            Arc::new(index)
        });
        index.get(word).cloned().unwrap_or_default()
    }

    fn declared_words(&self, language: &dyn Language, path: &str) -> Arc<[String]> {
        let Some(id) = self.id(path) else { return Arc::default() };
        self.cache.declared_words.get_or((id, language.rules().feature), || {
            let text = self.text(path);
            let mut words = language.declared_words(&text);
            words.sort_unstable();
            words.dedup();
            words.into_iter().map(str::to_owned).collect()
        })
    }

    /// The files that may declare `word` for users of `near`, the closest first. That may be in
    /// another tree. Test files count only for other test files.
    pub fn files_declaring(&self, near: &DeclRef, word: &str) -> Vec<DeclRef> {
        let (language, path) = (near.language(), near.path());
        let rules = language.rules();
        let top = match rules.extent {
            Extent::File => return Vec::new(),
            Extent::Directory => None,
            Extent::Manifest => Some(self.nearest(path, rules.manifests).unwrap_or_default()),
            Extent::Tree | Extent::FileNames => Some(String::new()),
        };
        let mut paths = self.paths_declaring(language, parent_dir(path), false, word);
        paths.extend(
            top.iter().flat_map(|it| self.paths_declaring(language, parent_dir(it), true, word)),
        );
        paths.retain(|other| language.is_test_path(path) || !language.is_test_path(other));
        paths.sort_by_cached_key(|other| {
            let shared = other.split('/').zip(path.split('/')).take_while(|(a, b)| a == b);
            (std::cmp::Reverse(shared.count()), other.clone())
        });
        paths.dedup();
        self.files(&paths)
    }

    /// The other files that are built into one package with that of `near`, and may declare `word`.
    pub fn siblings(&self, near: &DeclRef, word: &str) -> Vec<DeclRef> {
        let mut files = self.files_declaring(near, word);
        files.retain(|file| {
            file.path() != near.path()
                && file.module().is_built_with(near.module())
                && file.language().exclusion_reason(self, file).is_none()
        });
        files
    }
}

fn from_jsonc(value: JsonValue) -> Value {
    match value {
        JsonValue::String(text) => text.into(),
        JsonValue::Array(items) => items.into_iter().map(from_jsonc).collect(),
        JsonValue::Object(entries) => Value::Object(
            entries.into_iter().map(|(key, it)| (key.into(), from_jsonc(it))).collect(),
        ),
        _ => Value::Null,
    }
}
