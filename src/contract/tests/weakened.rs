//! The search for weakened tests, in what holds with any set of Cargo features.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;

use super::MemoryTree;
use crate::contract::weakened::frameworks;
use crate::contract::{WeakenedTest, lang, weakened_tests};

pub type Files = BTreeMap<String, String>;

pub fn findings(before: &Files, after: &Files) -> Vec<String> {
    let paths = BTreeSet::from_iter(before.keys().chain(after.keys()).cloned());
    let changed =
        Vec::from_iter(paths.into_iter().filter(|path| before.get(path) != after.get(path)));
    assert!(!changed.is_empty());
    let [before, after] = [before, after].map(|files| MemoryTree::from_iter(files.clone()));
    let describe = |WeakenedTest { path, line, name, how }| {
        let line = line.map_or(String::new(), |line| format!(":{line}"));
        format!("{how:?} {path}{line} {}", name.unwrap_or_default()).trim_end().to_owned()
    };
    weakened_tests(&before, &after, &changed).unwrap().into_iter().map(describe).collect()
}

#[test]
fn every_language_has_frameworks_whose_node_kinds_its_grammar_knows() {
    for language in lang::ALL {
        let (_, framework) =
            frameworks::for_path(&format!("a.{}", language.extensions()[0])).unwrap();
        if let Some(grammar) = language.grammar() {
            for kind in framework.blocks {
                assert_ne!(grammar.id_for_node_kind(kind, true), 0, "{kind}");
            }
        }
    }
}

#[test]
fn without_its_grammar_a_language_has_the_rule_for_whole_files() {
    let file = |text: &str| Files::from([("test_a.py".to_owned(), text.to_owned())]);
    let before = file("def test_a(): assert a()\n");
    assert_eq!(findings(&before, &Files::new()), ["Removed test_a.py"]);
    assert_eq!(findings(&before, &file("")).len(), usize::from(cfg!(feature = "python")));
}

#[test]
fn a_file_whose_path_rules_out_tests_is_not_read() {
    let paths = ["README.md", "src/a.ts", "a.py", "a.go", "src/main/java/A.java", "run.sh"];
    let [before, after] =
        ["1", "2"].map(|text| MemoryTree::from_iter(paths.map(|path| (path, text))));
    assert_eq!(weakened_tests(&before, &after, &paths.map(str::to_owned)).unwrap(), []);
    assert_eq!([before, after].map(|tree| tree.reads.load(Ordering::Relaxed)), [0, 0]);
}
