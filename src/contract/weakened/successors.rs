//! Works out what became of each test: which test of the new tree carries it on, if any does.

use std::collections::{BTreeMap, HashMap, VecDeque};

use super::reader::{Test, Words};

/// A test, and the index of its file.
pub type Placed<'a> = (usize, &'a Test);

/// The words of frameworks and languages, which even a test of nothing has.
const BOILERPLATE: &str = "test it fn def func function void public async await self this t \
    testing fact testmethod let const var new return pass true false if err nil ok is equal that \
    require tobe toequal strictequal areequal istrue equalto fatal error errorf fatalf";

/// How much of a test must be in a new one, which may take in any number of tests.
const MERGED: f64 = 0.6;
/// How much of a test must be in the new tests of one file together.
const SPLIT: f64 = 0.75;
/// What the likeness of names and that of bodies must add up to, for one test to replace one other.
/// A smaller test needs twice this.
const REWRITTEN: f64 = 0.33;
/// How much of a test its successor must have gained, however alike the two are otherwise.
const TRACE: f64 = 0.1;

/// For each test of `before`, the index in `after` of its successor.
pub fn find(before: &[Placed], after: &[Placed]) -> Vec<Option<usize>> {
    let mut successors = same_tests(before, after);
    let mut origins = vec![None; after.len()];
    for (old, new) in successors.iter().enumerate() {
        new.iter().for_each(|&new| origins[new] = Some(before[old].1));
    }
    let lost = (0..before.len()).filter(|&old| successors[old].is_none());
    let lost = Vec::from_iter(lost.filter(|&old| before[old].1.off.is_none()));
    if lost.is_empty() {
        return successors;
    }
    // A test that was there before can only have taken another in by gaining words.
    let gain = |new: usize| match origins[new] {
        Some(origin) => &after[new].1.reach - &origin.reach,
        None => after[new].1.reach.clone(),
    };
    let gains = (0..after.len()).map(|new| (new, gain(new)));
    let gains = Vec::from_iter(gains.filter(|(_, gain)| !gain.is_empty()));
    let grown = origins.iter().enumerate().filter_map(|(new, origin)| {
        let origin = origin.filter(|origin| origin.body != after[new].1.body)?;
        Some((new, words_added(&origin.body, &after[new].1.body)))
    });
    let grown = Vec::from_iter(grown);
    let mut by_file = BTreeMap::<usize, (usize, Words)>::new();
    for (new, gain) in gains.iter().filter(|(new, _)| after[*new].1.off.is_none()) {
        by_file.entry(after[*new].0).or_insert((*new, Words::new())).1.extend(gain.iter().cloned());
    }
    let mut uses = HashMap::<(usize, &str), f64>::new();
    for (file, test) in before {
        test.words.iter().for_each(|word| *uses.entry((*file, word)).or_default() += 1.0);
    }
    let mut rewrites = Vec::new();
    for old in lost {
        let (file, test) = before[old];
        // The fewer tests of its file have a word, the more it tells of this one.
        let telling = test.words.iter().filter(|word| !is_boilerplate(word));
        let weights = Vec::from_iter(telling.map(|word| (word, uses[&(file, &**word)].powf(-0.5))));
        let total = weights.iter().map(|(_, weight)| weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let share = |words: &Words| {
            let found = weights.iter().filter(|(word, _)| words.contains(*word));
            found.map(|(_, weight)| weight).sum::<f64>() / total
        };
        let mut merged = Vec::new();
        for (new, gain) in &gains {
            let (other, gained) = (after[*new].1, share(gain));
            if gained >= TRACE && share(&other.reach) >= MERGED {
                merged.push(*new);
            }
            let likeness = gained + name_likeness(&test.name, &other.name);
            let is_as_large = other.reach.len() >= test.words.len();
            let enough = if is_as_large { REWRITTEN } else { 2.0 * REWRITTEN };
            if origins[*new].is_none() && gained >= TRACE && likeness >= enough {
                rewrites.push((likeness, old, *new));
            }
        }
        merged
            .extend(grown.iter().filter(|(_, words)| share(words) >= MERGED).map(|(new, _)| *new));
        let split = || by_file.values().find(|(_, gain)| share(gain) >= SPLIT).map(|(new, _)| *new);
        successors[old] = merged.into_iter().find(|&new| after[new].1.off.is_none()).or_else(split);
    }
    rewrites.sort_by(|one, other| other.0.total_cmp(&one.0));
    for (_, old, new) in rewrites {
        if origins[new].is_none() && successors[old].is_none() {
            (origins[new], successors[old]) = (Some(before[old].1), Some(new));
        }
    }
    successors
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

/// The words that `after` has more often than `before`.
fn words_added(before: &str, after: &str) -> Words {
    let mut counts = HashMap::<&str, isize>::new();
    for (text, step) in [(before, -1), (after, 1)] {
        text.split(' ').for_each(|word| *counts.entry(word).or_default() += step);
    }
    counts
        .into_iter()
        .filter(|(_, count)| *count > 0)
        .map(|(word, _)| word.to_lowercase())
        .collect()
}

fn is_boilerplate(word: &str) -> bool {
    word.starts_with("assert") || word == "expect" || BOILERPLATE.split(' ').any(|one| one == word)
}

/// The share of their words that two names have in common, from 0 to 1.
fn name_likeness(one: &str, other: &str) -> f64 {
    let split = |name: &str| {
        let apart = name
            .chars()
            .flat_map(|letter| letter.is_uppercase().then_some(' ').into_iter().chain([letter]));
        let apart = String::from_iter(apart).to_lowercase();
        let words = apart.split(|letter: char| !letter.is_alphanumeric());
        Words::from_iter(
            words.filter(|word| !matches!(*word, "" | "test" | "should")).map(str::to_owned),
        )
    };
    let (one, other) = (split(one), split(other));
    2.0 * one.intersection(&other).count() as f64 / (one.len() + other.len()).max(1) as f64
}
