//! Contracts that nobody wrote: one side's new code uses a declaration that another side changed.
//!
//! A use is outdated only if it resolves, and is accepted, without the other side's change, and
//! provably does not with it.

mod evaluate;
mod losses;
mod reader;
mod syntax;
mod verdict;

use std::collections::{HashMap, HashSet};
use std::io;

use rayon::prelude::*;
pub use syntax::UseSyntax;

use super::lang::{self, ParseDepth};
use super::lexical::words;
use super::model::Kind;
use super::source_tree::{ParseCache, SourceTree};
use super::{Source, Violation};
use losses::Losses;
use reader::{Step, Use};
use verdict::Trial;

/// The changes that one slice, or one branch, brings to a merge.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    /// The tree that it started from.
    pub before: &'a dyn Source,
    /// That tree with its changes.
    pub after: &'a dyn Source,
    /// Every path that differs between the two.
    pub changed: &'a [String],
    /// Its changes are on the target already. Two such sides are not checked against each other.
    pub has_landed: bool,
}

/// A use of a declaration in the way that it was before another side changed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutdatedUse {
    /// The index of the side that wrote the use.
    pub user: usize,
    /// The index of the side that changed the declaration.
    pub changer: usize,
    /// Where the use is in the user's tree. The message says what became of the declaration, and
    /// where: "removed it from a.py:3". `expected` is what the declaration is now, if anything.
    pub violation: Violation,
}

pub(super) fn check(
    cache: &ParseCache,
    sides: &[Side],
    merged: &dyn Source,
) -> io::Result<Vec<OutdatedUse>> {
    let readable = |path: &String| {
        lang::for_path(path).filter(|it| it.grammar().is_some()).map(|it| it.feature())
    };
    let languages: Vec<HashSet<_>> =
        sides.iter().map(|side| side.changed.iter().filter_map(readable).collect()).collect();
    let are_apart = |a: usize, b: usize| a != b && !(sides[a].has_landed && sides[b].has_landed);
    let all_changed: Vec<_> = sides.iter().flat_map(|side| side.changed).cloned().collect();
    let tree = |source| SourceTree::new(source, cache, ParseDepth::Outline, &all_changed);
    let trees: Vec<_> = sides.iter().map(|side| [tree(side.before), tree(side.after)]).collect();
    let merged = tree(merged);

    let losses_of = |changer: usize| {
        let is_shared = |language| {
            (0..sides.len()).any(|it| are_apart(it, changer) && languages[it].contains(language))
        };
        let paths =
            sides[changer].changed.iter().filter(|path| readable(path).is_some_and(is_shared));
        Losses::between(&trees[changer], &Vec::from_iter(paths))
    };
    let losses: Vec<_> = (0..sides.len()).into_par_iter().map(losses_of).collect();
    let mut found = Vec::new();
    for (user, side) in sides.iter().enumerate() {
        let changers =
            (0..sides.len()).filter(|it| are_apart(*it, user) && !losses[*it].names.is_empty());
        let changers: Vec<_> = changers.collect();
        let names: HashSet<_> =
            changers.iter().flat_map(|it| &losses[*it].names).map(String::as_str).collect();
        let paths =
            side.changed.par_iter().filter(|path| !names.is_empty() && readable(path).is_some());
        let uses: Vec<_> =
            paths.flat_map_iter(|path| new_uses(&trees[user], &merged, path, &names)).collect();
        let mut reported = HashSet::new();
        for changer in changers.into_iter().filter(|_| !uses.is_empty()) {
            let overlay = Overlay {
                under: sides[changer].before,
                over: side.after,
                paths: side.changed.iter().map(String::as_str).collect(),
            };
            let without = SourceTree::new(&overlay, cache, ParseDepth::Outline, &all_changed);
            let trial = Trial { without: &without, merged: &merged, losses: &losses[changer] };
            for violation in
                uses.par_iter().filter_map(|(it, text)| trial.judge(it, text)).collect::<Vec<_>>()
            {
                if reported.insert((violation.path.clone(), violation.symbol.clone())) {
                    found.push(OutdatedUse { user, changer, violation });
                }
            }
            without.finish()?;
        }
    }
    trees.iter().flatten().chain([&merged]).try_for_each(SourceTree::finish)?;
    Ok(found)
}

