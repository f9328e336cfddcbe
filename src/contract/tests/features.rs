//! A language is checked if its Cargo feature is on. If not, every check of it fails and names the
//! feature. Each test covers both cases, so run them with `--no-default-features` too.

use super::MemoryTree;
use crate::contract::{Checker, Contract, Violation, is_source, lang, signatures};

struct Sample {
    feature: &'static str,
    is_on: bool,
    path: &'static str,
    /// Also serves as its own contract, so a fall back to a text match would pass.
    code: &'static str,
}

macro_rules! sample {
    ($feature:literal, $path:literal, $code:literal) => {
        Sample { feature: $feature, is_on: cfg!(feature = $feature), path: $path, code: $code }
    };
}

const SAMPLES: [Sample; 7] = [
    sample!("rust", "src/lib.rs", "pub fn add() {}"),
    sample!("typescript", "src/a.ts", "export function add() {}"),
    sample!("typescript", "src/a.js", "export function add() {}"),
    sample!("python", "src/a.py", "def add(): print()"),
    sample!("go", "src/a.go", "func Add() {}"),
    sample!("java", "src/A.java", "public final class A {}"),
    sample!("csharp", "src/A.cs", "public sealed class A {}"),
];

impl Sample {
    fn tree(&self) -> MemoryTree {
        MemoryTree::from_iter([(self.path, self.code)])
    }

    fn is_named_in(&self, message: &str) -> bool {
        message.contains("Cargo feature") && message.contains(&format!("`{}`", self.feature))
    }

    #[track_caller]
    fn assert_passes_only_if_on(&self, problems: &[String]) {
        match problems {
            [] => assert!(self.is_on, "{} passed unchecked", self.path),
            [only] => assert!(!self.is_on && self.is_named_in(only), "{}: {only}", self.path),
            _ => panic!("{}: {problems:?}", self.path),
        }
    }
}

fn messages(violations: Vec<Violation>) -> Vec<String> {
    violations.into_iter().map(|violation| violation.message).collect()
}

#[test]
fn every_language_has_a_sample() {
    let sampled = SAMPLES.map(|sample| lang::for_path(sample.path).unwrap().extensions());
    assert_eq!(Vec::from_iter(lang::ALL.iter().map(|language| language.extensions())), sampled);
}

#[test]
fn a_contract_holds_or_names_the_missing_feature() {
    for sample in SAMPLES {
        for key in [sample.path, "src/"] {
            sample.assert_passes_only_if_on(&match Contract::parse(key, sample.code) {
                Ok(contract) => messages(sample.tree().check(&contract)),
                Err(error) => vec![error.message],
            });
        }
    }
}

#[test]
fn a_frozen_file_is_checked_or_names_the_missing_feature() {
    for sample in SAMPLES {
        let reformatted = MemoryTree::from_iter([(sample.path, format!("{}\n", sample.code))]);
        let found = sample.tree().frozen(&reformatted, &Checker::default());
        sample.assert_passes_only_if_on(&messages(found));

        let found = messages(sample.tree().frozen(&MemoryTree::default(), &Checker::default()));
        assert_eq!(found.len(), 1, "{}", sample.path);
        assert_eq!(sample.is_named_in(&found[0]), !sample.is_on, "{found:?}");
    }
}

#[test]
fn signatures_are_printed_or_name_the_missing_feature() {
    for sample in SAMPLES {
        assert!(is_source(sample.path));
        let error = signatures(sample.path, sample.code.as_bytes()).err();
        sample.assert_passes_only_if_on(error.map(|error| error.message).as_slice());
    }
}

#[test]
#[cfg(feature = "rust")]
fn a_directory_with_two_languages_passes_only_on_what_was_parsed() {
    let contract = Contract::parse("src/", "pub fn add()").unwrap();
    for other in SAMPLES.iter().filter(|sample| sample.feature != "rust") {
        let check = |rust| {
            let tree = MemoryTree::from_iter([("src/lib.rs", rust), (other.path, other.code)]);
            messages(tree.check(&contract))
        };
        assert_eq!(check("pub fn add() {}"), [""; 0]);
        let found = check("pub fn remove() {}");
        assert_eq!(found.last().unwrap(), "`add` is missing");
        assert_eq!(other.is_named_in(&found[0]), !other.is_on, "{found:?}");
    }
}
