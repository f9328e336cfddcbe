//! Works out what became of each test: which test of the new tree carries it on, if any does.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::ops::Range;

use super::reader::{Test, Words};
use super::vocabulary::{Rarity, is_boilerplate, is_telling, stems};

/// A test, and the index of its file.
pub type Placed<'a> = (usize, &'a Test);

/// The likeness from which a test carries on one that lost both its name and its body. It is low,
/// because a false finding stops a run.
const ALIKE: f64 = 0.7;
/// What it adds to the likeness that the test is new, and that it stands where the lost one stood.
const NEW: f64 = 0.3;
const IN_ITS_PLACE: f64 = 0.2;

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
            in_names.count(stems([&test.name]));
        }
    }
    // A test of nothing, such as `assert True`, stands in for no other.
    let heirs = (0..after.len()).filter(|&new| after[new].1.words.iter().any(|it| is_telling(it)));
    let heirs = heirs.map(|new| (new, gain(origins[new], after[new].1)));
    let heirs = heirs.filter(|(_, gain)| !gain.is_empty());
    let heirs = Vec::from_iter(heirs.map(|(new, gain)| (new, gain, stems([&after[new].1.name]))));
    let [old_code, new_code] = code()?;
    let (mut dropped, added) = (&old_code - &new_code, &new_code - &old_code);
    after.iter().flat_map(|(_, test)| &test.words).for_each(|word| _ = dropped.remove(word));

    let mut successors = same.clone();
    for old in lost {
        let (file, test) = before[old];
        let [in_bodies, in_names] = &*rarities.entry(file).or_default();
        let (body, name) = (in_bodies.weigh(body_stems(test)), in_names.weigh(stems([&test.name])));
        let place = place_of(old, before, after, &same);
        let lost_its_subject = test.words.iter().any(|word| dropped.contains(word));
        let alike = heirs.iter().filter_map(|&(new, ref gain, ref new_name)| {
            let ((new_file, heir), gained) = (after[new], body.share_in(gain));
            let (is_new, is_in_place) = (origins[new].is_none(), place.contains(&new));
            let likeness = gained
                + name.share_in(new_name)
                + NEW * f64::from(is_new)
                + IN_ITS_PLACE * f64::from(is_in_place);
            // The tests of replaced code need have no word in common with those of its replacement.
            let follows_the_code = lost_its_subject
                && is_new
                && (is_in_place || new_file == file)
                && heir.words.iter().any(|word| added.contains(word));
            let is_alike = follows_the_code || (gained > 0.0 && likeness >= ALIKE);
            is_alike.then_some(((heir.off.is_none(), likeness), new))
        });
        let best = alike.reduce(|best, other| if other.0 > best.0 { other } else { best });
        successors[old] = best.map(|(_, new)| new);
    }
    Ok(successors)
}

/// The tests of `after` from the kept one above a lost test to the kept one below it. All of them,
/// if no test is left in its file.
fn place_of(
    old: usize,
    before: &[Placed],
    after: &[Placed],
    same: &[Option<usize>],
) -> Range<usize> {
    let file = before[old].0;
    let start = after.partition_point(|(other, _)| *other < file);
    let in_file = start..after.partition_point(|(other, _)| *other <= file);
    if in_file.is_empty() {
        return 0..after.len();
    }
    let is_neighbour = |other: &usize| before[*other].0 == file;
    let stayed = |other: usize| same[other].filter(|new| in_file.contains(new));
    let above = (0..old).rev().take_while(is_neighbour).find_map(stayed).unwrap_or(start);
    let below = (old..before.len()).take_while(is_neighbour).find_map(stayed);
    let below = below.unwrap_or(in_file.end - 1);
    above.min(below)..above.max(below) + 1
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

/// The stems that a test has anew, or more often. Only by these can it have taken another in.
fn gain(origin: Option<&Test>, test: &Test) -> Words {
    let Some(origin) = origin else {
        return stems(&test.reach);
    };
    let mut counts = HashMap::<&String, isize>::new();
    for (words, step) in [(&origin.words, -1), (&test.words, 1)] {
        words.iter().for_each(|word| *counts.entry(word).or_default() += step);
    }
    let added = counts.into_iter().filter(|(_, count)| *count > 0).map(|(word, _)| word);
    stems(added.chain(test.reach.difference(&origin.reach)))
}

fn body_stems(test: &Test) -> Words {
    stems(test.words.iter().filter(|word| !is_boilerplate(word)))
}
