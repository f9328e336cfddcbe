//! Reads what a Python module or class defines, as the interpreter would leave it.

use super::bindings::Bindings;
use super::imports::Imports;
use super::types::{Types, inferred, unwrap};
use crate::contract::lang::{Flavour, hands_back, is_placeholder};
use crate::contract::lexis::words;
use crate::contract::model::{Decl, Kind, Module, Status, Visibility, read_list};
use crate::contract::node::Node;
use crate::contract::syntax::Syntax;
use crate::contract::term::{Spelled, Speller, Term};

/// The decorators that `signatures` shows. Others are checked only if a contract states them.
const SHOWN_DECORATORS: &[&str] =
    &["staticmethod", "classmethod", "overload", "abstractmethod", "dataclass"];

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub flavour: Flavour,
    pub imports: &'a Imports,
    pub types: Types<'a>,
    pub in_class: bool,
    /// Bodies are not expected here: in a protocol or a stub.
    pub declares_only: bool,
}

pub fn read(syntax: &Syntax, flavour: Flavour) -> Module {
    let items = syntax.items();
    let imports = Imports::read(&items);
    let types = Types { imports: &imports.paths, annotation: true };
    let declares_only = matches!(flavour, Flavour::Stub | Flavour::Contract);
    let members =
        Reader { flavour, imports: &imports, types, in_class: false, declares_only }.block(items);
    Module { imports: imports.paths, ..Module::of(members) }
}

impl Reader<'_> {
    pub(super) fn is_contract(&self) -> bool {
        self.flavour == Flavour::Contract
    }

    pub(super) fn block(&self, statements: Vec<Node>) -> Vec<Decl> {
        let mut bindings = Bindings::default();
        let mut decls = read_list(statements, self.is_contract(), |node, decls| {
            let first = decls.len();
            let known = self.statement(node, decls);
            bindings.update(node, decls, first, self.is_contract());
            known
        });
        let mut positions = 0..;
        decls.retain(|_| positions.next().is_some_and(|at| !bindings.replaced.contains(&at)));
        decls
    }

    fn statement(&self, node: Node, decls: &mut Vec<Decl>) -> bool {
        match node.kind() {
            "function_definition" | "class_definition" => decls.push(self.definition(node, &[])),
            "decorated_definition" => {
                let decorators: Vec<_> =
                    node.all("decorator").iter().filter_map(Node::first).collect();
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
                let left = node.field("left").and_then(|left| left.first()).unwrap_or(node);
                let mut decl = self.named(
                    Kind::Alias,
                    node,
                    words(left.text()).next().unwrap_or_default(),
                    None,
                );
                decl.ty = node.field("right").map(|right| self.types.value(right));
                self.types.generics(left.within("type_parameter"), &mut decl);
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
        let clauses = node.named().into_iter().filter(|child| child.kind().ends_with("_clause"));
        for clause in [node].into_iter().chain(clauses) {
            let condition = clause.field("condition").map_or("", |test| unwrap(test).text());
            if is_main_guard(condition) || condition == "False" {
                continue;
            }
            let reader = Self {
                declares_only: self.declares_only
                    || (condition.ends_with("TYPE_CHECKING") && !condition.contains(' ')),
                ..*self
            };
            decls.extend(
                reader
                    .block(clause.within("block"))
                    .into_iter()
                    .map(|decl| Decl { conditional: true, ..decl }),
            );
        }
    }

    fn named(&self, kind: Kind, node: Node, name: &str, body: Option<Node>) -> Decl {
        let is_special = name.starts_with("__")
            && name.ends_with("__")
            && (kind != Kind::Value || name == "__version__");
        let visibility =
            Visibility::public_if(!self.is_contract() && (is_special || !name.starts_with('_')));
        Decl { name: name.to_owned(), visibility, ..Decl::headed(kind, node, body) }
    }

    fn definition(&self, node: Node, decorators: &[Node]) -> Decl {
        let kind = if node.kind() == "class_definition" { Kind::Class } else { Kind::Function };
        let mut decl = self.named(kind, node, node.field_text("name"), node.field("body"));
        decl.head = node.before(node.child(":")).to_owned();
        self.types.generics(node.list("type_parameters"), &mut decl);
        let names: Vec<_> =
            decorators.iter().map(|decorator| self.decorate(*decorator, &mut decl)).collect();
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
        let is_accessor = name.ends_with("property")
            || path.strip_prefix(&decl.name).is_some_and(|rest| rest.starts_with('.'));
        if is_accessor && decl.kind == Kind::Function {
            decl.kind = Kind::Accessor;
        }
        if is_accessor || SHOWN_DECORATORS.contains(&name) {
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
            decl.promises.push(Spelled::new("@property", Term::token("property")).incidental(true));
        }
        name
    }

    fn function(&self, node: Node, decorators: &[&str], decl: &mut Decl) {
        decl.head.push_str(": ...");
        decl.markers.extend(node.has("async").then_some("async"));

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
            || decorators.iter().any(|name| name.starts_with("abstract") || *name == "overload");
        let owes_a_value = decl.ty.as_ref().is_some_and(|ty| {
            !matches!(ty.text.as_str(), "None" | "Any")
                && !ty.text.contains("None")
                && !ty.text.contains("Optional")
        });
        if !excused && is_unwritten(body, owes_a_value) {
            decl.flag(Status::Placeholder);
        }
    }

    pub(super) fn variable(&self, node: Node, name: &str) -> Decl {
        let (annotation, right) = (node.field("type"), node.field("right"));
        let mut decl = self.named(Kind::Value, node, name, right);
        decl.head =
            annotation.map_or(format!("{name} = ..."), |ty| format!("{name}: {}", ty.text()));
        decl.ty = annotation.map(|ty| self.types.spell(ty)).or_else(|| inferred(unwrap(right?)));
        decl.value = right.map(|right| self.types.values().value(right));
        decl
    }

    fn assignment(&self, node: Node, decls: &mut Vec<Decl>) {
        let chain = std::iter::successors(Some(node), |link| {
            link.field("right").filter(|right| right.kind() == "assignment")
        });
        for link in chain.take_while(|link| !link.is_too_deep()) {
            let Some(left) = link.field("left").map(unwrap) else {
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
            let (name, right) = (left.text(), link.field("right").map(unwrap));
            let mut decl = self.variable(link, name);
            if let Some(right) =
                right.filter(|right| !self.in_class && is_alias(link, name, *right))
            {
                decls.push(Decl { implied: true, ..decl.clone() });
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

/// Whether the condition holds only when the module is run as a script.
fn is_main_guard(condition: &str) -> bool {
    let test =
        condition.replace(|letter: char| letter.is_whitespace() || "'\"\\".contains(letter), "");
    test.starts_with("__name__==") || test.starts_with("__main__==__name__")
}

/// A type alias is marked as one, or gives a class-like name to a type expression.
fn is_alias(assignment: Node, name: &str, right: Node) -> bool {
    match assignment.field("type") {
        Some(annotation) => annotation.text().ends_with("TypeAlias"),
        None => {
            let class_like =
                name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase);
            class_like
                && matches!(
                    right.kind(),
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
