//! Java as data: how it is written, and its rules of compatibility.

use crate::contract::lang::{Ability, Constructor, Extent, Rules};
use crate::contract::model::Kind;
use crate::contract::uses::UseSyntax;

pub const CONSTANT: &str = "is a constant";

pub const RULES: Rules = Rules {
    name: "Java",
    feature: "java",
    example_contract: "public class Store { public Task add(String title); }",
    use_syntax: &USES,

    extent: Extent::FileNames,
    builtins: &["Record", "Module"],
    shares_private_types: true,
    has_raw_types: true,
    overloads: true,
    unchecked_exceptions: &[
        "Error",
        "AssertionError",
        "OutOfMemoryError",
        "StackOverflowError",
        "ArrayIndexOutOfBoundsException",
        "StringIndexOutOfBoundsException",
        "RuntimeException",
        "IllegalArgumentException",
        "IllegalStateException",
        "NullPointerException",
        "UnsupportedOperationException",
        "IndexOutOfBoundsException",
        "ClassCastException",
        "ArithmeticException",
        "NumberFormatException",
        "NoSuchElementException",
        "SecurityException",
        "UncheckedIOException",
        "ConcurrentModificationException",
    ],
    constructor: Constructor::TypeName,
    universal_members: &[("toString", 0), ("hashCode", 0), ("equals", 1)],
    plain_bases: &["Serializable", "Cloneable", "RandomAccess"],
    bare_interfaces: &["AutoCloseable", "Closeable", "Comparable", "Entry", "Iterable", "Runnable"],
    closing_marks: &["final", "sealed"],
    abilities: &[
        Ability::unless("be instantiated", &[Kind::Class], &["abstract"]),
        Ability::unless(Ability::OVERRIDE, &[Kind::Function], &["final", "static"]),
        Ability::unless("be assigned", &[Kind::Value], &["final"]),
        Ability::given("be used in a constant expression", &[Kind::Value], &[CONSTANT]),
    ],
    ..Rules::USUAL
};

const USES: UseSyntax = UseSyntax {
    names: &["identifier", "type_identifier"],
    members: &["field_access", "scoped_type_identifier", "method_reference"],
    calls: &["method_invocation", "object_creation_expression"],
    wrappers: &["generic_type", "parenthesized_expression"],
    assignments: &["variable_declarator", "resource"],
    binders: &["type_pattern"],
    casts: &["cast_expression"],
    blocks: &[
        "block",
        "switch_block",
        "for_statement",
        "enhanced_for_statement",
        "catch_clause",
        "try_with_resources_statement",
    ],
    functions: &["method_declaration", "constructor_declaration"],
    closures: &["lambda_expression", "static_initializer"],
    containers: &[
        "class_declaration",
        "interface_declaration",
        "enum_declaration",
        "record_declaration",
    ],
    imports: &["import_declaration", "package_declaration"],
    given_members: &["values", "valueOf", "name", "ordinal", "clone"],
    this: ["this", "", "super"],
    has_implicit_this: true,
    ..UseSyntax::NONE
};
