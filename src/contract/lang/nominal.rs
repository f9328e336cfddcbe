//! What Java and C# share: every member is written inside a type, and has a list of modifiers.

use super::may_give_up;
use crate::contract::lexis::{Lexis, words};
use crate::contract::model::{Decl, Status, Visibility};
use crate::contract::outline::Header;
use crate::contract::sketch::{self, BARE, Edits, Statement};
use crate::contract::term::{Spelled, Term};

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
pub fn method_header(header: &str) -> Option<Header> {
    const OTHER_BLOCKS: [&str; 8] =
        ["class", "interface", "enum", "record", "struct", "new", "switch", "extension"];
    let code = header.strip_suffix('{')?.trim_end();
    let is_method = code.ends_with(')')
        || matches!(code, "get" | "set")
        || words(code).any(|word| matches!(word, "throws" | "where"));
    (is_method && !words(code).any(|word| OTHER_BLOCKS.contains(&word))).then_some(Header::Typed)
}

/// Blanks the bodies of members, but for those that may be placeholders. One construct that the
/// grammar does not know can otherwise make a whole class unreadable.
pub fn without_bodies(text: &str, type_keywords: &[&'static str]) -> String {
    sketch::complete(text, Lexis::Slashes, &[], |statement, edits| {
        let (code, end) = (statement.code, statement.at + statement.code.len());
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
        if may_give_up(&text[statement.at..end]) {
            return None;
        }
        let is_balanced =
            |lead: &str| lead.matches(['(', '{']).count() == lead.matches([')', '}']).count();
        match code
            .find("=>")
            .filter(|arrow| is_balanced(&code[..*arrow]))
            .map(|arrow| statement.at + arrow + 2)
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

/// Ends a member with `ending`, and puts it in a stand-in class if it has no owner.
pub fn finish_member(statement: &Statement, ending: &str, edits: &mut Edits) {
    let is_bare = matches!(statement.owner, "" | "namespace");
    if is_bare {
        edits.insert(statement.start, &format!("class {BARE} {{ "));
    }
    statement.end_with(&format!("{ending}{}", if is_bare { " }" } else { "" }), edits);
}

/// Adds a top-level declaration of `package`, or the members of a stand-in class.
pub fn add_top_level(mut decl: Decl, package: &str, decls: &mut Vec<Decl>) {
    if decl.name == BARE {
        return decls.extend(decl.members.into_iter().map(|member| Decl { bare: true, ..member }));
    }
    if !package.is_empty() {
        decl.promise(package);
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
pub fn offer(decl: &mut Decl, text: &str, name: &str, contract: bool) {
    decl.promises.push(Spelled::new(text, Term::token(name)).incidental(!contract));
    if !contract && TEST_MARKS.contains(&name) {
        decl.status = Status::TestOnly;
    }
}
