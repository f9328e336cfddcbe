//! C# as data: how it is written, and its rules of compatibility.

use crate::contract::lang::{Ability, Constructor, Extent, Inheritance, Rules};
use crate::contract::model::Kind;
use crate::contract::uses::UseSyntax;

pub const OBSOLETE_AS_ERROR: &str = "is obsolete as an error";

pub const RULES: Rules = Rules {
    name: "C#",
    feature: "csharp",
    example_contract: "public class Store { public Task Add(string title); }",
    use_syntax: &USES,

    extent: Extent::Tree,
    moves_within_package: true,
    has_named_arguments: true,
    overloads: true,
    inheritance: Inheritance::Classes,
    constructor: Constructor::TypeName,
    marks_overrides: true,
    universal_members: &[("ToString", 0), ("GetHashCode", 0), ("Equals", 1)],
    open_kinds: &[Kind::Class, Kind::Struct, Kind::Interface],
    closing_marks: &["sealed", "static", "struct"],
    abilities: &[
        Ability::unless("be instantiated", &[Kind::Class, Kind::Struct], &["abstract", "static"]),
        Ability::unless("be boxed or kept in a field", &[Kind::Struct], &["ref"]),
        Ability::given("be combined as flags", &[Kind::Enum], &["Flags"]),
        Ability::unless("be assigned", &[Kind::Value], &["readonly"]),
        Ability::unless(
            "be used, as `[Obsolete]` makes that an error",
            &[Kind::Class, Kind::Struct, Kind::Interface, Kind::Enum, Kind::Function, Kind::Value],
            &[OBSOLETE_AS_ERROR],
        ),
        Ability {
            unless: &["sealed"],
            ..Ability::given(
                Ability::OVERRIDE,
                &[Kind::Function, Kind::Value],
                &["virtual", "abstract", "override"],
            )
        },
    ],
    ..Rules::USUAL
};

const USES: UseSyntax = UseSyntax {
    names: &["identifier"],
    members: &["member_access_expression", "qualified_name"],
    calls: &["invocation_expression", "object_creation_expression"],
    wrappers: &["generic_name", "nullable_type", "parenthesized_expression"],
    unwraps: &["await_expression"],
    keywords: &["argument"],
    assignments: &["variable_declarator"],
    casts: &["cast_expression"],
    loops: &["foreach_statement"],
    binders: &["let_clause"],
    blocks: &["block", "for_statement", "foreach_statement", "using_statement", "catch_clause"],
    functions: &[
        "method_declaration",
        "constructor_declaration",
        "operator_declaration",
        "property_declaration",
        "indexer_declaration",
    ],
    closures: &["lambda_expression", "local_function_statement", "anonymous_method_expression"],
    containers: &[
        "class_declaration",
        "struct_declaration",
        "interface_declaration",
        "record_declaration",
    ],
    imports: &["using_directive"],
    this: ["this", "", "base"],
    has_implicit_this: true,
    pointers: &["Nullable"],
    boxes: &["Task", "ValueTask", "List", "IEnumerable"],
    ..UseSyntax::NONE
};
