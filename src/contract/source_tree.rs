//! One tree's files as declarations: each blob is parsed once, and re-exports are followed.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bstr::ByteSlice;
use rayon::prelude::*;

use super::Source;
use super::decl_ref::{DeclRef, ParsedFile};
use super::lang::{self, FileRole, ParseDepth};
use super::model::{DEFAULT_EXPORT, DeclStatus, GLOB, Kind, Module, Visibility};
use super::paths::join;

/// A chain of re-exports longer than this is not followed to its end.
const MAX_HOPS: usize = 32;

/// A blob's id, and all else that affects how it is parsed.
type CacheKey = (String, &'static [&'static str], FileRole, ParseDepth);

/// Parsed blobs, by content id.
#[derive(Default)]
pub struct ParseCache(Mutex<HashMap<CacheKey, Arc<OnceLock<Arc<Module>>>>>);

pub struct SourceTree<'a> {
    pub source: &'a dyn Source,
    cache: &'a ParseCache,
    /// Applies only to languages that need function bodies. The others are always outlined.
    depth: ParseDepth,
    files: Mutex<HashMap<String, Option<DeclRef>>>,
}

/// The state of one look-up, which keeps it from going round a cycle of re-exports.
#[derive(Default)]
pub struct CycleGuard {
    in_progress: Vec<((String, Vec<usize>), String)>,
    visited_globs: HashSet<((String, Vec<usize>), String)>,
}

impl<'a> SourceTree<'a> {
    pub fn new(source: &'a dyn Source, cache: &'a ParseCache, depth: ParseDepth) -> Self {
        Self { source, cache, depth, files: Mutex::default() }
    }

    /// `None` if there is no such file, or it is not in a known language.
    pub fn file(&self, path: &str) -> io::Result<Option<DeclRef>> {
        if let Some(known) = lock(&self.files).get(path) {
            return Ok(known.clone());
        }
        let file = self.load(path)?;
        lock(&self.files).insert(path.to_owned(), file.clone());
        Ok(file)
    }

    fn load(&self, path: &str) -> io::Result<Option<DeclRef>> {
        let Some(language) = lang::for_path(path) else {
            return Ok(None);
        };
        let Some(id) = self.source.id(path)? else {
            return Ok(None);
        };
        let role = language.file_role(path);
        let depth = if language.needs_function_bodies() { self.depth } else { ParseDepth::Outline };
        let key = (id, language.extensions(), role, depth);
        let slot = lock(&self.cache.0).entry(key).or_default().clone();
        let module = match slot.get() {
            Some(module) => module,
            None => {
                let Some(bytes) = self.source.read(path)? else {
                    return Ok(None);
                };
                slot.get_or_init(|| {
                    Arc::new(lang::parse_module(
                        language,
                        &String::from_utf8_lossy(&bytes),
                        role,
                        depth,
                    ))
                })
            }
        };
        Ok(Some(DeclRef::root(ParsedFile {
            path: path.to_owned(),
            language,
            module: module.clone(),
        })))
    }

    /// Those of `paths` that exist, parsed in parallel.
    pub fn files<P: AsRef<str> + Sync>(&self, paths: &[P]) -> io::Result<Vec<DeclRef>> {
        if let [path] = paths {
            return Ok(self.file(path.as_ref())?.into_iter().collect());
        }
        paths.par_iter().filter_map(|path| self.file(path.as_ref()).transpose()).collect()
    }

    /// As [`Self::files`], but skips unparsed files that contain none of `words`.
    pub fn files_mentioning<P: AsRef<str>>(
        &self,
        paths: &[P],
        words: &[&str],
    ) -> io::Result<Vec<DeclRef>> {
        let mut worthwhile = Vec::new();
        for path in paths.iter().map(P::as_ref) {
            let is_parsed = lock(&self.files).contains_key(path);
            if is_parsed
                || self
                    .source
                    .read(path)?
                    .is_some_and(|bytes| words.iter().any(|word| bytes.contains_str(word)))
            {
                worthwhile.push(path);
            }
        }
        self.files(&worthwhile)
    }

    /// The first of `paths` that exists.
    pub fn first_existing(
        &self,
        paths: impl IntoIterator<Item = String>,
    ) -> io::Result<Option<DeclRef>> {
        paths.into_iter().find_map(|path| self.file(&path).transpose()).transpose()
    }

    /// The paths of the files directly in `dir`.
    pub fn paths_in(&self, dir: &str) -> io::Result<Vec<String>> {
        Ok(self.source.list(dir)?.iter().map(|name| join(dir, name)).collect())
    }

