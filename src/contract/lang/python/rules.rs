//! Python as data: how it is written, and its rules of compatibility.

use crate::contract::lang::{Ability, Constructor, Rules};
use crate::contract::lexical::LexicalStyle;
use crate::contract::model::{Kind, mark};
use crate::contract::uses::UseSyntax;

pub const FROZEN: &str = "is frozen";
pub const UNHASHABLE: &str = "is unhashable";
pub const UNBOUND: &str = "is unbound";
pub const NOT_IN_INIT: &str = "is left out of `__init__`";
/// What an outdated use raises.
const FAILURES: &[&str] = &["ImportError", "ModuleNotFoundError", "AttributeError", "TypeError"];

pub const RULES: Rules = Rules {
    name: "Python",
    feature: "python",
    example_contract: "def add(title: str) -> Task",
    lexical_style: LexicalStyle::Python,
    declaration_starters: &["def", "async", "class", "@"],
    has_ellipsis: true,
    use_syntax: &USES,
    may_omit_generics: &[Kind::Function, Kind::Accessor, Kind::Class, Kind::Alias],

    manifests: &["pyproject.toml", "setup.py"],
    builtins: &[
        "bytes",
        "str",
        "range",
        "zip",
        "map",
        "filter",
        "input",
        "open",
        "next",
        "any",
        "all",
        "callable",
        "sorted",
        "reversed",
        "property",
        "hash",
        "ascii",
        "anext",
        "TimeoutError",
        "ConnectionError",
        "FileNotFoundError",
    ],
    enforces_privacy: false,
    aliases_are_values: true,
    is_structural: true,
    types_are_annotations: true,
    has_named_arguments: true,
    constructor: Constructor::Named("__init__"),
    universal_members: &[("__repr__", 1), ("__str__", 1)],
    plain_bases: &["ABC", "Generic", "Protocol", "NamedTuple", "Enum"],
    closing_marks: &["final"],
    abilities: &[
        Ability::unless(Ability::OVERRIDE, &[Kind::Function, Kind::Accessor], &["final"]),
        Ability::unless("be changed once it is built", &[Kind::Class], &[FROZEN]),
        Ability::unless("be hashed", &[Kind::Class], &[UNHASHABLE]),
        Ability::unless("be imported, as it has no value", &[Kind::Value], &[UNBOUND]),
        Ability::unless("be passed to the constructor", &[Kind::Value], &[NOT_IN_INIT]),
        Ability::given("be compared with `<`", &[Kind::Class], &[mark::ORDERED]),
        Ability::given("take its fields by position", &[Kind::Class], &[mark::POSITIONAL]),
    ],
    ..Rules::USUAL
};

const USES: UseSyntax = UseSyntax {
    names: &["identifier"],
    members: &["attribute"],
    calls: &["call"],
    wrappers: &["type", "parenthesized_expression"],
    unwraps: &["await"],
    keywords: &["keyword_argument"],
    spreads: &["list_splat", "dictionary_splat"],
    assignments: &["assignment"],
    loops: &["for_statement", "for_in_clause"],
    binders: &["typed_parameter", "case_pattern"],
    functions: &["function_definition"],
    closures: &["lambda"],
    containers: &["class_definition"],
    imports: &["import_from_statement", "import_statement"],
    guards: &[("try_statement", FAILURES), ("with_statement", FAILURES)],
    probes: &["hasattr", "getattr", "isinstance", "issubclass"],
    this: ["self", "cls", "super()"],
    boxes: &["list", "set", "Iterable", "Iterator", "Sequence"],
    ..UseSyntax::NONE
};
