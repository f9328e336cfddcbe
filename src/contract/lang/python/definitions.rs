//! Reads what a Python module or class defines, as the interpreter would leave it.

use std::collections::{HashMap, HashSet};

use super::imports::Imports;
use super::types::{Types, inferred};
use crate::contract::lang::{Flavour, hands_back, is_placeholder};
use crate::contract::lexis::{is_word, words};
use crate::contract::model::{Decl, GLOB, Kind, Layout, Module, Status, Visibility, read_list};
use crate::contract::syntax::{Node, Syntax};
use crate::contract::term::{Spelled, Speller, Term};

const DATA_DECORATORS: &[&str] = &["dataclass", "define", "frozen", "attrs"];
const DATA_BASES: &[&str] = &["NamedTuple", "TypedDict", "BaseModel"];
const ENUM_BASES: &[&str] = &["Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"];
/// The decorators that `signatures` shows. Others are checked only if a contract states them.
const SHOWN_DECORATORS: &[&str] = &[
    "staticmethod",
    "classmethod",
    "property",
    "cached_property",
    "setter",
    "deleter",
    "overload",
    "abstractmethod",
    "dataclass",
];

#[derive(Clone, Copy)]
struct Reader<'a> {
    flavour: Flavour,
    imports: &'a Imports,
    types: Types<'a>,
    in_class: bool,
    /// Bodies are not expected here: in a protocol, an abstract class or a stub.
    declares_only: bool,
}

pub fn read(syntax: &Syntax, flavour: Flavour) -> Module {
    let items = syntax.items();
    let imports = Imports::read(&items);
    let types = Types {
        imports: &imports.paths,
        annotation: true,
    };
    let declares_only = matches!(flavour, Flavour::Stub | Flavour::Contract);
    let members = Reader {
        flavour,
        imports: &imports,
        types,
        in_class: false,
        declares_only,
    }
    .block(items);
    Module {
        imports: imports.paths,
        ..Module::of(members)
    }
}

