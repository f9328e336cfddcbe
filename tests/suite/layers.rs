//! The top-level modules of `src/` form layers: no import goes up, and none goes in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{Delimiter, Spacing, TokenStream, TokenTree};
use quote::ToTokens;

use crate::common::read;

/// Top first. The modules of one layer may use each other, but not in a circle.
const LAYERS: &[&[&str]] = &[
    &["cli", "claude"],
    &["facade"],
    &["ops"],
    &["agent"],
    &["land"],
    &["txn"],
    &["check"],
    &["inspect"],
    &["jobs"],
    &["context"],
    &["store"],
    &["state"],
    &[
        "worktree", "merge", "git", "process", "system", "error", "options", "plan", "contract",
        "report",
    ],
];

/// The names by which code reaches the crate's root. The binary uses the second.
const ROOTS: [&str; 2] = ["crate", "slicetree"];

/// The text of each file, by its path below `src/`.
type Sources = BTreeMap<String, String>;
type Segments = Vec<String>;

fn layer(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

/// A path in the code, or a name on its own.
struct Mention {
    /// The module that it stands in.
    module: Segments,
    line: usize,
    path: Segments,
}

impl Mention {
    /// The name at the crate's root that it goes through, or `*` if it takes the root as a whole.
    fn root_name(&self) -> Option<&str> {
        let first = self.path[0].as_str();
        let start = match first {
            _ if self.path.len() == 1 => return None,
            _ if ROOTS.contains(&first) => &[][..],
            "self" | "super" => &self.module,
            _ => return None,
        };
        let mut absolute: Vec<&str> = start.iter().map(String::as_str).collect();
        for segment in self.path.iter().skip(usize::from(ROOTS.contains(&first))) {
            match segment.as_str() {
                "self" => {}
                "super" => drop(absolute.pop()),
                name => absolute.push(name),
            }
        }
        Some(absolute.first().copied().unwrap_or("*"))
    }
}

/// Takes a path off the front of `tokens`, and gives one path for each leaf of a `use` tree.
fn take_paths(tokens: &mut &[TokenTree]) -> Vec<Segments> {
    match tokens.split_off_first() {
        Some(TokenTree::Ident(name)) => {
            let rests = match *tokens {
                [TokenTree::Punct(one), TokenTree::Punct(two), rest @ ..]
                    if (one.as_char(), one.spacing(), two.as_char())
                        == (':', Spacing::Joint, ':') =>
                {
                    *tokens = rest;
                    take_paths(tokens)
                }
                // An alias of a module opens all that is in it.
                [TokenTree::Ident(word), ..] if word == "as" && name != "self" => {
                    vec![vec!["*".into()]]
                }
                _ => vec![Vec::new()],
            };
            rests.into_iter().map(|rest| [vec![name.to_string()], rest].concat()).collect()
        }
        Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace => {
            let inside = Vec::from_iter(group.stream());
            let leaves = inside.split(|token| token.to_string() == ",");
            leaves
                .filter(|leaf| !leaf.is_empty())
                .flat_map(|mut leaf| take_paths(&mut leaf))
                .collect()
        }
        Some(TokenTree::Punct(star)) if star.as_char() == '*' => vec![vec!["*".into()]],
        _ => vec![Vec::new()],
    }
}

/// Walks tokens rather than syntax, which leaves the inside of a macro unread.
fn mentions(code: TokenStream, module: &[String], found: &mut Vec<Mention>) {
    let tokens = Vec::from_iter(code);
    let mut rest = &tokens[..];
    while let Some(first) = rest.first() {
        let line = first.span().start().line;
        let mention = |path| Mention { module: module.into(), line, path };
        match rest {
            [TokenTree::Ident(word), TokenTree::Ident(name), TokenTree::Group(body), ..]
                if word == "mod" =>
            {
                mentions(body.stream(), &[module, &[name.to_string()]].concat(), found);
                rest = &rest[3..];
                continue;
            }
            [TokenTree::Ident(_), ..] => {
                found.extend(take_paths(&mut rest).into_iter().map(mention));
                continue;
            }
            [TokenTree::Group(group), ..] => mentions(group.stream(), module, found),
            // Attributes such as serde's `with` hold a path in a string.
            [TokenTree::Literal(text), ..] if text.to_string().starts_with("\"crate::") => {
                let text = text.to_string();
                found.push(mention(text.trim_matches('"').split("::").map(String::from).collect()));
            }
            _ => {}
        }
        rest = &rest[1..];
    }
}

fn module_of(file: &str) -> Segments {
    match file.trim_end_matches(".rs").trim_end_matches("/mod") {
        "lib" => Vec::new(),
        "main" => vec!["cli".into()],
        path => path.split('/').map(String::from).collect(),
    }
}

/// Notes, for each name that `tree` brings in, the first segment of the path that it comes from.
fn re_exports(
    tree: &syn::UseTree,
    from: Option<&syn::Ident>,
    found: &mut BTreeMap<String, String>,
) {
    let (name, original) = match tree {
        syn::UseTree::Path(path) => {
            let first = Some(&path.ident).filter(|name| *name != "self" && *name != "crate");
            return re_exports(&path.tree, from.or(first), found);
        }
        syn::UseTree::Group(group) => {
            return group.items.iter().for_each(|tree| re_exports(tree, from, found));
        }
        syn::UseTree::Glob(_) => return,
        syn::UseTree::Name(leaf) => (&leaf.ident, &leaf.ident),
        syn::UseTree::Rename(leaf) => (&leaf.rename, &leaf.ident),
    };
    found.insert(name.to_string(), from.unwrap_or(original).to_string());
}

/// Every breach of the rules, as a sentence.
fn faults(sources: &Sources) -> BTreeSet<String> {
    let parse = |file: &str| {
        syn::parse_file(&sources[file]).unwrap_or_else(|error| panic!("{file}: {error}"))
    };
    let mut modules: BTreeSet<_> =
        sources.keys().filter_map(|file| module_of(file).into_iter().next()).collect();
    let mut origins = BTreeMap::new();
    for item in parse("lib.rs").items {
        match item {
            syn::Item::Use(item) => re_exports(&item.tree, None, &mut origins),
            syn::Item::Mod(item) => drop(modules.insert(item.ident.to_string())),
            _ => {}
        }
    }
    let strays = modules.iter().filter(|module| layer(module).is_none());
    let mut faults: BTreeSet<_> = strays.map(|module| format!("{module} is in no layer")).collect();

    let mut imports = BTreeSet::new();
    for file in sources.keys() {
        let mut found = Vec::new();
        mentions(parse(file).to_token_stream(), &module_of(file), &mut found);
        for mention in &found {
            let Some(user) = mention.module.first() else { continue };
            let mut fault = |what: &str| faults.insert(format!("{file}:{} {what}", mention.line));
            if layer(user) > layer("facade")
                && mention.path.iter().any(|name| name == "Coordinator")
            {
                fault("names Coordinator");
            }
            if let [std, part, ..] = &mention.path[..]
                && (user == "state" && std == "std")
                && ["fs", "process", "env", "*"].contains(&part.as_str())
            {
                fault(&format!("uses std::{part}"));
            }
            let Some(name) = mention.root_name() else { continue };
            let Some(used) = modules.get(name).or(origins.get(name)) else {
                fault(&format!("uses crate::{name}, which is of no one module"));
                continue;
            };
            if layer(used).is_some() && layer(used) < layer(user) {
                fault(&format!("goes up to {used}"));
            } else if used != user {
                imports.insert((user.clone(), used.clone()));
            }
        }
    }
    let circular = imports.iter().filter(|(user, used)| reach(&imports, used).contains(user));
    faults.extend(circular.map(|(user, used)| format!("{user} uses {used} in a circle")));
    faults
}

/// The modules that `start` uses, directly or not.
fn reach(imports: &BTreeSet<(String, String)>, start: &String) -> BTreeSet<String> {
    let (mut reached, mut due) = (BTreeSet::new(), vec![start]);
    while let Some(module) = due.pop() {
        let used = imports.iter().filter(|(user, _)| user == module).map(|(_, used)| used);
        due.extend(used.filter(|used| reached.insert((*used).clone())));
    }
    reached
}

#[test]
fn the_source_keeps_to_its_layers() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&src).into_iter().map(|entry| entry.unwrap().into_path());
    let sources = files
        .filter(|file| file.extension().is_some_and(|extension| extension == "rs"))
        .map(|file| (file.strip_prefix(&src).unwrap().display().to_string(), read(&file)));
    let faults = Vec::from_iter(faults(&sources.collect()));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The faults of a made-up crate with these files.
