//! Rust as data: how it is written, and its rules of compatibility.

use crate::contract::lang::{Ability, Extent, Inheritance, Rules};
use crate::contract::lexical::LexicalStyle;
use crate::contract::model::{Kind, mark};
use crate::contract::uses::UseSyntax;

pub const UNIT: &str = "is a unit";
pub const TUPLE: &str = "is a tuple";
pub const NOT_DYN: &str = "is not dyn compatible";
pub const COPY: &str = "is copied";
pub const UNSAFE: &str = "needs unsafe";
pub const FOREIGN_ABI: &str = "has a foreign ABI";

pub const RULES: Rules = Rules {
    name: "Rust",
    feature: "rust",
    example_contract: "pub fn add(title: &str) -> Id",
    lexical_style: LexicalStyle::Rust,
    declaration_starters: &[
        "pub", "fn", "struct", "enum", "trait", "impl", "mod", "type", "const", "static", "use",
        "async", "unsafe", "#",
    ],
    public_keyword: "pub",
    member_separator: "::",
    use_syntax: &USES,
    may_omit_generics: &[Kind::Impl],

    extent: Extent::Manifest,
    moves_within_package: true,
    nests_modules: true,
    manifests: &["Cargo.toml"],
    builtins: &[
        "Result", "Option", "Box", "Vec", "String", "Iterator", "Default", "Clone", "From", "Into",
        "Ok", "Err", "Some", "None", "drop",
    ],
    inheritance: Inheritance::Traits,
    marks_overrides: true,

    open_kinds: &[Kind::Struct, Kind::Enum, Kind::Variant, Kind::Interface],
    closing_marks: &["non_exhaustive"],
    abilities: &[
        Ability::given("be written as a bare name", &[Kind::Struct, Kind::Variant], &[UNIT]),
        Ability::given("be written as a tuple", &[Kind::Struct, Kind::Variant], &[TUPLE]),
        Ability::given("be cast to an integer", &[Kind::Enum], &[mark::NUMBERED]),
        Ability::unless("be used as `dyn`", &[Kind::Interface], &[NOT_DYN]),
        Ability::unless(
            "move into a closure unasked, as it is `Copy`",
            &[Kind::Struct, Kind::Enum],
            &[COPY],
        ),
        Ability::unless("have its fields borrowed", &[Kind::Struct], &["packed"]),
        Ability::unless("keep its alignment", &[Kind::Struct, Kind::Enum], &["align"]),
        Ability::unless("be used without `unsafe`", &[Kind::Function, Kind::Value], &[UNSAFE]),
        Ability::unless("be a Rust `fn` pointer", &[Kind::Function], &[FOREIGN_ABI]),
    ],
    ..Rules::USUAL
};

const USES: UseSyntax = UseSyntax {
    names: &["identifier", "type_identifier"],
    members: &["scoped_identifier", "scoped_type_identifier", "field_expression"],
    calls: &["call_expression", "struct_expression"],
    wrappers: &[
        "reference_type",
        "reference_expression",
        "generic_type",
        "generic_function",
        "generic_type_with_turbofish",
        "parenthesized_expression",
    ],
    unwraps: &["try_expression", "await_expression"],
    keywords: &["field_initializer", "shorthand_field_initializer"],
    spreads: &["base_field_initializer"],
    assignments: &["let_declaration", "let_condition"],
    loops: &["for_expression"],
    blocks: &["block", "if_expression", "while_expression", "for_expression", "match_arm"],
    binders: &["match_pattern"],
    functions: &["function_item"],
    closures: &["closure_expression"],
    containers: &["mod_item", "impl_item", "trait_item"],
    imports: &["use_declaration"],
    given_members: &[
        "into",
        "try_into",
        "to_string",
        "to_owned",
        "clone",
        "default",
        "from",
        "eq",
        "cmp",
    ],
    this: ["self", "Self", ""],
    pointers: &["Box", "Rc", "Arc"],
    boxes: &["Option", "Result", "Vec"],
    plain_macros: &["assert", "debug_assert", "print", "eprint", "format", "write", "dbg", "panic"],
    ..UseSyntax::NONE
};
