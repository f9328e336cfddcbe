//! The cases in `fixtures/merging`, and what must hold of any merge.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use bstr::ByteSlice;

use super::language::{Language, grammar_of};
use super::names::words;
use super::{Failure, File, Sources};
use crate::merge::lines;

const EXTENSIONS: [&str; 8] = ["cs", "go", "java", "json", "py", "rs", "toml", "ts"];

/// The merged text, or the first refusal as a fixture words it.
fn merge(rule: &str, path: &str, texts: [&[u8]; 3]) -> Result<Vec<u8>, String> {
    let mut file = File { path, texts, sources: &mut Sources::default() };
    let merged = match (rule, lines::merge(texts)) {
        ("append", by_git) => file.append(by_git.as_deref(), &|_| Ok(Vec::new())),
        (_, Some(text)) => file.check(&text).map(|()| text),
        (_, None) => return Err("git finds a conflict".into()),
    };
    merged.map_err(|failure| match failure {
        Failure::Refused(found) => {
            let place = found[0].declaration.as_ref().map(|name| format!(" in {name}"));
            format!("{}{}", found[0].kind, place.unwrap_or_default())
        }
        Failure::Unread(reason) => reason,
        Failure::Error(error) => panic!("{error}"),
    })
}

/// The base, ours, theirs and the result of a text with `«base¦ours¦theirs¦result»` in it.
fn versions(text: &str) -> [String; 4] {
    [0, 1, 2, 3].map(|version| {
        let parts = text.split(['«', '»']).enumerate().map(|(at, part)| {
            let choices = Vec::from_iter(part.split('¦'));
            let changed = || choices[if choices[1] == choices[0] { 2 } else { 1 }];
            if at % 2 == 0 { part } else { choices.get(version).copied().unwrap_or_else(changed) }
        });
        parts.collect()
    })
}

fn sorted_words(text: &[u8]) -> Vec<&[u8]> {
    let mut words = Vec::from_iter(words(text));
    words.sort();
    words
}

#[test]
fn fixtures() {
    let forms: [fn(&str) -> String; 5] = [
        str::to_owned,
        |text| text.replace('\n', "\r\n"),
        |text| text.replace("    ", "\t"),
        |text| text.trim_end().into(),
        |text| if text.is_empty() { String::new() } else { format!("\u{feff}{text}") },
    ];
    let (mut failures, mut count) = (Vec::new(), 0);
    for entry in
        walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/merging"))
    {
        let file = entry.unwrap().into_path();
        let Some(path) = file.to_str().unwrap().strip_suffix(".case") else { continue };
        let content = fs::read_to_string(&file).unwrap();
        let (header, text) = content.split_once('\n').unwrap();
        let (rule, outcome) = header.split_once(": ").unwrap();
        count += 1;
        for (number, form) in forms.iter().enumerate() {
            let versions = versions(text).map(|it| form(&it));
            let [base, ours, theirs, merged] = versions.each_ref().map(String::as_bytes);
            let expected = match grammar_of(path).unwrap() {
                (name, None) => {
                    Err(format!("slicetree was built without the Cargo feature `{name}`"))
                }
                _ if outcome == "merged" => Ok(merged.to_vec()),
                _ => Err(outcome.to_owned()),
            };
            let [found, swapped] =
                [[base, ours, theirs], [base, theirs, ours]].map(|it| merge(rule, path, it));
            // In another form, git itself may see two changes of one line.
            if number > 0 && rule == "shared" && lines::merge([base, ours, theirs]).is_none() {
                continue;
            }
            if found != expected
                || swapped.as_deref().map(sorted_words) != expected.as_deref().map(sorted_words)
            {
                let [found, swapped] = [found, swapped]
                    .map(|it| it.map_or_else(|it| it, |it| it.to_str_lossy().into()));
                failures.push(format!(
                    "{path} in form {number} gives\n{found}\nand the other way round\n{swapped}"
                ));
                break;
            }
        }
    }
    assert!(count > 100 && failures.is_empty(), "{}", failures.join("\n\n"));
}

