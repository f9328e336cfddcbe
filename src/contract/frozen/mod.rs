//! Holds what users of the frozen files can reach to what it was at the base.
//!
//! Walking a whole API means parsing most of a project, so the walk widens only as far as the
//! changed declarations call for: see [`Reach`].

mod edits;
mod identity;
mod leads;
mod members;
mod names;
mod order;
mod pair;
mod pairing;
mod types;
mod walk;

use std::collections::{BTreeSet, HashSet};

use super::Violation;
use super::decl_ref::DeclRef;
use super::lang;
use super::paths::file_name;
use super::source_tree::SourceTree;
use super::suggest::Suggester;
use edits::Edits;
use walk::{Reach, Walk};

/// Code in these has an API too, which cannot be read here.
const OTHER_LANGUAGES: &[&str] = &[
    "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "m", "mm", "swift", "kt", "scala", "groovy", "clj",
    "fs", "vb", "rb", "php", "pl", "pm", "lua", "dart", "ex", "erl", "hs", "ml", "zig", "jl",
    "pyx", "vue", "svelte", "proto", "thrift", "graphql",
];

/// The files of the base that are frozen, whether or not they changed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Frozen<'a> {
    /// Those that are named one by one. Each is held to its own public declarations, and a change
    /// to one that is not source is a violation.
    pub named: &'a [String],
    /// Those that a directory or a glob selects. One that is not source is left alone, and a
    /// private module of a frozen package counts only for what the package offers of it.
    pub matched: &'a [String],
}

/// What all walks of one check share.
struct Guard<'a> {
    base: &'a SourceTree<'a>,
    result: &'a SourceTree<'a>,
    named: HashSet<&'a str>,
    /// The frozen source files, other than tests.
    frozen: BTreeSet<&'a str>,
    edits: &'a Edits,
    suggester: Suggester<'a>,
}

pub(super) fn check<'a>(
    base: &'a SourceTree<'a>,
    result: &'a SourceTree<'a>,
    frozen: Frozen,
) -> Vec<Violation> {
    let is_code = |path: &str| lang::for_path(path).is_some_and(|it| !it.is_test_path(path));
    let all: HashSet<_> = frozen.named.iter().chain(frozen.matched).map(String::as_str).collect();
    let sources: BTreeSet<_> = all.iter().copied().filter(|path| is_code(path)).collect();
    let languages: HashSet<_> =
        sources.iter().filter_map(|it| Some(lang::for_path(it)?.rules().feature)).collect();
    let named: HashSet<_> = frozen.named.iter().map(String::as_str).collect();

    let (mut readable, mut unreadable, mut has_new_manifest) = (Vec::new(), Vec::new(), false);
    for path in base.changed.iter().filter(|path| base.id(path) != result.id(path)) {
        let mut refuse = |message: String| unreadable.push(Violation::new(path, message));
        let is_frozen = all.contains(path.as_str());
        match lang::for_path(path)
            .map(|it| (languages.contains(it.rules().feature), lang::why_unavailable(it)))
        {
            Some((is_reachable, _)) if !is_reachable || !is_code(path) => {}
            Some((_, None)) => readable.push(path),
            Some((_, Some(why))) if is_frozen => {
                refuse(format!("this frozen file changed, and cannot be checked: {why}"))
            }
            Some((_, Some(why))) => {
                refuse(format!("frozen files may lead to this one, which cannot be checked: {why}"))
            }
            None => {
                let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
                if named.contains(path.as_str())
                    || (is_frozen && OTHER_LANGUAGES.contains(&extension))
                {
                    refuse(format!(
                        "this frozen file changed, and only {} can be checked",
                        lang::names()
                    ));
                }
                let is_manifest = |it: &&dyn lang::Language| {
                    languages.contains(it.rules().feature)
                        && it.rules().manifests.contains(&file_name(path))
                };
                has_new_manifest |= lang::ALL.iter().any(is_manifest);
            }
        }
    }
    let edits = Edits::between(base, result, &readable);
    let suggester = Suggester::new(result, Some(base), &edits.excluded, None);
    let guard = Guard { base, result, named, frozen: sources, edits: &edits, suggester };
    [guard.violations(has_new_manifest), unreadable].concat()
}

impl Guard<'_> {
    fn violations(&self, has_new_manifest: bool) -> Vec<Violation> {
        let (near, _) = Walk::from_entries(self, Reach::Near);
        let suspects = Walk::suspects(self, &near);
        if suspects.is_empty() && !has_new_manifest {
            return near.violations();
        }
        let (mut walk, offered) = Walk::from_entries(self, Reach::ByName);
        if suspects.iter().any(|it| it.decl().kind.is_type() && !walk.is_offered(it)) {
            let items = walk.follow_signatures(offered);
            walk.compare_all(items);
        }
        walk.violations()
    }

    /// The frozen files among `paths` that users get at directly.
    fn entries(&self, paths: &[&str]) -> Vec<DeclRef> {
        let is_readable =
            |path: &str| lang::for_path(path).is_some_and(|it| it.grammar().is_some());
        let paths = paths.iter().filter(|path| self.frozen.contains(*path) && is_readable(path));
        let mut files = self.base.files(&Vec::from_iter(paths));
        files.retain(|file| self.named.contains(file.path()) || !self.has_frozen_gateway(file));
        files
    }

    fn has_frozen_gateway(&self, file: &DeclRef) -> bool {
        let gateways = file.language().gateways(self.base, file);
        gateways.iter().any(|path| self.frozen.contains(path.as_str()))
    }
}