/// The uses of `names` that a side wrote in the file at `path` and that the merge kept, each with
/// its lines.
fn new_uses(
    [before, after]: &[SourceTree; 2],
    merged: &SourceTree,
    path: &str,
    names: &HashSet<&str>,
) -> Vec<(Use, String)> {
    let text = after.text(path);
    let Some(file) =
        words(&text).any(|word| names.contains(word)).then(|| after.file(path)).flatten()
    else {
        return Vec::new();
    };
    let (old, kept, text) =
        (before.text(path), merged.text(path), text.trim_start_matches('\u{feff}'));
    let lines: Vec<_> = text.lines().collect();
    let mut surplus = HashMap::<_, isize>::new();
    for (version, weight) in [(text, 1), (old.trim_start_matches('\u{feff}'), -1)] {
        version.lines().for_each(|line| *surplus.entry(line.trim()).or_default() += weight);
    }
    let is_new = |line: &&str| surplus[line.trim()] > 0;
    let span = |range: std::ops::RangeInclusive<usize>| {
        lines.get(range.start() - 1..*range.end()).unwrap_or_default()
    };

    let mut modules = vec![file.clone()];
    let (mut uses, mut aliases) = (Vec::new(), HashSet::new());
    while let Some(module) = modules.pop() {
        for member in module.members() {
            let decl = member.decl();
            let Some(origin) = &decl.origin else {
                modules.extend((decl.kind == Kind::Module).then(|| member.clone()));
                continue;
            };
            if decl.kind == Kind::Reexport
                && words(&origin.module).chain([origin.name.as_str()]).any(|it| names.contains(it))
            {
                aliases.insert(decl.name.clone());
                let has_it = |tree: &SourceTree| {
                    tree.same_scope(&module).is_some_and(|it| {
                        it.members_named(&decl.name).any(|it| it.decl().origin == decl.origin)
                    })
                };
                // An import under `try` or `#[cfg]` may be meant to fail.
                if !decl.conditional && !has_it(before) && has_it(merged) {
                    uses.push((
                        Use {
                            steps: vec![Step::Name(decl.name.clone())],
                            scope: module.clone(),
                            lines: decl.line..=decl.line,
                        },
                        span(decl.line..=decl.line).concat(),
                    ));
                }
            }
        }
    }
    let is_wanted = |name: &str, range| {
        (names.contains(name) || aliases.contains(name)) && span(range).iter().any(is_new)
    };
    if lines.iter().any(|line| {
        is_new(line) && words(line).any(|word| names.contains(word) || aliases.contains(word))
    }) {
        // The other side may have added a line within a use, as an argument or a field.
        let kept: Vec<_> = kept.lines().map(str::trim).collect();
        let mut places = HashMap::<_, Vec<_>>::new();
        kept.iter().enumerate().for_each(|(at, line)| places.entry(*line).or_default().push(at));
        let is_kept = |it: &Use| {
            let own = Vec::from_iter(span(it.lines.clone()).iter().map(|line| line.trim()));
            let mut starts = own.first().and_then(|line| places.get(line)).into_iter().flatten();
            starts.any(|&at| kept[at..].starts_with(&own))
        };
        let written = reader::read(&file, text, &is_wanted).into_iter().filter(is_kept);
        uses.extend(written.map(|it| {
            let first = span(it.lines.clone()).first().copied().unwrap_or_default().to_owned();
            (it, first)
        }));
    }
    uses.sort_by_key(|(it, _)| *it.lines.start());
    uses
}

/// One tree with the files at `paths` taken from another.
struct Overlay<'a> {
    under: &'a dyn Source,
    over: &'a dyn Source,
    paths: HashSet<&'a str>,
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
        let is_laid_over =
            |name: &String| self.paths.contains(super::paths::join(dir, name).as_str());
        let under = self.under.list(dir)?.into_iter().filter(|name| !is_laid_over(name));
        Ok(under.chain(self.over.list(dir)?.into_iter().filter(is_laid_over)).collect())
    }

    /// A directory that only `over` has is reached through the changed paths.
    fn dirs(&self, dir: &str) -> io::Result<Vec<String>> {
        self.under.dirs(dir)
    }
}
