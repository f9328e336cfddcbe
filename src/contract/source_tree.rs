//! One tree's files as declarations. Each blob is parsed once, and only when it is asked for.

use std::hash::Hash;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bstr::ByteSlice;
use foldhash::HashMap;
use rayon::prelude::*;

use super::Source;
use super::decl_ref::{DeclRef, ParsedFile};
use super::lang::{self, FileRole, ParseDepth};
use super::model::Module;
use super::paths::join;
use super::resolve::Answers;

/// Results by key. Nothing is locked while one is worked out, so the work may ask for others.
pub struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    pub fn get_or(&self, key: K, work: impl FnOnce() -> V) -> V {
        if let Some(known) = lock(&self.0).get(&key) {
            return known.clone();
        }
        let value = work();
        lock(&self.0).entry(key).or_insert(value).clone()
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, Arc<OnceLock<V>>> {
    /// Other threads wait for the one that does the work, which therefore must not use rayon.
    pub fn get_once(&self, key: K, work: impl FnOnce() -> V) -> V {
        self.get_or(key, Arc::default).get_or_init(work).clone()
    }
}

/// A blob's id, and all else that affects how it is parsed.
type CacheKey = (String, &'static [&'static str], FileRole, ParseDepth);

/// What is known of blobs, by content id.
#[derive(Default)]
pub struct ParseCache {
    modules: Memo<CacheKey, Arc<OnceLock<Arc<Module>>>>,
    pub declared_words: Memo<(String, &'static str), Arc<[String]>>,
}

impl Drop for ParseCache {
    /// Freeing a large project's declarations takes a twentieth of a check, so nobody waits for it.
    fn drop(&mut self) {
        let modules = std::mem::take(&mut *lock(&self.modules.0));
        if !modules.is_empty() {
            rayon::spawn(move || drop(modules));
        }
    }
}

/// A read that fails counts as a missing file, and makes [`Self::finish`] fail the whole check.
pub struct SourceTree<'a> {
    source: &'a dyn Source,
    pub cache: &'a ParseCache,
    /// Applies only to languages that need function bodies. The others are always outlined.
    depth: ParseDepth,
    /// The paths that changed. They are searched even if the source cannot list directories.
    pub changed: &'a [String],
    pub answers: Answers,
    files: Memo<String, Option<DeclRef>>,
    error: Mutex<Option<io::Error>>,
}

impl<'a> SourceTree<'a> {
    pub fn new(
        source: &'a dyn Source,
        cache: &'a ParseCache,
        depth: ParseDepth,
        changed: &'a [String],
    ) -> Self {
        let (answers, files, error) = Default::default();
        Self { source, cache, depth, changed, answers, files, error }
    }

    /// The first error that a read gave.
    pub fn finish(&self) -> io::Result<()> {
        lock(&self.error).take().map_or(Ok(()), Err)
    }

    fn or_record<T: Default>(&self, result: io::Result<T>) -> T {
        result.unwrap_or_else(|error| {
            lock(&self.error).get_or_insert(error);
            T::default()
        })
    }

    pub fn id(&self, path: &str) -> Option<String> {
        self.or_record(self.source.id(path))
    }

    pub fn exists(&self, path: &str) -> bool {
        self.id(path).is_some()
    }

    /// Empty if there is no such file.
    pub fn text(&self, path: &str) -> String {
        self.or_record(self.source.read(path))
            .map(bstr::ByteVec::into_string_lossy)
            .unwrap_or_default()
    }

    /// The paths of the files directly in `dir`.
    pub fn paths_in(&self, dir: &str) -> Vec<String> {
        self.or_record(self.source.list(dir)).iter().map(|name| join(dir, name)).collect()
    }

    /// The paths of the directories directly in `dir`.
    pub fn dirs_in(&self, dir: &str) -> Vec<String> {
        self.or_record(self.source.dirs(dir)).iter().map(|name| join(dir, name)).collect()
    }

    /// `None` if there is no such file, or it is not in a known language.
    pub fn file(&self, path: &str) -> Option<DeclRef> {
        self.files.get_or(path.to_owned(), || {
            let language = lang::for_path(path)?;
            let role = language.file_role(path);
            let depth = if language.rules().needs_function_bodies {
                self.depth
            } else {
                ParseDepth::Outline
            };
            let key = (self.id(path)?, language.extensions(), role, depth);
            let slot = self.cache.modules.get_or(key, Arc::default);
            let module = match slot.get() {
                Some(module) => module,
                None => {
                    let bytes = self.or_record(self.source.read(path))?;
                    let text = bytes.to_str_lossy();
                    slot.get_or_init(|| Arc::new(lang::parse_module(language, &text, role, depth)))
                }
            };
            Some(DeclRef::root(ParsedFile {
                path: path.to_owned(),
                language,
                module: module.clone(),
            }))
        })
    }

    /// Those of `paths` that exist, parsed in parallel.
    pub fn files<P: AsRef<str> + Sync>(&self, paths: &[P]) -> Vec<DeclRef> {
        if paths.len() < 2 {
            return paths.iter().filter_map(|path| self.file(path.as_ref())).collect();
        }
        paths.par_iter().filter_map(|path| self.file(path.as_ref())).collect()
    }

    /// The first of `paths` that exists.
    pub fn first_existing(&self, paths: impl IntoIterator<Item = String>) -> Option<DeclRef> {
        paths.into_iter().find_map(|path| self.file(&path))
    }
}

/// What is behind these locks is valid after any panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