#[test]
fn the_rules_name_what_the_grammars_have() {
    for extension in EXTENSIONS.map(|it| if it == "ts" { "tsx" } else { it }) {
        let Some(Language { grammar, rules, .. }) = Language::of(&format!("a.{extension}")) else {
            continue;
        };
        let kinds = rules.lists.values().chain(rules.roles.values()).chain(rules.opens.values());
        for kind in kinds.chain(rules.names.keys()).flat_map(|it| it.split_whitespace()) {
            assert_ne!(grammar.id_for_node_kind(kind, true), 0, "{extension}: {kind}");
        }
        let paths = rules
            .names
            .values()
            .flat_map(|it| [&it.name, &it.with, &it.shown])
            .chain(rules.opens.keys());
        for step in paths.flat_map(|it| it.split([' ', '/'])).filter(|it| !["", "*"].contains(it)) {
            let is_kind =
                [true, false].iter().any(|named| grammar.id_for_node_kind(step, *named) != 0);
            assert!(is_kind || grammar.field_id_for_name(step).is_some(), "{extension}: {step}");
        }
    }
}

/// A file of each language. `«…¦…»` is a list: one element, with `#` for its name and `$` for its
/// value, and what stands between two.
const OUTLINES: [&str; 8] = [
    "«using #;¦\n»\nenum E { «#¦, » }\nclass C {\n    «int # = $;¦\n    »\n    void F(«int # = $¦, ») {\n        G(«#: $¦, »);\n        «#($);¦\n        »\n    }\n}\n",
    "package p\n\nimport (\n\t«\"#\"¦\n\t»\n)\n\nfunc f(«# $¦, ») {\n\tg(T{«#: $¦, »})\n\t«#($)¦\n\t»\n}\n\n«// Does it.\nfunc #() { $() }¦\n\n»\n",
    "«import p.#;¦\n»\nenum E { «#¦, » }\nclass C {\n    void f(«$ #¦, ») {\n        «#($);¦\n        »\n    }\n    «@Test\n    void #() { $(); }¦\n\n    »\n}\n",
    "{\n  \"a\": {«\"#\": \"$\"¦, »},\n  «\"#\": [\"$\"]¦,\n  »\n}\n",
    "from m import «#¦, »\n\nclass C:\n    def f(self, «#=$¦, »):\n        g(\n            «#=$¦,\n            »,\n        )\n        «#($)  # why¦\n        »\n\n    «@property\n    def #(self):\n        return $¦\n\n    »\n",
    "use m::{«#¦, »};\nstruct S {\n    «/// It.\n    #: $¦,\n    »,\n}\nfn f(«#: $¦, ») {\n    «#($);¦\n    »\n}\n«fn #() { $() }¦\n\n»\n",
    "«# = \"$\"¦\n»\n\n[a]\nb = { «# = \"$\"¦, » }\n\n«[#]\nc = \"$\"¦\n\n»\n",
    "import { «#¦, » } from 'm'\ntype T = { «#: $¦; » }\nfunction f(«#?: $¦, ») {\n  g({ «#: $¦, » })\n  «#($)¦\n  »\n}\n«export const # = () => $¦\n»\n",
];

/// Each side adds elements anywhere, and gives some of its own third of the old ones new values.
/// If it `deletes`, some of that third go, and a few go on both sides.
fn random_versions(outline: &str, deletes: bool, random: &mut fastrand::Rng) -> [String; 4] {
    let mut versions: [String; 4] = Default::default();
    for (at, part) in outline.split(['«', '»']).enumerate() {
        let (form, between) = part.split_once('¦').unwrap_or((part, ""));
        let mut lists: [Vec<String>; 4] = Default::default();
        let count = if at % 2 == 0 { 0 } else { random.usize(1..4) };
        let stays = random.usize(..count.max(1));
        for place in 0..=count {
            let element = |name: &str, value: &str| {
                let (code, comment) =
                    form.split_once("  # ").map_or((form, ""), |(code, _)| (code, "  # why"));
                code.replace('#', &format!("{name}_{at}_{place}"))
                    .replace('$', &format!("{value}_{at}_{place}"))
                    + comment
            };
            for side in (1..3).filter(|_| count > 0) {
                for new in 0..random.usize(0..3) {
                    let added = element(&format!("new{side}{new}"), &format!("value{side}{new}"));
                    [side, 3].iter().for_each(|it| lists[*it].push(added.clone()));
                }
            }
            let editor = random.usize(0..3);
            let is_deleted = deletes && place != stays && editor > 0 && random.bool();
            let by_both = random.usize(..10) == 0;
            for (version, list) in
                lists.iter_mut().enumerate().filter(|_| place < count || count == 0)
            {
                let is_edited = editor > 0 && [editor, 3].contains(&version);
                if !(is_deleted && (is_edited || by_both && version > 0)) {
                    let value = if is_edited { "edited" } else { "was" };
                    list.push(element("old", value));
                }
            }
        }
        versions.iter_mut().zip(lists).for_each(|(text, list)| *text += &list.join(between));
    }
    versions
}