impl Reader<'_> {
    fn is_contract(&self) -> bool {
        self.flavour == Flavour::Contract
    }

    fn block(&self, statements: Vec<Node>) -> Vec<Decl> {
        let mut bindings = Bindings::default();
        let mut decls = read_list(statements, self.is_contract(), |node, decls| {
            let first = decls.len();
            let known = self.statement(node, decls);
            bindings.update(node, decls, first, self.is_contract());
            known
        });
        let mut positions = 0..;
        decls.retain(|_| {
            positions
                .next()
                .is_some_and(|at| !bindings.replaced.contains(&at))
        });
        decls
    }

    fn statement(&self, node: Node, decls: &mut Vec<Decl>) -> bool {
        match node.kind() {
            "function_definition" | "class_definition" => decls.push(self.definition(node, &[])),
            "decorated_definition" => {
                let decorators: Vec<_> = node
                    .all("decorator")
                    .iter()
                    .filter_map(Node::first)
                    .collect();
                decls.extend(
                    node.field("definition")
                        .map(|definition| self.definition(definition, &decorators)),
                );
                decls.extend(node.all("ERROR").into_iter().map(Decl::unreadable));
            }
            "expression_statement" => match node.first() {
                Some(assignment) if assignment.kind() == "assignment" => {
                    self.assignment(assignment, decls)
                }
                other => {
                    return other
                        .is_some_and(|other| matches!(other.kind(), "string" | "ellipsis"));
                }
            },
            "type_alias_statement" => {
                let left = node
                    .field("left")
                    .and_then(|left| left.first())
                    .unwrap_or(node);
                let mut decl = self.named(
                    Kind::Alias,
                    node,
                    words(left.text()).next().unwrap_or_default(),
                    None,
                );
                decl.ty = node.field("right").map(|right| self.types.value(right));
                self.types
                    .generics(left.within("type_parameter"), &mut decl);
                decls.push(decl);
            }
            "import_from_statement" => decls.extend(self.imports.reexports(node, self.flavour)),
            "if_statement" | "try_statement" | "with_statement" => self.branches(node, decls),
            kind => {
                return matches!(
                    kind,
                    "pass_statement" | "import_statement" | "future_import_statement"
                );
            }
        }
        true
    }

    fn branches(&self, node: Node, decls: &mut Vec<Decl>) {
        let clauses = node
            .named()
            .into_iter()
            .filter(|child| child.kind().ends_with("_clause"));
        for clause in [node].into_iter().chain(clauses) {
            let condition = clause.field_text("condition");
            if condition.starts_with("__name__ ==") || condition == "False" {
                continue;
            }
            let reader = Self {
                declares_only: self.declares_only || condition.ends_with("TYPE_CHECKING"),
                ..*self
            };
            decls.extend(
                reader
                    .block(clause.within("block"))
                    .into_iter()
                    .map(|decl| Decl {
                        conditional: true,
                        ..decl
                    }),
            );
        }
    }

    fn named(&self, kind: Kind, node: Node, name: &str, body: Option<Node>) -> Decl {
        let is_special = name.starts_with("__")
            && name.ends_with("__")
            && (kind != Kind::Value || name == "__version__");
        let visibility =
            Visibility::public_if(!self.is_contract() && (is_special || !name.starts_with('_')));
        Decl {
            name: name.to_owned(),
            visibility,
            ..Decl::headed(kind, node, body)
        }
    }

    fn definition(&self, node: Node, decorators: &[Node]) -> Decl {
        let kind = if node.kind() == "class_definition" {
            Kind::Class
        } else {
            Kind::Function
        };
        let mut decl = self.named(kind, node, node.field_text("name"), node.field("body"));
        decl.head = node.before(node.child(":")).to_owned();
        self.types.generics(node.list("type_parameters"), &mut decl);
        let names: Vec<_> = decorators
            .iter()
            .map(|decorator| self.decorate(*decorator, &mut decl))
            .collect();
        if kind == Kind::Class {
            self.class(node, &names, &mut decl);
        } else {
            self.function(node, &names, &mut decl);
        }
        decl
    }

    /// Records a decorator, and each of its arguments, as a promise. Returns its last segment.
    fn decorate<'n>(&self, decorator: Node<'n>, decl: &mut Decl) -> &'n str {
        let path = decorator.field("function").unwrap_or(decorator).text();
        let name = words(path).next_back().unwrap_or_default();
        if SHOWN_DECORATORS.contains(&name) {
            decl.preamble.push(format!("@{}", decorator.text()));
        }
        match name {
            "staticmethod" => decl.markers.push("staticmethod"),
            "classmethod" => decl.markers.push("classmethod"),
            _ => {
                let essential = matches!(name, "property" | "setter" | "deleter" | "dataclass");
                let incidental = name == "overload" || !(essential || self.is_contract());
                decl.promises.push(
                    Spelled::new(&format!("@{path}"), Term::token(name)).incidental(incidental),
                );
                for argument in decorator.list("arguments") {
                    let term = Term::apply(Term::token(name), [self.types.values().term(argument)]);
                    decl.promises.push(
                        Spelled::new(&format!("@{path}({})", argument.text()), term)
                            .incidental(!self.is_contract()),
                    );
                }
            }
        }
        if name.ends_with("_property") || name == "abstractproperty" {
            decl.promises
                .push(Spelled::new("@property", Term::token("property")).incidental(true));
        }
        name
    }

    fn function(&self, node: Node, decorators: &[&str], decl: &mut Decl) {
        decl.head.push_str(": ...");
        decl.markers.extend(node.has("async").then_some("async"));
        if decorators
            .iter()
            .any(|name| name.ends_with("property") || matches!(*name, "setter" | "deleter"))
        {
            decl.kind = Kind::Accessor;
        }
        let params = self.types.params(node);
        decl.bare = self.is_contract()
            && !self.in_class
            && params
                .first()
                .is_some_and(|first| matches!(first.name.as_deref(), Some("self" | "cls")));
        decl.params = Some(params);
        let Some(body) = node.field("body") else {
            return;
        };
        decl.ty = self.types.spell_field(node, "return_type").or_else(|| {
            let gives = hands_back(
                body,
                &["return_statement", "yield"],
                &["function_definition", "lambda"],
            );
            (!gives).then(|| Spelled::new("None", Term::token("None")).incidental(true))
        });
        let excused = self.declares_only
            || decorators
                .iter()
                .any(|name| name.starts_with("abstract") || *name == "overload");
        let owes_a_value = decl.ty.as_ref().is_some_and(|ty| {
            !matches!(ty.text.as_str(), "None" | "Any")
                && !ty.text.contains("None")
                && !ty.text.contains("Optional")
        });
        if !excused && is_unwritten(body, owes_a_value) {
            decl.flag(Status::Placeholder);
        }
    }

    fn class(&self, node: Node, decorators: &[&str], decl: &mut Decl) {
        let arguments = node.list("superclasses");
        for argument in arguments
            .iter()
            .filter(|argument| argument.text() != "object")
        {
            let list = if argument.kind() == "keyword_argument" {
                &mut decl.promises
            } else {
                &mut decl.bases
            };
            list.push(self.types.spell(*argument));
        }
        let derives = |names: &[&str]| {
            let heads = arguments
                .iter()
                .map(|argument| argument.field("value").unwrap_or(*argument).text());
            heads
                .filter_map(|head| words(head).next_back())
                .any(|name| names.contains(&name))
        };
        let (is_protocol, is_data) = (
            derives(&["Protocol"]),
            derives(DATA_BASES) || decorators.iter().any(|name| DATA_DECORATORS.contains(name)),
        );
        if is_protocol {
            decl.exact = &[Kind::Function, Kind::Accessor, Kind::Value];
        } else if is_data || derives(ENUM_BASES) {
            decl.exact = &[Kind::Value];
        }
        let statements = node.list("body");
        decl.layout = Layout::Indented;
        decl.open = statements.last().is_none_or(|last| last.text() == "...");
        let declares_only = self.declares_only || is_protocol || derives(&["ABC", "ABCMeta"]);
        let reader = Self {
            in_class: true,
            declares_only,
            ..*self
        };
        decl.members = reader.block(statements.clone());
        for member in decl
            .members
            .iter_mut()
            .filter(|member| is_data && member.kind == Kind::Value)
        {
            member.auxiliary = member
                .ty
                .as_ref()
                .is_none_or(|ty| ty.incidental || ty.text.contains("ClassVar"));
        }
        if !self.is_contract() {
            reader.instance_attributes(&statements, &mut decl.members);
        }
    }

    /// What `__init__` assigns to `self`, unless the class declares it.
    fn instance_attributes(&self, statements: &[Node], members: &mut Vec<Decl>) {
        let definitions = statements
            .iter()
            .map(|statement| statement.field("definition").unwrap_or(*statement));
        let Some(init) = definitions
            .into_iter()
            .rfind(|definition| definition.field_text("name") == "__init__")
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
                    .field_text("left")
                    .strip_prefix("self.")
                    .filter(|name| name.chars().all(is_word))
                && known.insert(name.to_owned())
            {
                let mut attribute = self.variable(node, name);
                let passed = params.iter().find(|param| {
                    param.name.as_deref() == Some(node.field_text("right"))
                        && !param.mode.starts_with('*')
                });
                attribute.ty = attribute
                    .ty
                    .or_else(|| Some(passed?.ty.clone()?.incidental(true)));
                members.push(Decl {
                    auxiliary: true,
                    ..attribute
                });
            }
            matches!(node.kind(), "block" | "assignment")
                || node.kind().ends_with("_statement")
                || node.kind().ends_with("_clause")
        });
    }

    fn variable(&self, node: Node, name: &str) -> Decl {
        let (annotation, right) = (node.field("type"), node.field("right"));
        let mut decl = self.named(Kind::Value, node, name, right);
        decl.head = annotation.map_or(format!("{name} = ..."), |ty| {
            format!("{name}: {}", ty.text())
        });
        decl.ty = annotation
            .map(|ty| self.types.spell(ty))
            .or_else(|| inferred(right?));
        decl.value = right.map(|right| self.types.values().value(right));
        decl
    }

    fn assignment(&self, node: Node, decls: &mut Vec<Decl>) {
        let chain = std::iter::successors(Some(node), |link| {
            link.field("right")
                .filter(|right| right.kind() == "assignment")
        });
        for link in chain.take_while(|link| !link.is_too_deep()) {
            let Some(left) = link.field("left") else {
                continue;
            };
            if left.kind() != "identifier" {
                let names = if left.kind().contains("pattern") {
                    left.all("identifier")
                } else {
                    Vec::new()
                };
                decls.extend(names.iter().map(|name| Decl {
                    ty: None,
                    value: None,
                    ..self.variable(link, name.text())
                }));
                continue;
            }
            let (name, right) = (left.text(), link.field("right"));
            let mut decl = self.variable(link, name);
            if let Some(right) =
                right.filter(|right| !self.in_class && is_alias(link, name, *right))
            {
                decl = Decl {
                    kind: Kind::Alias,
                    head: link.text().to_owned(),
                    ty: Some(self.types.value(right)),
                    value: None,
                    ..decl
                };
            }
            if let Some(right) = right.filter(|right| {
                right.kind() == "identifier" && right.text() != name && !self.is_contract()
            }) {
                decls.push(Decl {
                    implied: true,
                    visibility: decl.visibility.clone(),
                    ..Decl::reexport(name, "", right.text(), link)
                });
            }
            decls.push(decl);
        }
    }
}

