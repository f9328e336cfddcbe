//! One tree's files as declarations: each blob is parsed once, and re-exports are followed.

use std::collections::{HashMap, HashSet};
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use bstr::ByteSlice;
use rayon::prelude::*;

use super::Source;
use super::lang::{self, Depth, Flavour};
use super::model::{DEFAULT, GLOB, Kind, Module, Status, Visibility};
use super::place::{Place, Unit};

/// A chain of re-exports longer than this is not followed to its end.
const MAX_HOPS: usize = 32;

/// The same bytes read differently under another extension or as a stub.
type Key = (String, &'static [&'static str], Flavour, Depth);

/// Parsed blobs, by content id.
#[derive(Default)]
pub struct Cache(Mutex<HashMap<Key, Arc<OnceLock<Arc<Module>>>>>);

pub struct Tree<'a> {
    pub source: &'a dyn Source,
    cache: &'a Cache,
    /// `Full` reads the bodies of the languages in which they can meet a contract.
    depth: Depth,
    files: Mutex<HashMap<String, Option<Place>>>,
}

/// The state of one look-up, which keeps it from going round a cycle of re-exports.
#[derive(Default)]
pub struct Search {
    active: Vec<((String, Vec<usize>), String)>,
    globbed: HashSet<((String, Vec<usize>), String)>,
}

impl<'a> Tree<'a> {
    pub fn new(source: &'a dyn Source, cache: &'a Cache, depth: Depth) -> Self {
        Self { source, cache, depth, files: Mutex::default() }
    }

    /// `None` if there is no such file, or it is not in a known language.
    pub fn file(&self, path: &str) -> io::Result<Option<Place>> {
        if let Some(known) = lock(&self.files).get(path) {
            return Ok(known.clone());
        }
        let file = self.load(path)?;
        lock(&self.files).insert(path.to_owned(), file.clone());
        Ok(file)
    }

    fn load(&self, path: &str) -> io::Result<Option<Place>> {
        let Some(language) = lang::of(path) else {
            return Ok(None);
        };
        let Some(id) = self.source.id(path)? else {
            return Ok(None);
        };
        let flavour = language.flavour(path);
        let depth = if language.looks_into_bodies() { self.depth } else { Depth::Outline };
        let key = (id, language.extensions(), flavour, depth);
        let slot = lock(&self.cache.0).entry(key).or_default().clone();
        let module = match slot.get() {
            Some(module) => module,
            None => {
                let Some(bytes) = self.source.read(path)? else {
                    return Ok(None);
                };
                slot.get_or_init(|| {
                    Arc::new(lang::read(language, &String::from_utf8_lossy(&bytes), flavour, depth))
                })
            }
        };
        Ok(Some(Place::root(Unit { path: path.to_owned(), language, module: module.clone() })))
    }

    /// Those of `paths` that exist, parsed in parallel.
    pub fn files<P: AsRef<str> + Sync>(&self, paths: &[P]) -> io::Result<Vec<Place>> {
        if let [path] = paths {
            return Ok(self.file(path.as_ref())?.into_iter().collect());
        }
        paths.par_iter().filter_map(|path| self.file(path.as_ref()).transpose()).collect()
    }