#[test]
fn a_result_parses_and_has_what_both_added_and_nothing_they_deleted() {
    let mut random = fastrand::Rng::with_seed(15);
    let rounds = if std::env::var_os("SLICETREE_TEST_LONG").is_some() { 2000 } else { 40 };
    for (extension, outline) in EXTENSIONS.into_iter().zip(OUTLINES) {
        let path = format!("a.{extension}");
        let Some(language) = Language::of(&path) else { continue };
        let mut refused = 0;
        for deletes in (0..rounds).map(|round| round % 2 == 1) {
            let versions = random_versions(outline, deletes, &mut random);
            let [base, ours, theirs, both] = versions.each_ref().map(String::as_bytes);
            let results = [[base, ours, theirs], [base, theirs, ours]]
                .map(|sides| merge("append", &path, sides));
            if deletes && results.iter().all(Result::is_err) {
                refused += 1;
                continue;
            }
            for merged in results {
                let case = versions.join("-----\n");
                let merged = merged.unwrap_or_else(|it| panic!("{it}\n{case}"));
                let case = format!("{case}-----\n{}", merged.as_bstr());
                assert!(
                    !Sources::default().parse(language, &merged, None).unwrap().root().has_error(),
                    "{case}"
                );
                assert!(sorted_words(&merged) == sorted_words(both), "{case}");
                // Only insertions at one spot may change places.
                for side in [ours, theirs] {
                    let names =
                        words(side).filter(|it| it.starts_with(b"new") || it.starts_with(b"old"));
                    let own = &BTreeSet::from_iter(names) & &BTreeSet::from_iter(words(both));
                    let [before, after] = [side, &merged]
                        .map(|text| Vec::from_iter(words(text).filter(|it| own.contains(it))));
                    assert!(before == after, "{case}");
                }
            }
        }
        assert!(refused < rounds / 4, "{extension}: {refused} of {rounds} were refused");
    }
}

#[test]
fn input_past_the_limits_is_a_conflict() {
    let nested = |inner: &str| format!("{}{inner}{}", "[".repeat(20_000), "]".repeat(20_000));
    let padded = |inner: &str| format!("[{inner}]{}", " ".repeat(4 << 20));
    let refusal =
        |texts: [String; 3]| merge("append", "a.json", texts.each_ref().map(String::as_bytes));
    assert_eq!(refusal(["1", "1, 2", "1, 3"].map(nested)), Err("unread".into()));
    assert_eq!(refusal(["1", "1, 2", "1, 3"].map(padded)), Err("it has more than 4 MiB".into()));
}

#[test]
fn a_zero_byte_does_not_end_an_element() {
    let texts = ["", "a('\0\0\0')\nb()\n", "b()\n"].map(|added| format!("z()\n{added}"));
    let merged = merge("append", "a.py", texts.each_ref().map(String::as_bytes));
    assert!(merged == Ok(texts[1].clone().into()) || Language::of("a.py").is_none(), "{merged:?}");
}

#[test]
fn bytes_that_are_not_utf8_stay() {
    let text = |keys: &str| [b"{\"caf\xe9\": 1", keys.as_bytes(), b"}"].concat();
    let texts = ["", ", \"a\": 2", ", \"b\": 3"].map(text);
    let merged = merge("append", "a.json", texts.each_ref().map(Vec::as_slice));
    assert_eq!(merged, Ok(text(", \"a\": 2, \"b\": 3")));
}
