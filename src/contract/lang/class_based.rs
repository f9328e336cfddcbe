//! What Java and C# share: every member is written inside a type, and has a list of modifiers.

use bstr::ByteSlice;

use super::has_placeholder_words;
use crate::contract::completion::{self, OWNERLESS_MARK, Statement};
use crate::contract::decl_ref::DeclRef;
use crate::contract::edits::Edits;
use crate::contract::lexical::{LexicalStyle, words};
use crate::contract::model::{Decl, DeclStatus, Kind, Visibility};
use crate::contract::outline::ReturnType;
use crate::contract::resolve::Start;
use crate::contract::source_tree::SourceTree;
use crate::contract::term::{Term, WrittenTerm};

const TEST_MARKS: &[&str] = &[
    "Test",
    "ParameterizedTest",
    "Fact",
    "Theory",
    "TestMethod",
    "TestCase",
    "TestFixture",
    "TestClass",
];

/// The keyword of a type declaration. A method or field may be called `record`, too.
pub fn type_keyword(statement: &Statement, keywords: &[&'static str]) -> Option<&'static str> {
    let lead = statement.code.split(['(', '=', '{', '<']).next().unwrap_or_default();
    statement.keyword(keywords).filter(|keyword| words(lead).next_back() != Some(keyword))
}

/// Whether the lines open the body of a method or an accessor.
pub fn method_header(header: &str) -> Option<ReturnType> {
    const OTHER_BLOCKS: [&str; 8] =
        ["class", "interface", "enum", "record", "struct", "new", "switch", "extension"];
    let code = header.strip_suffix('{')?.trim_end();
    let is_method = code.ends_with(')')
        || matches!(code, "get" | "set")
        || words(code).any(|word| matches!(word, "throws" | "where"));
    (is_method && !words(code).any(|word| OTHER_BLOCKS.contains(&word)))
        .then_some(ReturnType::Written)
}

/// Blanks the bodies of members, except those that may be placeholders. One construct that the
/// grammar does not know can otherwise make a whole class unreadable.
pub fn without_bodies(text: &str, type_keywords: &[&'static str]) -> String {
    completion::edit_statements(text, LexicalStyle::CLike, &[], |statement, edits| {
        let (code, end) = (statement.code, statement.code_start + statement.code.len());
        let head = code.split(['=', '{']).next().unwrap_or_default();
        if let Some(keyword) = type_keyword(statement, type_keywords) {
            return Some(keyword);
        }
        if statement.block.is_some()
            && !head.contains('(')
            && !matches!(statement.owner, "property" | "enum")
        {
            return Some("property").filter(|_| !code[head.len()..].starts_with('='));
        }
        if has_placeholder_words(&text[statement.code_start..end]) {
            return None;
        }
        let is_balanced =
            |lead: &str| lead.matches(['(', '{']).count() == lead.matches([')', '}']).count();
        match code
            .find("=>")
            .filter(|arrow| is_balanced(&code[..*arrow]))
            .map(|arrow| statement.code_start + arrow + 2)
        {
            Some(value) if end > value && text.is_char_boundary(end - 1) => {
                edits.blank(text, value..end - 1);
                edits.replace(end - 1..end, "0");
            }
            _ => statement.block.iter().for_each(|block| edits.blank(text, block.clone())),
        }
        None
    })
}

/// Ends a member with `ending`, and wraps it in a dummy class if it has no owner, so that it
/// parses.
pub fn complete_member(statement: &Statement, ending: &str, edits: &mut Edits) {
    let is_ownerless = matches!(statement.owner, "" | "namespace");
    if is_ownerless {
        edits.insert(statement.start, &format!("class {OWNERLESS_MARK} {{ "));
    }
    statement.end_with(&format!("{ending}{}", if is_ownerless { " }" } else { "" }), edits);
}

/// Adds a top-level declaration of `package`, or the members of such a dummy class.
pub fn add_top_level(mut decl: Decl, package: &str, decls: &mut Vec<Decl>) {
    if decl.name == OWNERLESS_MARK {
        return decls
            .extend(decl.members.into_iter().map(|member| Decl { ownerless: true, ..member }));
    }
    if !package.is_empty() {
        decl.add_qualifier(package);
    }
    decls.push(decl);
}

/// The visibility that the modifiers state, or `implicit`.
pub fn visibility(modifiers: &[&str], implicit: Visibility) -> Visibility {
    let stated: Vec<_> = ["public", "private", "protected", "internal", "file"]
        .into_iter()
        .filter(|word| modifiers.contains(word))
        .collect();
    match stated.as_slice() {
        [] => implicit,
        ["public"] => Visibility::Public,
        _ => Visibility::Limited(stated.join(" ")),
    }
}

/// Records a modifier or annotation that code must have if a contract states it, but that frozen
/// code may drop.
pub fn add_droppable_qualifier(decl: &mut Decl, text: &str, name: &str, is_contract: bool) {
    decl.qualifiers.push(WrittenTerm::new(text, Term::token(name)).non_binding(!is_contract));
    if !is_contract && TEST_MARKS.contains(&name) {
        decl.status = DeclStatus::TestOnly;
    }
}

/// The parameters after a type's name are those of a constructor.
pub fn add_primary_constructor(decl: &mut Decl) {
    if decl.kind.is_type() && decl.params.is_some() {
        let (name, head, params) = (decl.name.clone(), decl.head.clone(), decl.params.clone());
        let (kind, visibility, line) = (Kind::Function, Visibility::Public, decl.line);
        decl.members.push(Decl {
            kind,
            name,
            head,
            params,
            visibility,
            line,
            implied: true,
            ..Decl::default()
        });
    }
}

/// The word under which the files that have a `global using` are indexed.
const GLOBAL_USING: &str = "global using";

pub fn declared_words(text: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for keyword in ["class ", "interface ", "enum ", "record ", "struct ", "delegate "] {
        let rests = text.as_bytes().find_iter(keyword).map(|at| &text[at + keyword.len()..]);
        let count = if keyword == "delegate " { 12 } else { 1 };
        names.extend(rests.flat_map(|rest| words(rest).take(count)));
    }
    // An extension method's name comes before its type parameters, if it has any.
    let extensions = text.as_bytes().find_iter("(this ").map(|at| &text[..at]);
    names.extend(extensions.flat_map(|lead| words(lead).rev().take(4)));
    names.extend(text.contains(GLOBAL_USING).then_some(GLOBAL_USING));
    names
}

/// By an import of the name, by the file's package, by an import of a whole package or type, or as
/// a full name.
pub fn resolve(tree: &SourceTree, file: &DeclRef, segments: &[&str]) -> Option<Start> {
    let module = file.module();
    if let Some(path) = module.imports.get(segments[0]) {
        return Start::new(by_full_name(tree, file, path), 1);
    }
    // A C# namespace also sees those around it.
    let is_nested = file.language().rules().moves_within_package;
    let around = module
        .package
        .rmatch_indices('.')
        .filter(|_| is_nested)
        .map(|(at, _)| &module.package[..at]);
    let mut prefixes: Vec<_> = [module.package.as_str()].into_iter().chain(around).collect();
    let global = if is_nested { tree.files_declaring(file, GLOBAL_USING) } else { Vec::new() };
    prefixes.extend(
        [file]
            .into_iter()
            .chain(&global)
            .flat_map(|it| &it.module().open_imports)
            .map(String::as_str),
    );
    prefixes.push("");
    (1..=segments.len()).find_map(|length| {
        let path = |prefix| format!("{prefix}.{}", segments[..length].join("."));
        prefixes
            .iter()
            .find_map(|prefix| Start::new(by_full_name(tree, file, &path(prefix)), length))
    })
}

fn by_full_name(tree: &SourceTree, near: &DeclRef, path: &str) -> Vec<DeclRef> {
    let segments: Vec<_> = path.split('.').filter(|it| !it.is_empty()).collect();
    let is_test = near.language().is_test_path(near.path());
    let subject = format!("{} {is_test} {path}", crate::contract::paths::parent_dir(near.path()));
    tree.remember("full name", &subject, || {
        // The last segments may be nested types or static members.
        let last = (0..segments.len()).rev().take(3).find_map(|at| {
            let package = segments[..at].join(".");
            let is_in_package = |it: &DeclRef| {
                let label = it.decl().qualifiers.iter().find_map(|it| {
                    it.text.strip_prefix("package ").or(it.text.strip_prefix("namespace "))
                });
                label.unwrap_or_default() == package
            };
            let files = tree.files_declaring(near, segments[at]);
            let types: Vec<_> = files
                .iter()
                .flat_map(|it| it.members_named(segments[at]))
                .filter(is_in_package)
                .collect();
            (!types.is_empty()).then(|| tree.descend(types, &segments[at + 1..]))
        });
        last.unwrap_or_default()
    })
}
