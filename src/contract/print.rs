//! Writes a file's public declarations in contract syntax.

use super::lang::{self, Depth, Language};
use super::model::{Decl, Kind, Layout, Status};
use super::parse::ContractError;

/// The public declarations of one file, ready to paste into a plan.
///
/// They hold as a contract against that file, so those that could meet none are left out: ones
/// with a placeholder body or a syntax error.
///
/// ```
/// let source = b"pub fn area(side: f64) -> f64 { side * side }\nfn helper() {}";
/// let contract = slicetree::contract::signatures("src/lib.rs", source).unwrap();
/// assert_eq!(contract, "pub fn area(side: f64) -> f64;\n");
/// ```
pub fn signatures(path: &str, source: &[u8]) -> Result<String, ContractError> {
    let language = lang::of(path).ok_or_else(|| ContractError::unknown_language(path))?;
    let module = lang::read(
        language,
        &String::from_utf8_lossy(source),
        language.flavour(path),
        Depth::Outline,
    );
    let mut text = String::new();
    write_members(language, &module.root, "", &mut text);
    match module.root.first_flaw() {
        Some(flaw) if text.is_empty() && flaw.kind == Kind::Unreadable => Err(ContractError::new(
            flaw.line,
            format!("`{path}` cannot be parsed as {}", language.name()),
        )),
        _ => Ok(text),
    }
}

fn is_printable(owner: &Decl, decl: &Decl) -> bool {
    // A variant that states no condition of its own stands or falls with the others.
    let mut variants = owner.named(&decl.name).iter().map(|&at| &owner.members[at]);
    let has_bad_variant = decl.conditional
        && !decl.states_condition()
        && variants.any(|other| other.status == Status::Placeholder);
    !has_bad_variant
        && decl.is_listed()
        && decl.status == Status::Sound
        && !(decl.head.is_empty() && decl.layout == Layout::Line)
}

fn write_members(language: &dyn Language, owner: &Decl, indent: &str, text: &mut String) {
    for decl in owner.members.iter().filter(|decl| is_printable(owner, decl)) {
        if decl.layout == Layout::Flat {
            write_members(language, decl, indent, text);
            continue;
        }
        let deeper = format!("{indent}{}", language.indent());
        let mut members = String::new();
        if decl.layout != Layout::Line {
            write_members(language, decl, &deeper, &mut members);
            let hidden = |member: &Decl| {
                member.kind == Kind::Unreadable
                    || (member.is_listed() && !is_printable(decl, member))
            };
            if !decl.exact.is_empty() && decl.members.iter().any(hidden) {
                members += &format!("{deeper}...\n");
            }
        }
        text.extend(decl.preamble.iter().map(|line| format!("{indent}{line}\n")));
        let head = decl.head.replace("\r\n", "\n");
        text.push_str(&match (decl.layout, members.is_empty()) {
            (Layout::Braces, true) => format!("{indent}{head} {{}}\n"),
            (Layout::Braces, false) => format!("{indent}{head} {{\n{members}{indent}}}\n"),
            (Layout::Indented, true) => format!("{indent}{head}: ...\n"),
            (Layout::Indented, false) => format!("{indent}{head}:\n{members}"),
            (Layout::Line | Layout::Flat, _) => format!("{indent}{head}\n"),
        });
    }
}