fn faults_of(files: &[(&str, &str)]) -> Vec<String> {
    let root = "mod facade; mod git; mod ops; pub use self::ops::{merge::Options as MergeOptions};";
    let files = [&[("lib.rs", root)], files].concat();
    let sources = files.into_iter().map(|(file, text)| (file.into(), text.into()));
    Vec::from_iter(faults(&sources.collect()))
}

#[test]
fn an_import_that_goes_up_is_caught_however_it_is_written() {
    for (file, code) in [
        ("store.rs", "use crate::ops;"),
        ("store.rs", "use crate::{git::Oid, ops::{self as up, merge}};"),
        ("store.rs", "use crate::MergeOptions;"),
        ("store.rs", "fn f() { crate::git::g::<crate::ops::T>() }"),
        ("store.rs", "fn f() { println!(\"{}\", crate::ops::g()) }"),
        ("store.rs", "macro_rules! m { () => { $crate::ops::g() } }"),
        ("store.rs", "struct S(#[serde(with = \"crate::ops::form\")] u8);"),
        ("store/mod.rs", "use super::ops::*;"),
        ("store/run.rs", "use super::super::ops::T;"),
        ("store/run.rs", "mod tests { use super::super::super::MergeOptions; }"),
    ] {
        assert_eq!(faults_of(&[(file, code)]), [format!("{file}:1 goes up to ops")], "{code}");
    }
    for code in ["use crate::*;", "use super::*;", "use crate as root;"] {
        let fault = "store.rs:1 uses crate::*, which is of no one module";
        assert_eq!(faults_of(&[("store.rs", code)]), [fault], "{code}");
    }
}

