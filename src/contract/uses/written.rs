//! The uses that one side wrote.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use super::reader;
use super::steps::{Step, Use};
use crate::contract::lexical::words;
use crate::contract::model::Kind;
use crate::contract::source_tree::SourceTree;

/// The uses of `names` that a side wrote in the file at `path` and that the merge kept, each with
/// its lines.
pub fn new_uses(
    [before, after]: &[SourceTree; 2],
    merged: &SourceTree,
    path: &str,
    names: &HashSet<&str>,
) -> Vec<(Use, String)> {
    let text = after.text(path);
    let Some(file) = words(&text)
        .any(|word| names.contains(word))
        .then(|| after.file(path))
        .flatten()
        .filter(|it| it.module().build_constraint != "ignore")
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
    let span = |range: RangeInclusive<usize>| {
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
        // Where both sides changed the file, the other may have mended the use or what it starts from.
        let kept = kept.trim_start_matches('\u{feff}');
        let in_merge = (kept != text).then(|| {
            let is_named = |name: &str, _| names.contains(name) || aliases.contains(name);
            let all = merged.file(path).map(|file| reader::read(&file, kept, &is_named));
            HashSet::<_>::from_iter(all.into_iter().flatten().map(|it| it.steps))
        });
        let is_kept = |it: &Use| in_merge.as_ref().is_none_or(|all| all.contains(&it.steps));
        let written = reader::read(&file, text, &is_wanted).into_iter().filter(is_kept);
        uses.extend(written.map(|it| {
            let first = span(it.lines.clone()).first().copied().unwrap_or_default().to_owned();
            (it, first)
        }));
    }
    let is_excused = |line: usize| {
        line.checked_sub(2)
            .and_then(|it| lines.get(it))
            .is_some_and(|it| it.contains("@ts-expect-error"))
    };
    uses.retain(|(it, _)| !is_excused(*it.lines.start()));
    uses.sort_by_key(|(it, _)| *it.lines.start());
    uses
}
