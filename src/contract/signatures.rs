//! Writes a file's public declarations in contract syntax.

use super::lang::{self, Language, ParseDepth};
use super::model::{Decl, DeclStatus, Kind, MemberLayout};
use super::parse::{ContractError, language_of};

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
    let language = language_of(path)?;
    let module = lang::parse_module(
        language,
        &String::from_utf8_lossy(source),
        language.file_role(path),
        ParseDepth::Outline,
    );
    let mut text = String::new();
    write_members(language, &module.root, "", &mut text);
    match module.root.first_syntax_error() {
        Some(error) if text.is_empty() && error.kind == Kind::Unreadable => {
            Err(ContractError::new(
                error.line,
                format!("`{path}` cannot be parsed as {}", language.rules().name),
            ))
        }
        _ => Ok(text),
    }
}

fn is_printable(owner: &Decl, decl: &Decl) -> bool {
    // As a contract, a conditional declaration without `#[cfg]` must be met by every variant, so
    // it would not hold if any variant is a placeholder.
    let mut variants = owner.member_indexes(&decl.name).iter().map(|&at| &owner.members[at]);
    let has_bad_variant = decl.conditional
        && !decl.has_cfg_attribute()
        && variants.any(|other| other.status == DeclStatus::Placeholder);
    !has_bad_variant
        && decl.is_public_api()
        && decl.status == DeclStatus::Valid
        && !(decl.head.is_empty() && decl.layout == MemberLayout::HeadOnly)
}

fn write_members(language: &dyn Language, owner: &Decl, indent: &str, text: &mut String) {
    for decl in owner.members.iter().filter(|decl| is_printable(owner, decl)) {
        if decl.layout == MemberLayout::MembersOnly {
            write_members(language, decl, indent, text);
            continue;
        }
        let deeper = format!("{indent}{}", language.rules().indent_unit);
        let mut members = String::new();
        if decl.layout != MemberLayout::HeadOnly {
            write_members(language, decl, &deeper, &mut members);
            let hidden = |member: &Decl| {
                member.kind == Kind::Unreadable
                    || (member.is_public_api() && !is_printable(decl, member))
            };
            if !decl.closed_member_kinds.is_empty() && decl.members.iter().any(hidden) {
                members += &format!("{deeper}...\n");
            }
        }
        text.extend(decl.attribute_lines.iter().map(|line| format!("{indent}{line}\n")));
        let head = decl.head.replace("\r\n", "\n");
        text.push_str(&match (decl.layout, members.is_empty()) {
            (MemberLayout::Braces, true) => format!("{indent}{head} {{}}\n"),
            (MemberLayout::Braces, false) => format!("{indent}{head} {{\n{members}{indent}}}\n"),
            (MemberLayout::Indented, true) => format!("{indent}{head}: ...\n"),
            (MemberLayout::Indented, false) => format!("{indent}{head}:\n{members}"),
            (MemberLayout::HeadOnly | MemberLayout::MembersOnly, _) => format!("{indent}{head}\n"),
        });
    }
}