    /// As [`Self::files`], but spares the parsing of those that have none of `words` in them.
    pub fn files_mentioning<P: AsRef<str>>(
        &self,
        paths: &[P],
        words: &[&str],
    ) -> io::Result<Vec<Place>> {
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
    pub fn first(&self, paths: impl IntoIterator<Item = String>) -> io::Result<Option<Place>> {
        paths.into_iter().find_map(|path| self.file(&path).transpose()).transpose()
    }

    /// The paths of the files directly in `dir`.
    pub fn paths_in(&self, dir: &str) -> io::Result<Vec<String>> {
        Ok(self.source.list(dir)?.iter().map(|name| join(dir, name)).collect())
    }

    /// What `name` stands for to a user of `scope`. A re-export that leads out of the tree is
    /// returned as it is.
    pub fn lookup(&self, scope: &Place, name: &str) -> io::Result<Vec<Place>> {
        self.search(scope, name, false, &mut Search::default())
    }

    /// As [`Self::lookup`]; from `inside` the scope, its private imports count too.
    pub fn search(
        &self,
        scope: &Place,
        name: &str,
        inside: bool,
        search: &mut Search,
    ) -> io::Result<Vec<Place>> {
        let usable = |link: &Place| {
            link.decl().status != Status::TestOnly
                && (inside || *link.visibility() != Visibility::Unstated)
        };
        let (links, mut found): (Vec<_>, Vec<_>) =
            scope.named(name).partition(|place| place.decl().kind == Kind::Reexport);
        let declared = found.iter().any(|place| place.decl().kind != Kind::Impl);
        if links.is_empty() && (declared || scope.decl().named(GLOB).is_empty()) {
            return Ok(found);
        }
        let step = (scope.identity(), name.to_owned());
        if search.active.len() > MAX_HOPS || search.active.contains(&step) {
            return Ok(found);
        }
        search.active.push(step);
        for link in links.iter().filter(|link| usable(link)) {
            let targets = self.follow(link, search)?;
            if targets.is_empty() {
                found.push(link.clone());
            }
            found.extend(targets);
        }
        if !links.iter().any(usable) && !declared && name != DEFAULT {
            for glob in scope.named(GLOB).filter(usable) {
                if !search.globbed.insert((glob.identity(), name.to_owned())) {
                    continue;
                }
                for module in self.origin(&glob, search)? {
                    let visible = self.search(&module, name, false, search)?.into_iter();
                    found.extend(
                        visible.filter(|place| *place.visibility() != Visibility::Unstated).map(
                            |place| {
                                if glob.visibility().is_public() {
                                    place
                                } else {
                                    place.exposed_as(glob.visibility())
                                }
                            },
                        ),
                    );
                }
            }
        }
        search.active.pop();
        Ok(found)
    }

    /// The modules that a re-export takes from.
    pub fn origin(&self, link: &Place, search: &mut Search) -> io::Result<Vec<Place>> {
        match (&link.decl().target, link.parent()) {
            (Some(target), Some(scope)) if target.module.is_empty() => Ok(vec![scope]),
            (Some(target), Some(scope)) => {
                link.language().resolve(self, &scope, &target.module, search)
            }
            _ => Ok(Vec::new()),
        }
    }

    fn follow(&self, link: &Place, search: &mut Search) -> io::Result<Vec<Place>> {
        let Some(target) = link.decl().target.as_ref().filter(|target| target.name != GLOB) else {
            return Ok(Vec::new());
        };
        let modules = self.origin(link, search)?;
        if target.name.is_empty() {
            return Ok(modules
                .into_iter()
                .map(|module| module.exposed_as(link.visibility()))
                .collect());
        }
        let local = target.module.is_empty();
        let mut found = Vec::new();
        for module in &modules {
            found.extend(self.search(module, &target.name, local, search)?);
        }
        found.retain(|place| place.decl().kind != Kind::Impl);
        let expose = |place: Place| {
            let hidden =
                !local && !place.visibility().is_public() && place.language().hides_private();
            if hidden { place } else { place.exposed_as(link.visibility()) }
        };
        Ok(found.into_iter().map(expose).collect())
    }

    /// Where the members of `place` are: in itself, or in the file that a module names.
    pub fn contents(&self, place: &Place) -> io::Result<Option<Place>> {
        if place.decl().kind == Kind::Module && place.decl().target.is_some() {
            return place.language().module_file(self, place);
        }
        Ok(Some(place.clone()))
    }
}

/// The maps behind these locks are valid after any panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The directory that a path is in; empty at the root.
pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(dir, _)| dir)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The directories above a path, nearest first, ending with the root.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(parent(path)), |dir| (!dir.is_empty()).then(|| parent(dir)))
}

/// Joins two paths, working out `.` and `..`.
pub fn join(dir: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in dir.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
