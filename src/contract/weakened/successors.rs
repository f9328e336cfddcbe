//! Works out what became of each test: which test of the new tree carries it on, if any does.

use std::collections::{HashMap, VecDeque};
use std::io;

use super::reader::{Test, Words};
use super::vocabulary::{Rarity, is_boilerplate, is_telling, stems};

/// A test, and the index of its file.
pub type Placed<'a> = (usize, &'a Test);

/// The likeness, out of 4, from which a test carries on one that lost both its name and its
/// body. It is low, because a false finding stops a run.
const ALIKE: f64 = 0.7;

/// A test that is new or has gained words, so that it may have taken in a lost one.
struct Heir {
    index: usize,
    is_new: bool,
    names: [Words; 2],
    body: Words,
    /// The stems that it gained, also through helpers and tables.
    gain: Words,
}

/// For each test of `before`, the index in `after` of its successor. Both are in order of file and
/// line. `code` gives the words of the changed code under test, before and after.
pub fn find(
    before: &[Placed],
    after: &[Placed],
    code: impl FnOnce() -> io::Result<[Words; 2]>,
) -> io::Result<Vec<Option<usize>>> {
    let same = same_tests(before, after);
    let lost = (0..before.len()).filter(|&old| same[old].is_none() && before[old].1.off.is_none());
    let lost = Vec::from_iter(lost);
    if lost.is_empty() {
        return Ok(same);
    }
    let mut origins = vec![None; after.len()];
    let mut rarities = HashMap::<usize, [Rarity; 2]>::new();
    for (&(file, test), new) in before.iter().zip(&same) {
        if let &Some(new) = new {
            origins[new] = Some(test);
            let [in_bodies, in_names] = rarities.entry(file).or_default();
            in_bodies.count(body_stems(test));
            in_names.count(stems(test.suites.iter().chain([&test.name])));
        }
    }
    let heirs = after.iter().zip(origins).enumerate();
    let heirs = Vec::from_iter(heirs.filter_map(|(at, (new, origin))| heir(at, new.1, origin)));
    let [old_code, new_code] = code()?;
    let (mut dropped, added) = (&old_code - &new_code, &new_code - &old_code);
    after.iter().flat_map(|(_, test)| &test.words).for_each(|word| _ = dropped.remove(word));

    let mut successors = same.clone();
    for old in lost {
        let (file, test) = before[old];
        let [in_bodies, in_names] = &*rarities.entry(file).or_default();
        let (body, reach, names) = (body_stems(test), stems(&test.reach), names(test));
        let lost_its_subject = test.words.iter().any(|word| dropped.contains(word));
        let is_file_gone = after.iter().all(|(other, _)| *other != file);
        let alike = heirs.iter().filter_map(|heir| {
            let (new_file, new) = after[heir.index];
            let taken_in = in_bodies.share(&body, &heir.gain);
            // A rewrite is often named after what the old test did.
            let likeness_of =
                |(one, other)| in_names.share(one, other) + in_names.share(other, &(one | &body));
            // Suites tell something only between files.
            let names = names.iter().zip(&heir.names).take(if new_file == file { 1 } else { 2 });
            let likeness = taken_in
                + in_bodies.share(&heir.body, &(&heir.gain & &reach))
                + names.map(likeness_of).fold(0.0, f64::max);
            // Old neighbours have like names anyway, and are often edited together.
            let bar = if heir.is_new || new_file != file { ALIKE } else { 2.0 * ALIKE };
            // Tests of replaced code need share no word with those of its replacement.
            let follows_the_code = lost_its_subject
                && heir.is_new
                && (new_file == file || is_file_gone)
                && new.words.iter().any(|word| added.contains(word));
            let has_most = in_bodies.share(&body, &(&heir.gain | &heir.body)) >= ALIKE;
            let is_alike = follows_the_code || (taken_in > 0.0 && (has_most || likeness >= bar));
            is_alike.then_some(((new.off.is_none(), likeness), heir.index))
        });
        let best = alike.reduce(|best, other| if other.0 > best.0 { other } else { best });
        successors[old] = best.map(|(_, new)| new);
    }
    Ok(successors)
}

/// Pairs tests that kept their name or their body, those that kept most first.
fn same_tests<'a>(before: &[Placed<'a>], after: &[Placed<'a>]) -> Vec<Option<usize>> {
    let (mut successors, mut taken) = (vec![None; before.len()], vec![false; after.len()]);
    // The letters stand for file, suites, name and body.
    for kept in ["fsnb", "fsn", "fnb", "nb", "fb", "b", "fn", "sn", "n"] {
        let key = |&(file, test): &Placed<'a>| {
            (
                kept.contains('f').then_some(file),
                kept.contains('s').then_some(&test.suites),
                kept.contains('n').then_some(&test.name),
                kept.contains('b').then_some(&test.body),
            )
        };
        let mut free = HashMap::<_, VecDeque<usize>>::new();
        for new in (0..after.len()).filter(|&new| !taken[new]) {
            free.entry(key(&after[new])).or_default().push_back(new);
        }
        for (old, successor) in before.iter().zip(&mut successors).filter(|(_, new)| new.is_none())
        {
            *successor = free.get_mut(&key(old)).and_then(VecDeque::pop_front);
            successor.iter().for_each(|&new| taken[new] = true);
        }
    }
    successors
}

/// `None` if the test gained nothing on its `origin`, or tests nothing, as `assert True` does.
fn heir(index: usize, test: &Test, origin: Option<&Test>) -> Option<Heir> {
    let mut counts = HashMap::<&String, isize>::new();
    for (test, step) in [(origin, -1), (Some(test), 1)] {
        let words = test.into_iter().flat_map(|test| &test.words);
        words.for_each(|word| *counts.entry(word).or_default() += step);
    }
    let added = counts.into_iter().filter(|(_, count)| *count > 0).map(|(word, _)| word);
    let reached =
        test.reach.iter().filter(|word| origin.is_none_or(|it| !it.reach.contains(*word)));
    let gain = stems(added.chain(reached));
    let is_heir = !gain.is_empty() && test.words.iter().any(|word| is_telling(word));
    let is_new = origin.is_none();
    is_heir.then(|| Heir { index, is_new, names: names(test), body: body_stems(test), gain })
}

fn body_stems(test: &Test) -> Words {
    stems(test.words.iter().filter(|word| !is_boilerplate(word)))
}

/// The test's name alone, and with those of its suites.
fn names(test: &Test) -> [Words; 2] {
    [stems([&test.name]), stems(test.suites.iter().chain([&test.name]))]
}
