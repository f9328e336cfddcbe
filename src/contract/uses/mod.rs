//! Contracts that nobody wrote: one side's new code uses a declaration that another side changed.
//!
//! A use is outdated only if it resolves, and is accepted, without the other side's change, and
//! provably does not with it.

mod calls;
mod evaluate;
mod locals;
mod losses;
mod overlay;
mod reader;
mod steps;
mod syntax;
mod unseen;
mod verdict;
mod written;

use std::collections::HashSet;
use std::io;

use rayon::prelude::*;
pub use syntax::UseSyntax;

use super::lang::{self, ParseDepth};

use super::source_tree::{ParseCache, SourceTree};
use super::{Source, Violation};
use losses::Losses;
use overlay::Overlay;
use verdict::Trial;
use written::new_uses;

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
        lang::for_path(path).filter(|it| it.grammar().is_some()).map(|it| it.rules().feature)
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

fn is_javascript(path: &str) -> bool {
    path.rsplit('.').next().is_some_and(|it| it.contains("js"))
}
