//! What `frozen` and the search for outdated uses make of each kind of change.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::MemoryTree;
use super::change_cases::{self, Case, Files};
use crate::contract::{Checker, Frozen, Side, Violation, lang};

const LANGUAGES: [&str; 6] = ["rust", "typescript", "python", "go", "java", "csharp"];

fn differing(old: &Files, new: &Files) -> Vec<String> {
    let paths: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    paths.into_iter().filter(|path| old.get(*path) != new.get(*path)).cloned().collect()
}

fn frozen(old: &Files, new: &Files, frozen: Frozen) -> Vec<Violation> {
    let [base, result] = [old, new].map(|files| MemoryTree::from_iter(files.clone()));
    Checker::default().frozen_api(&base, &result, frozen, &differing(old, new)).unwrap()
}

fn findings(case: &Case, noise: &Files) -> Vec<Violation> {
    let tree = |is_changed, is_used| {
        let mut files = case.tree(is_changed, is_used);
        files.retain(|path, _| path != "caller");
        files.extend(noise.clone().into_iter().filter(|_| is_changed));
        files
    };
    let [old, changed, used, merged] =
        [tree(false, false), tree(true, false), tree(false, true), tree(true, true)];
    if !case.has_use() {
        let named: Vec<_> = case.files.iter().filter(|it| it.1).map(|it| it.0.clone()).collect();
        let matched: Vec<_> = old.keys().filter(|_| named.is_empty()).cloned().collect();
        return frozen(&old, &changed, Frozen { named: &named, matched: &matched });
    }
    let paths = [differing(&old, &changed), differing(&old, &used)];
    let [before, changed, used, merged] = [old, changed, used, merged].map(MemoryTree::from_iter);
    let sides = [(&changed, &paths[0]), (&used, &paths[1])].map(|(after, changed)| Side {
        before: &before,
        after,
        changed,
        has_landed: false,
    });
    let found = Checker::default().outdated_uses(&sides, &merged).unwrap();
    assert!(found.iter().all(|it| (it.changer, it.user) == (0, 1)), "{}", case.name);
    found.into_iter().map(|it| it.violation).collect()
}

