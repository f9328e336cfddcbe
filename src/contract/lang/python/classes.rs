//! Python's classes, and which of them are data types with a closed list of members.

use std::collections::HashSet;

use super::definitions::PythonReader;
use super::rules::{FROZEN, NOT_IN_INIT};
use super::types::without_parentheses;
use crate::contract::lexical::{first_word, is_word_char, words};
use crate::contract::model::{Decl, Kind, MemberLayout, mark};
use crate::contract::node::SyntaxNode;
use crate::contract::resolve::Shape;
use crate::contract::term::{Term, TermReader};

const DATA_DECORATORS: &[&str] = &["dataclass", "define", "frozen", "attrs"];
const DATA_BASES: &[&str] = &["NamedTuple", "TypedDict", "BaseModel"];
const ENUM_BASES: &[&str] = &["Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"];

impl PythonReader<'_> {
    pub(super) fn class(&self, node: SyntaxNode, decorators: &[&str], decl: &mut Decl) {
        let arguments = node.field_children("superclasses");
        for argument in arguments.iter().filter(|argument| argument.text() != "object") {
            let list = if argument.kind() == "keyword_argument" {
                &mut decl.qualifiers
            } else {
                &mut decl.bases
            };
            list.push(self.types.written(*argument));
        }
        let derives = |names: &[&str]| {
            let heads = arguments
                .iter()
                .map(|argument| argument.field("value").unwrap_or(*argument).text());
            heads.filter_map(|head| words(head).next_back()).any(|name| names.contains(&name))
        };
        let (is_protocol, is_data) = (
            derives(&["Protocol"]),
            derives(DATA_BASES) || decorators.iter().any(|name| DATA_DECORATORS.contains(name)),
        );
        if is_protocol {
            decl.closed_member_kinds = &[Kind::Function, Kind::Accessor, Kind::Value];
        } else if is_data || derives(ENUM_BASES) {
            decl.closed_member_kinds = &[Kind::Value];
        }
        let statements = node.field_children("body");
        decl.layout = MemberLayout::Indented;
        decl.allows_more_members = statements.last().is_none_or(|last| last.text() == "...");
        let bodies_optional = self.bodies_optional || is_protocol;
        let reader = Self { in_class: true, bodies_optional, ..*self };
        decl.members = reader.block(statements.clone());
        for member in decl.members.iter_mut().filter(|member| is_data && member.kind == Kind::Value)
        {
            member.outside_closed_list =
                member.ty.as_ref().is_none_or(|ty| ty.non_binding || ty.text.contains("ClassVar"));
        }
        let has_option = |option: &str| has_option(decl, option);
        let (is_frozen, is_partial) = (has_option("frozen=True"), has_option("total=False"));
        let is_ordered = has_option("order=True");
        let is_positional =
            is_data && !derives(&["TypedDict", "BaseModel"]) && !has_option("kw_only=True");
        let is_counted =
            |it: &Decl| it.value.as_ref().is_some_and(|it| it.text.ends_with("auto()"));
        decl.mark_if(is_frozen, FROZEN);
        decl.mark_if(is_ordered, mark::ORDERED);
        decl.mark_if(derives(&["BaseModel"]), mark::MODEL);
        decl.mark_if(
            is_positional || (derives(ENUM_BASES) && decl.members.iter().any(is_counted)),
            mark::POSITIONAL,
        );
        for member in &mut decl.members {
            let says =
                |word| member.ty.as_ref().is_some_and(|ty| words(&ty.text).any(|it| it == word));
            let is_field = is_data && member.kind == Kind::Value && !member.outside_closed_list;
            let is_optional = has_default(member)
                || says("NotRequired")
                || says("KW_ONLY")
                || (is_partial && !says("Required"));
            let is_unset = member.kind == Kind::Value
                && member.visibility.is_public()
                && !is_optional
                && !says("ClassVar");
            let skips_init = member.value.as_ref().is_some_and(|it| it.text.contains("init=False"));
            member.mark_if(is_field && skips_init, NOT_IN_INIT);
            member.mark_if(is_unset, mark::UNSET);
            member.mark_if(derives(ENUM_BASES) && !is_counted(member), mark::FIXED);
            member.mark_if(is_field && !is_optional, mark::INITIALIZED);
            member.mark_if(is_protocol && member.visibility.is_public(), mark::REQUIRED);
        }
        if !self.is_contract() {
            reader.instance_attributes(&statements, &mut decl.members);
        }
    }

    /// What `__init__` assigns to `self`, unless the class declares it.
    fn instance_attributes(&self, statements: &[SyntaxNode], members: &mut Vec<Decl>) {
        let definitions =
            statements.iter().map(|statement| statement.field("definition").unwrap_or(*statement));
        let Some(init) =
            definitions.into_iter().rfind(|definition| definition.field_text("name") == "__init__")
        else {
            return;
        };
        let params = self.types.params(init);
        let mut known: HashSet<_> = members.iter().map(|member| member.name.clone()).collect();
        let Some(body) = init.field("body") else {
            return;
        };
        body.visit(|node| {
            if node.kind() == "assignment"
                && let Some(name) = node
                    .field("left")
                    .and_then(|left| without_parentheses(left).text().strip_prefix("self."))
                    .filter(|name| name.chars().all(is_word_char))
                && known.insert(name.to_owned())
            {
                let mut attribute = self.variable(node, name);
                let passed = params.iter().find(|param| {
                    param.name.as_deref() == Some(node.field_text("right"))
                        && !param.mode.starts_with('*')
                });
                attribute.ty = attribute.ty.or_else(|| Some(passed?.ty.clone()?.non_binding(true)));
                members.push(Decl { outside_closed_list: true, ..attribute });
            }
            matches!(node.kind(), "block" | "assignment")
                || node.kind().ends_with("_statement")
                || node.kind().ends_with("_clause")
        });
    }
}

