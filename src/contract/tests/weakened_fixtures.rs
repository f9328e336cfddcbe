//! Runs each file in `fixtures/tests/`. The README there gives the format.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde::Deserialize;

use super::MemoryTree;
use super::weakened::{Files, findings};
use crate::contract::{holds_tests, lang};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/tests");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Project {
    holds_tests: Vec<String>,
    files: Files,
    case: BTreeMap<String, Case>,
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields)]
struct Case {
    replace: Vec<(String, String)>,
    rename: Files,
    delete: Vec<String>,
    write: Files,
    finds: Vec<String>,
}

impl Case {
    fn apply(&self, mut files: Files) -> Files {
        for (old, new) in &self.replace {
            let count: usize = files.values().map(|text| text.matches(old).count()).sum();
            assert_eq!(count, 1, "{old:?} must be in one place");
            files.values_mut().for_each(|text| *text = text.replace(old, new));
        }
        for (old, new) in &self.rename {
            let text = files.remove(old).unwrap();
            files.insert(new.clone(), text);
        }
        for path in &self.delete {
            files.remove(path).unwrap();
        }
        files.extend(self.write.clone());
        files
    }
}

#[test]
fn every_case_comes_out_as_it_says() {
    let (mut failures, mut covered) = (Vec::new(), BTreeSet::new());
    for path in fs::read_dir(ROOT).unwrap().map(|entry| entry.unwrap().path()) {
        if path.ends_with("README.md") {
            continue;
        }
        let project: Project = toml::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
        let tree = MemoryTree::from_iter(project.files.clone());
        let holding = project.files.keys().filter(|path| holds_tests(&tree, path).unwrap());
        assert_eq!(Vec::from_iter(holding.cloned()), project.holds_tests);
        let languages = project.holds_tests.iter().filter_map(|path| lang::for_path(path));
        covered.extend(languages.map(|language| language.rules().feature));
        for (name, case) in &project.case {
            let found = findings(&project.files, &case.apply(project.files.clone()));
            if found != case.finds {
                let (path, expected) = (path.display(), &case.finds);
                failures.push(format!("{path}: {name}\nexpected {expected:?}\n  actual {found:?}"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert_eq!(
        covered,
        BTreeSet::from_iter(lang::ALL.iter().map(|language| language.rules().feature))
    );
}
