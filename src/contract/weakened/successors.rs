//! Works out what became of each test: which test of the new tree carries it on, if any does.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;

use super::reader::{Test, Words};

/// A test, and the index of its file.
pub type Placed<'a> = (usize, &'a Test);

/// The words of frameworks and languages, which even a test of nothing has.
const BOILERPLATE: &str = "test it fn def func function void public async await self this t \
    testing fact testmethod let const var new return pass true false if err nil ok is equal that \
    require tobe toequal strictequal areequal istrue equalto fatal error errorf fatalf";

/// What it takes to carry on a test that lost both its name and its body.
struct Bar {
    /// The share of its words in a test that may take in any number of others, or in the new tests
    /// of one file together.
    merged: f64,
    /// That share plus the likeness of the names, for one new test to replace it alone.
    rewritten: f64,
}

/// A test of some size that stands where the lost one stood is most likely that test.
const IN_ITS_PLACE: Bar = Bar { merged: 0.6, rewritten: 0.3 };
const ELSEWHERE: Bar = Bar { merged: 0.85, rewritten: 0.6 };
/// The share of a test's words that its successor must have gained, unless their names are alike.
const TRACE: f64 = 0.1;
/// The likeness from which two names count as alike.
const ALIKE: f64 = 0.5;
/// What it adds to the likeness of two tests that they are in the same suite in different files.
const MOVED_SUITE: f64 = 0.2;

/// For each test of `before`, the index in `after` of its successor. Both are in order of file and
/// line.
pub fn find(before: &[Placed], after: &[Placed]) -> Vec<Option<usize>> {
    let same = same_tests(before, after);
    let mut successors = same.clone();
    let lost = (0..before.len()).filter(|&old| same[old].is_none() && before[old].1.off.is_none());
    let lost = Vec::from_iter(lost);
    if lost.is_empty() {
        return successors;
    }
    let mut origins = vec![None; after.len()];
    let mut uses = HashMap::<(usize, &str), f64>::new();
    for (&(file, test), new) in before.iter().zip(&same) {
        if let &Some(new) = new {
            origins[new] = Some(test);
            test.words.iter().for_each(|word| *uses.entry((file, word)).or_default() += 1.0);
        }
    }
    let gains = origins.iter().zip(after).map(|(origin, (_, test))| gain(*origin, test));
    let gains = Vec::from_iter(gains.enumerate().filter(|(_, gain)| !gain.is_empty()));
    let new_names = Vec::from_iter(after.iter().map(|(_, test)| name_words(&test.name)));
    let mut rewrites = Vec::new();
    for old in lost {
        let (file, test) = before[old];
        // The fewer of the file's other tests have a word, the more it tells of this one.
        let weight = |word: &str| (1.0 + uses.get(&(file, word)).unwrap_or(&0.0)).powf(-0.75);
        let telling = test.words.iter().filter(|word| !is_boilerplate(word));
        let weights = Vec::from_iter(telling.map(|word| (word, weight(word))));
        let total = weights.iter().map(|(_, weight)| weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let share = |words: &Words| {
            let found = weights.iter().filter(|(word, _)| words.contains(*word));
            found.map(|(_, weight)| weight).sum::<f64>() / total
        };
        let name = name_words(&test.name);
        let place = place_of(old, before, after, &same);
        let mut together = HashMap::<(usize, bool), Words>::new();
        for (new, gain) in &gains {
            let ((other_file, other), gained) = (after[*new], share(gain));
            let names = likeness_of(&name, &new_names[*new]);
            if gained == 0.0 || (gained < TRACE && names < ALIKE) {
                continue;
            }
            let is_in_place = place.contains(new);
            let bar = if is_in_place { IN_ITS_PLACE } else { ELSEWHERE };
            if other.off.is_none() && gained >= TRACE {
                let parts = together.entry((other_file, is_in_place)).or_default();
                parts.extend(test.words.intersection(gain).cloned());
                let is_sibling = is_in_place && origins[*new].is_some() && names >= ALIKE;
                if share(&other.reach).max(share(parts)) >= bar.merged
                    || (is_sibling && gained >= bar.rewritten)
                {
                    successors[old] = Some(*new);
                    break;
                }
            }
            let has_moved =
                file != other_file && !test.suites.is_empty() && test.suites == other.suites;
            let likeness = gained + names + if has_moved { MOVED_SUITE } else { 0.0 };
            let bar = if 2 * other.reach.len() >= test.words.len() { bar } else { ELSEWHERE };
            if likeness >= bar.rewritten {
                rewrites.push((likeness, old, *new));
            }
        }
    }
    rewrites.sort_by(|one, other| other.0.total_cmp(&one.0));
    for (_, old, new) in rewrites {
        if origins[new].is_none() && successors[old].is_none() {
            (origins[new], successors[old]) = (Some(before[old].1), Some(new));
        }
    }
    successors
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

/// The words that a test has anew, or more often. Only by these can it have taken another in.
fn gain(origin: Option<&Test>, test: &Test) -> Words {
    let Some(origin) = origin else {
        return test.reach.clone();
    };
    let mut counts = HashMap::<&str, isize>::new();
    for (body, step) in [(&origin.body, -1), (&test.body, 1)] {
        body.split(' ').for_each(|word| *counts.entry(word).or_default() += step);
    }
    let added = counts.into_iter().filter(|(_, count)| *count > 0);
    added.map(|(word, _)| word.to_lowercase()).chain(&test.reach - &origin.reach).collect()
}

fn is_boilerplate(word: &str) -> bool {
    word.starts_with("assert") || word == "expect" || BOILERPLATE.split(' ').any(|one| one == word)
}

/// The words of a name in any style: `addsTax`, `adds_tax` or `adds tax`.
fn name_words(name: &str) -> Words {
    let spaced = |letter: char| letter.is_uppercase().then_some(' ').into_iter().chain([letter]);
    let name = String::from_iter(name.chars().flat_map(spaced)).to_lowercase();
    let words = name.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !matches!(*word, "" | "test" | "should")).map(str::to_owned).collect()
}

/// The share of their words that two names have in common, from 0 to 1.
fn likeness_of(one: &Words, other: &Words) -> f64 {
    2.0 * one.intersection(other).count() as f64 / (one.len() + other.len()).max(1) as f64
}