#[test]
fn every_change_comes_out_as_it_says() {
    let mut failures = Vec::new();
    for language in LANGUAGES {
        for case in change_cases::read(language) {
            let line = |it: Violation| {
                format!("{} {}: {}", it.path, it.symbol.unwrap_or_default(), it.message)
            };
            let found: Vec<_> = findings(&case, &Files::new()).into_iter().map(line).collect();
            if found.len() != case.finds.len()
                || !found.iter().zip(&case.finds).all(|(it, part)| it.contains(part))
            {
                failures.push(format!("{language}: {}: {found:#?}", case.name));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// A changed manifest and a broken type elsewhere make `frozen` take its wider walks.
#[test]
fn unrelated_changes_leave_a_verdict_as_it_is() {
    for case in LANGUAGES.into_iter().flat_map(change_cases::read) {
        let manifests = ["Cargo.toml", "package.json", "pyproject.toml", "go.mod"];
        let noise = manifests.map(|name| (format!("elsewhere/{name}"), "\n".to_owned())).into();
        assert_eq!(findings(&case, &noise).is_empty(), case.finds.is_empty(), "{}", case.name);
    }
}

/// Modules re-export each other at random, under new names, whole and in circles. A function that
/// changes is found exactly if the entry point still leads to it.
#[test]
fn frozen_finds_exactly_what_re_exports_lead_to() {
    const COUNT: usize = 7;
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let mut texts =
            Vec::from_iter((0..COUNT).map(|at| format!("export function f{at}(a: number) {{}}\n")));
        // The names that each module offers, each with the function that it stands for.
        let mut offers =
            Vec::from_iter((0..COUNT).map(|at| BTreeSet::from([(format!("f{at}"), at)])));
        let mut globs = Vec::new();
        for turn in 0..rng.usize(..10) {
            let (to, from) = (rng.usize(..COUNT), rng.usize(..COUNT));
            if rng.u8(..3) == 0 {
                texts[to] += &format!("export * from './m{from}'\n");
                globs.push((to, from));
            } else {
                let (name, function) = rng.choice(&offers[from]).unwrap().clone();
                texts[to] += &format!("export {{ {name} as n{turn} }} from './m{from}'\n");
                offers[to].insert((format!("n{turn}"), function));
            }
            for &(to, from) in globs.iter().cycle().take(globs.len() * COUNT) {
                let offered = offers[from].clone();
                offers[to].extend(offered);
            }
        }
        let old: Files =
            texts.into_iter().enumerate().map(|(at, text)| (format!("m{at}.ts"), text)).collect();
        let (broken, mut new) = (rng.usize(..COUNT), old.clone());
        new.entry(format!("m{broken}.ts"))
            .and_modify(|text| *text = text.replace("number", "string"));
        let found = frozen(&old, &new, Frozen { named: &["m0.ts".to_owned()], matched: &[] });
        let is_reached = offers[0].iter().any(|(_, function)| *function == broken);
        assert_eq!(found.len(), usize::from(is_reached), "seed {seed}: {old:#?}");
    }
}

#[test]
fn circles_and_doubling_types_end() {
    let doubling: String = (0..40)
        .map(|at| {
            format!(
                "type A{at}<T> = A{}<[T, T]>\nclass C{at}<T> extends C{}<[T, T]> {{}}\n",
                at + 1,
                at + 1
            )
        })
        .collect();
    let circles = "type L = M\ntype M = L\nclass P extends Q {}\nclass Q extends P {}\n";
    let text =
        format!("{doubling}{circles}export class R extends C0<P> {{ m(a: A0<L>): void {{}} }}\n");
    let [old, new] = [text.clone(), text.replace("a: A0<L>", "a: A1<M>")]
        .map(|it| Files::from([("a.ts".to_owned(), it)]));
    assert_eq!(frozen(&old, &new, Frozen { named: &["a.ts".to_owned()], matched: &[] }).len(), 1);
}

#[test]
fn a_suggestion_names_only_a_related_file() {
    let files = |paths: &[&str]| {
        Files::from_iter(
            paths.iter().map(|it| (it.to_string(), "def send(): print()\n".to_owned())),
        )
    };
    let old = files(&["a/setup.py", "b/setup.py", "a/mail.py", "a/had_it.py"]);
    let message = |moved_to: &str| {
        let mut new = old.clone();
        new.insert("a/mail.py".to_owned(), String::new());
        new.insert(moved_to.to_owned(), "def send(): print(1)\n".to_owned());
        frozen(&old, &new, Frozen { named: &["a/mail.py".to_owned()], matched: &[] })
            .remove(0)
            .message
    };
    assert_eq!(message("a/post.py"), "`send` is missing; did you mean the one at a/post.py:1?");
    for unrelated in ["b/post.py", "a/tests/post.py", "a/had_it.py", "a/post.txt"] {
        assert_eq!(message(unrelated), "`send` is missing", "{unrelated}");
    }
}

#[test]
fn the_search_for_uses_ends_on_circles_and_deep_nesting() {
    let deep = format!("{}s.run(){}", "(".repeat(5_000), ")".repeat(5_000));
    let chain = format!("s{}.run()", ".me()".repeat(5_000));
    let circles = "class P extends Q {}\nclass Q extends P {}\nconst a = b.run(), b = a.run()";
    let uses = format!(
        "import {{ S }} from './a'\n‹{circles}\nfunction f(s: S, p: P) {{\np.run()\n{deep}\n{chain}\ns.run() }}›"
    );
    let class = "export class S { me(): S { return this } run(«n: number») {} }";
    let files = [("a.ts", class), ("b.ts", &uses)]
        .map(|(path, text)| (path.to_owned(), false, text.to_owned()));
    let case = Case { name: String::new(), finds: Vec::new(), files: files.into() };
    assert_eq!(Vec::from_iter(findings(&case, &Files::new()).iter().map(|it| it.line)), [Some(9)]);
}

#[test]
fn each_kind_of_use_is_in_its_grammar() {
    for language in lang::ALL {
        let grammar = language.grammar().unwrap();
        let mut unknown = language.rules().use_syntax.node_kinds();
        unknown.retain(|kind| grammar.id_for_node_kind(kind, true) == 0);
        assert_eq!(unknown, [""; 0], "{}", language.rules().name);
    }
}