/// A type alias is marked as one, or gives a class-like name to a type expression.
fn is_alias(assignment: Node, name: &str, right: Node) -> bool {
    match assignment.field("type") {
        Some(annotation) => annotation.text().ends_with("TypeAlias"),
        None => {
            let class_like =
                name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
            let bare = std::iter::successors(Some(right), |node| {
                node.first()
                    .filter(|_| node.kind() == "parenthesized_expression")
            })
            .last()
            .unwrap_or(right);
            class_like
                && matches!(
                    bare.kind(),
                    "identifier" | "attribute" | "subscript" | "binary_operator"
                )
        }
    }
}

/// Doing nothing is a placeholder only where a value is owed: many hooks rightly do nothing.
fn is_unwritten(body: Node, owes_a_value: bool) -> bool {
    let mut statements = body.named();
    statements.retain(|statement| {
        statement.first().is_none_or(|first| {
            first.kind() != "string" || statement.kind() != "expression_statement"
        })
    });
    match statements.as_slice() {
        [] => owes_a_value,
        [only] if only.kind() == "pass_statement" => owes_a_value,
        [only] if only.text() == "..." => true,
        _ => is_placeholder(&statements, |last| {
            last.kind() == "raise_statement"
                && words(last.text()).nth(1) == Some("NotImplementedError")
        }),
    }
}

