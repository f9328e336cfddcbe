//! TypeScript as data: how it is written, and its rules of compatibility.

use crate::contract::lang::{Ability, Constructor, Inheritance, Rules};
use crate::contract::model::Kind;
use crate::contract::uses::UseSyntax;

pub const RULES: Rules = Rules {
    name: "TypeScript or JavaScript",
    feature: "typescript",
    example_contract: "addTask(title: string): Task",
    declaration_starters: &[
        "export",
        "function",
        "async",
        "class",
        "abstract",
        "interface",
        "type",
        "enum",
        "const",
        "let",
        "import",
        "declare",
        "@",
    ],
    needs_function_bodies: true,
    public_keyword: "export",
    indent_unit: "  ",
    use_syntax: &USES,
    may_omit_generics: &[Kind::Function, Kind::Class],

    manifests: &["package.json", "tsconfig.json", "jsconfig.json"],
    builtins: &[
        "Promise",
        "Map",
        "Set",
        "URL",
        "URLSearchParams",
        "Request",
        "Response",
        "Headers",
        "fetch",
        "Event",
        "Buffer",
        "Omit",
        "Awaited",
        "Partial",
        "Record",
        "NoInfer",
    ],
    is_structural: true,
    return_type_shows_async: true,
    inheritance: Inheritance::Classes,
    constructor: Constructor::Named("constructor"),
    universal_members: &[("toString", 0), ("valueOf", 0)],
    plain_bases: &["Error"],
    abilities: &[
        Ability::unless("be instantiated", &[Kind::Class], &["abstract"]),
        Ability::unless("be assigned", &[Kind::Value], &["readonly"]),
        Ability::unless("be used as an object", &[Kind::Enum], &["const"]),
    ],
    ..Rules::USUAL
};

const USES: UseSyntax = UseSyntax {
    names: &["identifier", "type_identifier", "shorthand_property_identifier"],
    members: &["member_expression", "nested_type_identifier"],
    calls: &["call_expression", "new_expression"],
    wrappers: &[
        "type_annotation",
        "generic_type",
        "parenthesized_expression",
        "non_null_expression",
    ],
    unwraps: &["await_expression"],
    spreads: &["spread_element"],
    assignments: &["variable_declarator", "assignment_expression"],
    loops: &["for_in_statement"],
    casts: &["as_expression"],
    functions: &[
        "function_declaration",
        "generator_function_declaration",
        "function_expression",
        "generator_function",
        "method_definition",
    ],
    closures: &["arrow_function"],
    containers: &[
        "class_declaration",
        "abstract_class_declaration",
        "class",
        "internal_module",
        "interface_declaration",
    ],
    imports: &["import_statement"],
    guards: &[("call_expression", &["toThrow", "toThrowError", "throws", "rejects"])],
    probes: &["typeof", "instanceof", "in"],
    this: ["this", "", "super"],
    boxes: &["Promise", "Array", "ReadonlyArray"],
    ..UseSyntax::NONE
};