/// `field(repr=False)` and the like give a field no default.
fn has_default(field: &Decl) -> bool {
    field.value.as_ref().is_some_and(|value| match value.text.split_once('(') {
        Some((maker, options)) if matches!(words(maker).next_back(), Some("field" | "Field")) => {
            let first =
                options.split(',').next().unwrap_or_default().trim_matches([' ', '\n', ')']);
            let is_given = !(first.contains('=') || matches!(first, "" | "..."));
            is_given
                || options.contains("init=False")
                || words(options).any(|it| matches!(it, "default" | "default_factory" | "factory"))
        }
        _ => true,
    })
}

fn has_option(class: &Decl, option: &str) -> bool {
    class.qualifiers.iter().any(|it| it.text.replace(' ', "").contains(option))
}

/// The nearest class that defines equality or a hash decides.
pub fn is_unhashable(shape: &Shape) -> bool {
    let decides = |class: &Decl| {
        let member = |name: &str| class.member_indexes(name).first().map(|at| &class.members[*at]);
        let has_decorator =
            |name: &str| class.qualifiers.iter().any(|it| it.term == Term::token(name));
        if let Some(hash) = member("__hash__") {
            return Some(hash.value.as_ref().is_some_and(|it| it.text == "None"));
        }
        let keeps_eq = has_option(class, "eq=False");
        let hashes = has_option(class, "unsafe_hash=True")
            || (!keeps_eq && (class.has_mark(FROZEN) || has_decorator("frozen")));
        let compares = member("__eq__").is_some()
            || (["dataclass", "define", "mutable"].into_iter().any(has_decorator) && !keeps_eq);
        (hashes || compares).then_some(!hashes)
    };
    let mut bases = shape.ancestors.iter().filter_map(|base| match &base.decl {
        Some(class) => decides(class.decl()),
        None => matches!(first_word(&base.text), "dict" | "list" | "set").then_some(true),
    });
    decides(shape.decl.decl()).or_else(|| bases.next()) == Some(true)
}
