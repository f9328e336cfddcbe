//! Reads what a Python module or class defines, as the interpreter would leave it.

use super::bindings::Bindings;
use super::imports::Imports;
use super::rules::UNBOUND;
use super::types::{PythonTerms, inferred_type, without_parentheses};
use crate::contract::lang::{FileRole, is_placeholder_body, returns_value};
use crate::contract::lexical::words;
use crate::contract::model::{Decl, DeclStatus, Kind, Module, Visibility, mark, read_decl_list};
use crate::contract::node::SyntaxNode;
use crate::contract::syntax_tree::SyntaxTree;
use crate::contract::term::{Term, TermReader, WrittenTerm};

/// The decorators that `signatures` shows. Others are checked only if a contract states them.
const SHOWN_DECORATORS: &[&str] =
    &["staticmethod", "classmethod", "overload", "abstractmethod", "dataclass"];

/// The other decorators that are known to leave parameters as they are.
const PLAIN_DECORATORS: &[&str] = &[
    "final",
    "override",
    "cache",
    "lru_cache",
    "contextmanager",
    "asynccontextmanager",
    "deprecated",
    "total_ordering",
];

#[derive(Clone, Copy)]
pub(super) struct PythonReader<'a> {
    pub role: FileRole,
    pub imports: &'a Imports,
    pub types: PythonTerms<'a>,
    pub in_class: bool,
    /// Bodies are not expected here: in a protocol or a stub.
    pub bodies_optional: bool,
}

pub fn read(syntax: &SyntaxTree, role: FileRole) -> Module {
    let items = syntax.top_level_nodes();
    let imports = Imports::read(&items);
    let types = PythonTerms { imports: &imports.paths, in_annotation: true };
    let bodies_optional = matches!(role, FileRole::Stub | FileRole::Contract);
    let members = PythonReader { role, imports: &imports, types, in_class: false, bodies_optional }
        .block(items);
    let glob_names = imports.dunder_all.filter(|_| !imports.is_computed);
    Module { imports: imports.paths, glob_names, ..Module::with_members(members) }
}