#[test]
fn a_circle_is_caught_and_what_only_goes_down_passes() {
    let mut files = vec![
        ("main.rs", "use slicetree::{MergeOptions, facade::Coordinator};"),
        ("facade.rs", "pub use crate::ops::T; pub struct Coordinator;"),
        ("store/run.rs", "/// [`crate::Coordinator`]\npub(crate) use super::ops::T;"),
        ("store/mod.rs", "mod ops; mod tests { use super::*; use crate::git::Oid; }"),
        ("git.rs", "use crate::system::files;"),
        ("system.rs", "use crate::error::Error;"),
        ("error.rs", ""),
    ];
    assert_eq!(faults_of(&files), [""; 0]);
    files.push(("error/kind.rs", "use crate::git::Oid;"));
    let circle = ["error uses git", "git uses system", "system uses error"];
    assert_eq!(faults_of(&files), circle.map(|import| format!("{import} in a circle")));
}

#[test]
fn a_stray_module_the_facade_from_below_and_impure_state_are_caught() {
    for (file, code, fault) in [
        ("util/mod.rs", "", "util is in no layer"),
        ("ops/merge.rs", "fn f(_: &Coordinator) {}", "ops/merge.rs:1 names Coordinator"),
        ("state.rs", "use std::{fmt, fs::File};", "state.rs:1 uses std::fs"),
        ("state/run.rs", "fn f() { ::std::env::args(); }", "state/run.rs:1 uses std::env"),
    ] {
        assert_eq!(faults_of(&[(file, code)]), [fault]);
    }
}