/// Tracks which definitions in a block a later statement replaces or deletes.
#[derive(Default)]
struct Bindings {
    live: HashMap<String, Vec<usize>>,
    replaced: HashSet<usize>,
}

impl Bindings {
    /// `decls[first..]` are what `statement` defined.
    fn update(&mut self, statement: Node, decls: &mut [Decl], first: usize, contract: bool) {
        if statement.kind() == "delete_statement" && !statement.text().contains(['.', '[']) {
            self.replaced.extend(
                words(statement.text())
                    .filter_map(|name| self.live.remove(name))
                    .flatten(),
            );
        }
        let is_overload = |decl: &Decl| decl.preamble.iter().any(|line| line.ends_with("overload"));
        for at in first..decls.len() {
            let (earlier, later) = decls.split_at_mut(at);
            let new = &later[0];
            let live = self.live.entry(new.name.clone()).or_default();
            let extends = new.kind == Kind::Accessor
                && new
                    .preamble
                    .iter()
                    .any(|line| line.starts_with(&format!("@{}.", new.name)));
            // `f = wrap(f)` keeps the interface of `f`, as a decorator would.
            let wraps = new
                .value
                .as_ref()
                .is_some_and(|value| words(&value.text).any(|word| word == new.name));
            if !(contract
                || new.conditional
                || extends
                || wraps
                || new.kind == Kind::Unreadable
                || new.name == GLOB)
            {
                for old in std::mem::take(live) {
                    let keeps_annotation = earlier[old].kind == Kind::Value
                        && new.kind == Kind::Value
                        && !new.head.contains(':')
                        && earlier[old].head.contains(':');
                    if old >= first || is_overload(&earlier[old]) || keeps_annotation {
                        if new.status == Status::Placeholder {
                            earlier[old].flag(Status::Placeholder);
                        }
                        live.push(old);
                    } else {
                        self.replaced.insert(old);
                    }
                }
            }
            live.push(at);
        }
    }
}
