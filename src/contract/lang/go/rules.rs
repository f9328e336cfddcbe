//! Go as data: how it is written, and its rules of compatibility.

use crate::contract::lang::{Ability, Extent, Inheritance, Rules};
use crate::contract::model::Kind;
use crate::contract::uses::UseSyntax;

pub const INCOMPARABLE: &str = "is incomparable";
pub const UNTYPED: &str = "is untyped";

pub const RULES: Rules = Rules {
    name: "Go",
    feature: "go",
    example_contract: "func (s *Store) Add(title string) (ID, error)",
    declaration_starters: &["func", "type", "const", "var"],
    indent_unit: "\t",
    use_syntax: &USES,

    extent: Extent::Directory,
    moves_within_package: true,
    manifests: &["go.mod"],
    builtins: &["any", "clear", "comparable", "max", "min"],
    shares_private_types: true,
    has_unnamed_imports: false,
    inheritance: Inheritance::Embedding,
    has_method_sets: true,
    open_kinds: &[Kind::Interface],
    abilities: &[
        Ability::unless("be compared with `==`", &[Kind::Struct, Kind::Alias], &[INCOMPARABLE]),
        Ability::given("take any type that fits its value", &[Kind::Value], &[UNTYPED]),
    ],
    ..Rules::USUAL
};

const USES: UseSyntax = UseSyntax {
    names: &["identifier", "type_identifier", "package_identifier"],
    members: &["selector_expression", "qualified_type"],
    calls: &["call_expression", "composite_literal"],
    wrappers: &[
        "pointer_type",
        "unary_expression",
        "generic_type",
        "parenthesized_expression",
        "expression_list",
    ],
    casts: &["type_assertion_expression"],
    keywords: &["keyed_element"],
    spreads: &["variadic_argument"],
    assignments: &["short_var_declaration", "var_spec"],
    binders: &["range_clause", "receive_statement"],
    blocks: &[
        "block",
        "if_statement",
        "for_statement",
        "expression_switch_statement",
        "type_switch_statement",
        "expression_case",
        "type_case",
        "default_case",
        "communication_case",
    ],
    functions: &["function_declaration", "method_declaration"],
    closures: &["func_literal"],
    imports: &["import_declaration", "package_clause"],
    ..UseSyntax::NONE
};