    /// What `name` stands for to a user of `scope`. A re-export that leads out of the tree is
    /// returned as it is.
    pub fn lookup(&self, scope: &DeclRef, name: &str) -> io::Result<Vec<DeclRef>> {
        self.lookup_guarded(scope, name, false, &mut CycleGuard::default())
    }

    /// As [`Self::lookup`]; from `inside` the scope, its private imports count too.
    pub fn lookup_guarded(
        &self,
        scope: &DeclRef,
        name: &str,
        inside: bool,
        guard: &mut CycleGuard,
    ) -> io::Result<Vec<DeclRef>> {
        let usable = |reexport: &DeclRef| {
            reexport.decl().status != DeclStatus::TestOnly
                && (inside || *reexport.visibility() != Visibility::Unstated)
        };
        let (reexports, mut found): (Vec<_>, Vec<_>) =
            scope.members_named(name).partition(|item| item.decl().kind == Kind::Reexport);
        let declared = found.iter().any(|item| item.decl().kind != Kind::Impl);
        if reexports.is_empty() && (declared || scope.decl().member_indexes(GLOB).is_empty()) {
            return Ok(found);
        }
        let step = (scope.identity(), name.to_owned());
        if guard.in_progress.len() > MAX_HOPS || guard.in_progress.contains(&step) {
            return Ok(found);
        }
        guard.in_progress.push(step);
        for reexport in reexports.iter().filter(|reexport| usable(reexport)) {
            let targets = self.follow_reexport(reexport, guard)?;
            if targets.is_empty() {
                found.push(reexport.clone());
            }
            found.extend(targets);
        }
        if !reexports.iter().any(usable) && !declared && name != DEFAULT_EXPORT {
            for glob in scope.members_named(GLOB).filter(usable) {
                if !guard.visited_globs.insert((glob.identity(), name.to_owned())) {
                    continue;
                }
                for module in self.origin_modules(&glob, guard)? {
                    let visible = self.lookup_guarded(&module, name, false, guard)?.into_iter();
                    found.extend(
                        visible.filter(|item| *item.visibility() != Visibility::Unstated).map(
                            |item| {
                                if glob.visibility().is_public() {
                                    item
                                } else {
                                    item.with_visibility(glob.visibility())
                                }
                            },
                        ),
                    );
                }
            }
        }
        guard.in_progress.pop();
        Ok(found)
    }

    /// The modules that a re-export takes from.
    pub fn origin_modules(
        &self,
        reexport: &DeclRef,
        guard: &mut CycleGuard,
    ) -> io::Result<Vec<DeclRef>> {
        match (&reexport.decl().origin, reexport.parent()) {
            (Some(target), Some(scope)) if target.module.is_empty() => Ok(vec![scope]),
            (Some(target), Some(scope)) => {
                reexport.language().resolve_import(self, &scope, &target.module, guard)
            }
            _ => Ok(Vec::new()),
        }
    }

    fn follow_reexport(
        &self,
        reexport: &DeclRef,
        guard: &mut CycleGuard,
    ) -> io::Result<Vec<DeclRef>> {
        let Some(target) = reexport.decl().origin.as_ref().filter(|target| target.name != GLOB)
        else {
            return Ok(Vec::new());
        };
        let modules = self.origin_modules(reexport, guard)?;
        if target.name.is_empty() {
            return Ok(modules
                .into_iter()
                .map(|module| module.with_visibility(reexport.visibility()))
                .collect());
        }
        let local = target.module.is_empty();
        let mut found = Vec::new();
        for module in &modules {
            found.extend(self.lookup_guarded(module, &target.name, local, guard)?);
        }
        found.retain(|item| item.decl().kind != Kind::Impl);
        let expose = |item: DeclRef| {
            let hidden =
                !local && !item.visibility().is_public() && item.language().enforces_privacy();
            if hidden { item } else { item.with_visibility(reexport.visibility()) }
        };
        Ok(found.into_iter().map(expose).collect())
    }

    /// The scope that holds the members of `item`: itself or, for `mod name;`, that module's file.
    pub fn member_scope(&self, item: &DeclRef) -> io::Result<Option<DeclRef>> {
        if item.decl().kind == Kind::Module && item.decl().origin.is_some() {
            return item.language().module_file(self, item);
        }
        Ok(Some(item.clone()))
    }
}

/// The maps behind these locks are valid after any panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
