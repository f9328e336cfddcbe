//! Runs each folder in `fixtures/contracts/<language>/`. The README there gives the format.

use std::fs;
use std::path::Path;

use serde::Deserialize;
use walkdir::WalkDir;

use super::MemoryTree;
use crate::contract::{Checker, Contract, Violation, lang, signatures};

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/contracts");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    /// The key of the checks that have none.
    key: Option<String>,
    /// What `frozen` finds from `base/` to `tree/`.
    frozen: Option<Vec<String>>,
    /// What `signatures` prints for `key`.
    signatures: Option<String>,
    #[serde(default)]
    check: Vec<ContractCheck>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ContractCheck {
    key: Option<String>,
    contract: String,
    #[serde(default)]
    text: bool,
    /// The violations, or the one reason that the contract is refused.
    #[serde(default)]
    finds: Vec<String>,
}

pub fn load(dir: &Path) -> MemoryTree {
    let entries = WalkDir::new(dir)
        .into_iter()
        .map(Result::unwrap)
        .filter(|entry| entry.file_type().is_file());
    entries
        .map(|entry| {
            (
                entry.path().strip_prefix(dir).unwrap().to_str().unwrap().replace('\\', "/"),
                fs::read(entry.path()).unwrap(),
            )
        })
        .collect()
}

fn describe(violations: Vec<Violation>) -> Vec<String> {
    let line = |violation: Violation| match violation.line {
        Some(line) => format!("{}:{line}: {}", violation.path, violation.message),
        None => format!("{}: {}", violation.path, violation.message),
    };
    violations.into_iter().map(line).collect()
}

fn findings(tree: &MemoryTree, key: &str, contract: &str, text: bool) -> Vec<String> {
    match if text { Contract::text(key, contract) } else { Contract::parse(key, contract) } {
        Ok(contract) => describe(tree.check(&contract)),
        Err(error) => vec![format!("refused at line {}: {error}", error.line)],
    }
}

/// Describes each way in which the case does not come out as it says.
fn run_case(dir: &Path) -> Vec<String> {
    let case: Case = toml::from_str(&fs::read_to_string(dir.join("case.toml")).unwrap()).unwrap();
    assert!(case.frozen.is_some() || !case.check.is_empty(), "{} checks nothing", dir.display());
    let tree = load(&dir.join("tree"));
    let mut failures = Vec::new();
    let mut expect = |what: &str, expected: &[String], actual: &[String]| {
        if expected != actual {
            failures.push(format!(
                "{}\n{what}\nexpected {expected:#?}\nactual {actual:#?}\n",
                dir.display()
            ));
        }
    };
    for check in &case.check {
        let key = check.key.as_ref().or(case.key.as_ref()).expect("a check needs a key");
        expect(&check.contract, &check.finds, &findings(&tree, key, &check.contract, check.text));
    }
    if let Some(expected) = &case.frozen {
        expect(
            "frozen",
            expected,
            &describe(load(&dir.join("base")).frozen(&tree, &Checker::default())),
        );
    }
    if let Some(key) = case.key.as_ref().filter(|key| lang::for_path(key).is_some()) {
        let printed = signatures(key, &tree.contents[key]).unwrap();
        expect(&printed, &[], &findings(&tree, key, &printed, false));
        if let Some(expected) = case.signatures {
            expect("signatures", &[expected], &[printed]);
        }
    }
    failures
}

#[test]
fn every_case_comes_out_as_it_says() {
    let entries = WalkDir::new(ROOT).min_depth(2).max_depth(2).sort_by_file_name();
    let cases = entries.into_iter().map(|entry| entry.unwrap().into_path());
    let cases: Vec<_> = cases.filter(|path| path.is_dir()).collect();
    let failures: Vec<_> = cases.iter().flat_map(|case| run_case(case)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_language_has_cases() {
    let files = load(Path::new(ROOT));
    for language in lang::ALL {
        let is_covered = files.contents.keys().any(|path| {
            lang::for_path(path).is_some_and(|other| other.extensions() == language.extensions())
        });
        assert!(is_covered, "no fixture is in {:?}", language.extensions());
    }
}