impl PythonReader<'_> {
    pub(super) fn is_contract(&self) -> bool {
        self.role == FileRole::Contract
    }

    pub(super) fn block(&self, statements: Vec<SyntaxNode>) -> Vec<Decl> {
        let mut bindings = Bindings::default();
        let mut decls = read_decl_list(statements, self.is_contract(), |node, decls| {
            let first = decls.len();
            let known = self.statement(node, decls);
            bindings.update(node, decls, first, self.is_contract());
            known
        });
        let mut positions = 0..;
        decls.retain(|_| positions.next().is_some_and(|at| !bindings.replaced.contains(&at)));
        decls
    }

    fn statement(&self, node: SyntaxNode, decls: &mut Vec<Decl>) -> bool {
        match node.kind() {
            "function_definition" | "class_definition" => decls.push(self.definition(node, &[])),
            "decorated_definition" => {
                let decorators: Vec<_> = node
                    .children_of_kind("decorator")
                    .iter()
                    .filter_map(SyntaxNode::first_named_child)
                    .collect();
                decls.extend(
                    node.field("definition")
                        .map(|definition| self.definition(definition, &decorators)),
                );
                decls.extend(node.children_of_kind("ERROR").into_iter().map(Decl::unreadable));
            }
            "expression_statement" => match node.first_named_child() {
                Some(assignment) if assignment.kind() == "assignment" => {
                    self.assignment(assignment, decls)
                }
                other => {
                    return other
                        .is_some_and(|other| matches!(other.kind(), "string" | "ellipsis"));
                }
            },
            "type_alias_statement" => {
                let left =
                    node.field("left").and_then(|left| left.first_named_child()).unwrap_or(node);
                let mut decl = self.common_parts(
                    Kind::Alias,
                    node,
                    words(left.text()).next().unwrap_or_default(),
                    None,
                );
                decl.ty = node.field("right").map(|right| self.types.value(right));
                self.types.generics(left.named_children_of("type_parameter"), &mut decl);
                decls.push(decl);
            }
            "import_from_statement" => decls.extend(self.imports.reexports(node, self.role)),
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

    fn branches(&self, node: SyntaxNode, decls: &mut Vec<Decl>) {
        let clauses =
            node.named_children().into_iter().filter(|child| child.kind().ends_with("_clause"));
        for clause in [node].into_iter().chain(clauses) {
            let condition =
                clause.field("condition").map_or("", |test| without_parentheses(test).text());
            if is_main_guard(condition) || condition == "False" {
                continue;
            }
            let is_for_types = condition.ends_with("TYPE_CHECKING") && !condition.contains(' ');
            let reader = Self { bodies_optional: self.bodies_optional || is_for_types, ..*self };
            for mut decl in reader.block(clause.named_children_of("block")) {
                decl.mark_if(is_for_types, mark::TYPE_ONLY);
                decls.push(Decl { conditional: true, ..decl });
            }
        }
    }

    fn common_parts(
        &self,
        kind: Kind,
        node: SyntaxNode,
        name: &str,
        body: Option<SyntaxNode>,
    ) -> Decl {
        let is_special = name.starts_with("__")
            && name.ends_with("__")
            && (kind != Kind::Value || name == "__version__");
        let is_listed = !self.in_class
            && self.imports.dunder_all.as_ref().is_some_and(|all| all.contains(name));
        let visibility = Visibility::public_if(
            !self.is_contract() && (is_special || is_listed || !name.starts_with('_')),
        );
        Decl { name: name.to_owned(), visibility, ..Decl::from_node(kind, node, body) }
    }

    fn definition(&self, node: SyntaxNode, decorators: &[SyntaxNode]) -> Decl {
        let kind = if node.kind() == "class_definition" { Kind::Class } else { Kind::Function };
        let mut decl = self.common_parts(kind, node, node.field_text("name"), node.field("body"));
        decl.head = node.text_before(node.child_of_kind(":")).to_owned();
        self.types.generics(node.field_children("type_parameters"), &mut decl);
        let names: Vec<_> = decorators
            .iter()
            .map(|decorator| self.apply_decorator(*decorator, &mut decl))
            .collect();
        if kind == Kind::Class {
            self.class(node, &names, &mut decl);
        } else {
            self.function(node, &names, &mut decl);
        }
        decl
    }

    /// Records a decorator, and each of its arguments, as a qualifier. Returns its last segment.
    fn apply_decorator<'n>(&self, decorator: SyntaxNode<'n>, decl: &mut Decl) -> &'n str {
        let path = decorator.field("function").unwrap_or(decorator).text();
        let name = words(path).next_back().unwrap_or_default();
        let is_accessor = name.ends_with("property")
            || path.strip_prefix(&decl.name).is_some_and(|rest| rest.starts_with('.'));
        if is_accessor && decl.kind == Kind::Function {
            decl.kind = Kind::Accessor;
        }
        if is_accessor || SHOWN_DECORATORS.contains(&name) {
            decl.attribute_lines.push(format!("@{}", decorator.text()));
        }
        decl.mark_if(
            !(is_accessor || SHOWN_DECORATORS.contains(&name) || PLAIN_DECORATORS.contains(&name)),
            mark::WRAPPED,
        );
        decl.mark_if(name.starts_with("abstract"), mark::REQUIRED);
        match name {
            "staticmethod" => decl.strict_modifiers.push("staticmethod"),
            "classmethod" => decl.strict_modifiers.push("classmethod"),
            _ => {
                let essential = matches!(name, "property" | "setter" | "deleter" | "dataclass")
                    || name.ends_with("contextmanager");
                let non_binding = name == "overload" || !(essential || self.is_contract());
                decl.qualifiers.push(
                    WrittenTerm::new(&format!("@{path}"), Term::token(name))
                        .non_binding(non_binding),
                );
                for argument in decorator.field_children("arguments") {
                    let term = Term::with_arguments(
                        Term::token(name),
                        [self.types.for_values().term(argument)],
                    );
                    decl.qualifiers.push(
                        WrittenTerm::new(&format!("@{path}({})", argument.text()), term)
                            .non_binding(!self.is_contract()),
                    );
                }
            }
        }
        if name.ends_with("_property") || name == "abstractproperty" {
            decl.qualifiers
                .push(WrittenTerm::new("@property", Term::token("property")).non_binding(true));
        }
        name
    }

    fn function(&self, node: SyntaxNode, decorators: &[&str], decl: &mut Decl) {
        decl.head.push_str(": ...");
        decl.strict_modifiers.extend(node.has_child("async").then_some("async"));

        let params = self.types.params(node);
        decl.ownerless = self.is_contract()
            && !self.in_class
            && params
                .first()
                .is_some_and(|first| matches!(first.name.as_deref(), Some("self" | "cls")));
        decl.params = Some(params);
        let Some(body) = node.field("body") else {
            return;
        };
        decl.ty = self.types.written_field(node, "return_type").or_else(|| {
            let gives = returns_value(
                body,
                &["return_statement", "yield"],
                &["function_definition", "lambda"],
            );
            (!gives).then(|| WrittenTerm::new("None", Term::token("None")).non_binding(true))
        });
        let excused = self.bodies_optional
            || decorators.iter().any(|name| name.starts_with("abstract") || *name == "overload");
        let owes_a_value = decl.ty.as_ref().is_some_and(|ty| {
            !matches!(ty.text.as_str(), "None" | "Any")
                && !ty.text.contains("None")
                && !ty.text.contains("Optional")
        });
        if !excused && is_placeholder_function(body, owes_a_value) {
            decl.downgrade_status(DeclStatus::Placeholder);
        }
    }

    pub(super) fn variable(&self, node: SyntaxNode, name: &str) -> Decl {
        let (annotation, right) = (node.field("type"), node.field("right"));
        let mut decl = self.common_parts(Kind::Value, node, name, right);
        decl.head =
            annotation.map_or(format!("{name} = ..."), |ty| format!("{name}: {}", ty.text()));
        decl.ty = annotation
            .map(|ty| self.types.written(ty))
            .or_else(|| inferred_type(without_parentheses(right?)));
        decl.value = right.map(|right| self.types.for_values().value(right));
        decl.mark_if(right.is_none() && !self.in_class && !self.bodies_optional, UNBOUND);
        let maker = right.and_then(|it| words(it.field_text("function")).next_back());
        decl.mark_if(
            matches!(maker, Some("namedtuple" | "NamedTuple" | "TypedDict" | "NewType")),
            mark::FIXED,
        );
        decl
    }

    fn assignment(&self, node: SyntaxNode, decls: &mut Vec<Decl>) {
        let chain = std::iter::successors(Some(node), |link| {
            link.field("right").filter(|right| right.kind() == "assignment")
        });
        for link in chain.take_while(|link| !link.is_too_deep()) {
            let Some(left) = link.field("left").map(without_parentheses) else {
                continue;
            };
            if left.kind() != "identifier" {
                let names = if left.kind().contains("pattern") {
                    left.children_of_kind("identifier")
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
            let (name, right) = (left.text(), link.field("right").map(without_parentheses));
            let mut decl = self.variable(link, name);
            if let Some(lambda) = right.filter(|it| it.kind() == "lambda" && decl.ty.is_none()) {
                let (head, params) = (link.text().to_owned(), Some(self.types.params(lambda)));
                decl = Decl { kind: Kind::Function, head, params, value: None, ..decl };
            }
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
            // A type variable stands for its bounds, whatever it is called.
            if let Some(call) = right
                .filter(|it| it.field_text("function").ends_with("TypeVar") && !self.is_contract())
            {
                let bounds = self.types.terms(call.field_children("arguments").into_iter().skip(1));
                let ty = Some(WrittenTerm::new(
                    call.text(),
                    Term::with_arguments(Term::token("TypeVar"), bounds),
                ));
                decls.push(Decl {
                    kind: Kind::Alias,
                    ty,
                    value: None,
                    implied: true,
                    ..decl.clone()
                });
                decl.ty = None;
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
fn is_alias(assignment: SyntaxNode, name: &str, right: SyntaxNode) -> bool {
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

/// An empty body is a placeholder only if the function must return a value, since many callbacks
/// rightly do nothing.
fn is_placeholder_function(body: SyntaxNode, owes_a_value: bool) -> bool {
    let mut statements = body.named_children();
    statements.retain(|statement| {
        statement.first_named_child().is_none_or(|first| {
            first.kind() != "string" || statement.kind() != "expression_statement"
        })
    });
    match statements.as_slice() {
        [] => owes_a_value,
        [only] if only.kind() == "pass_statement" => owes_a_value,
        [only] if only.text() == "..." => true,
        _ => is_placeholder_body(&statements, |last| {
            last.kind() == "raise_statement"
                && words(last.text()).nth(1) == Some("NotImplementedError")
        }),
    }
}
