//! Types and values in a normal form that ignores layout and equal spellings, and their comparison.

use super::completion::VALUE_ELLIPSIS;
use super::decl_ref::DeclRef;
use super::model::{Kind, Module};
use super::node::SyntaxNode;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Term {
    /// Matches any term: a contract's `_` or `...`.
    Any,
    Token(String),
    /// A dotted path, to be read through the file's imports.
    Name(String),
    List(Vec<Term>),
    /// The sorted operands of an operator for which order does not matter, such as `|`.
    Set(&'static str, Vec<Term>),
    /// Several spellings of one thing.
    Synonyms(Vec<Term>),
    /// A name that has been resolved.
    Declared(Declared),
}

/// A declaration as part of a term, where it is known by its file and name.
#[derive(Clone)]
pub struct Declared(pub DeclRef);

impl Ord for Declared {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        (&self.0.decl().name, self.0.path()).cmp(&(&other.0.decl().name, other.0.path()))
    }
}

impl PartialOrd for Declared {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Declared {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Declared {}

impl std::fmt::Debug for Declared {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.key().fmt(formatter)
    }
}

impl Term {
    /// A path that starts at a package, and so does not depend on any file's imports.
    pub fn rooted(path: &str) -> Self {
        Self::Name(format!("global.{path}"))
    }

    pub fn parts(&self) -> &[Term] {
        match self {
            Self::List(parts) | Self::Set(_, parts) | Self::Synonyms(parts) => parts,
            _ => &[],
        }
    }

    pub fn size(&self) -> usize {
        1 + self.parts().iter().map(Self::size).sum::<usize>()
    }

    /// The terms within it that have no parts, in order.
    pub fn leaves(&self) -> Vec<&Term> {
        let (mut leaves, mut pending) = (Vec::new(), vec![self]);
        while let Some(term) = pending.pop() {
            leaves.extend(term.parts().is_empty().then_some(term));
            pending.extend(term.parts().iter().rev());
        }
        leaves
    }

    /// Whether `found` is what this term asks for. `same` compares names that are not equal.
    pub fn is_met_by(&self, found: &Term, same: &dyn Fn(&Term, &Term) -> bool) -> bool {
        match (self, found) {
            (Self::Any, _) => true,
            (Self::Synonyms(spellings), _) => {
                spellings.iter().any(|one| one.is_met_by(found, same))
            }
            (_, Self::Synonyms(spellings)) => spellings.iter().any(|one| self.is_met_by(one, same)),
            (Self::List(a), Self::List(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is_met_by(b, same))
            }
            // Identical operands pair off by binary search, so a huge union stays cheap.
            (Self::Set(x, a), Self::Set(y, b)) if x == y && a.len() == b.len() => {
                let mut unpaired: Vec<_> =
                    b.iter().filter(|it| a.binary_search(it).is_err()).collect();
                a.iter().filter(|it| b.binary_search(it).is_err()).all(|term| {
                    let partner = unpaired.iter().position(|other| term.is_met_by(other, same));
                    partner.map(|at| unpaired.swap_remove(at)).is_some()
                })
            }
            _ => self == found || same(self, found),
        }
    }

    /// With each of the `names` that it declares itself replaced by a number.
    pub fn numbering(self, names: &[&str]) -> Self {
        if names.is_empty() {
            return self;
        }
        let is_numbered = |it: &&Term| matches!(it, Self::Token(it) if it.starts_with("<#"));
        self.numbered_from(names, self.leaves().into_iter().filter(is_numbered).count())
    }

    fn numbered_from(&self, names: &[&str], first: usize) -> Self {
        let parts = self.parts().iter().map(|it| it.numbered_from(names, first));
        match self {
            Self::Name(name) => names
                .iter()
                .position(|it| it == name)
                .map_or_else(|| self.clone(), |at| Self::Token(format!("<#{}>", first + at))),
            Self::List(_) => Self::List(parts.collect()),
            Self::Set(operator, _) => Self::set(operator, parts),
            _ => self.clone(),
        }
    }

    pub fn token(text: &str) -> Self {
        Self::Token(text.to_owned())
    }

    pub fn name(path: &str) -> Self {
        if path == VALUE_ELLIPSIS {
            return Self::Any;
        }
        let path = path.replace("::", ".").replace(char::is_whitespace, "");
        Self::Name(path.trim_start_matches('.').to_owned())
    }

    /// A string literal, whatever its quotes and escapes.
    pub fn string(content: &str) -> Self {
        let (mut value, mut rest) = (String::from('"'), content);
        while let Some((plain, escaped)) = rest.split_once('\\') {
            let (letter, length) = unescape(escaped).unwrap_or(('\\', 0));
            value.push_str(plain);
            value.push(letter);
            rest = &escaped[length..];
        }
        Self::Token(value + rest)
    }

    /// A number, whatever its radix, case, digit grouping and spare zeros.
    pub fn number(text: &str) -> Self {
        let text = text.to_lowercase().replace('_', "");
        let in_radix =
            |(prefix, radix)| u128::from_str_radix(text.strip_prefix(prefix)?, radix).ok();
        if let Some(value) = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(in_radix) {
            return Self::Token(value.to_string());
        }
        match text.parse::<f64>() {
            Ok(value) if text.contains(['.', 'e']) => Self::Token(value.to_string()),
            _ => Self::Token(text),
        }
    }

    /// A generic type with its arguments.
    pub fn with_arguments(head: Term, arguments: impl IntoIterator<Item = Term>) -> Self {
        Self::List([head].into_iter().chain(arguments).collect())
    }

    pub fn set(operator: &'static str, operands: impl IntoIterator<Item = Term>) -> Self {
        let mut flat = Vec::new();
        for operand in operands {
            match operand {
                Self::Set(inner, nested) if inner == operator && operator != "{}" => {
                    flat.extend(nested)
                }
                other => flat.push(other),
            }
        }
        flat.sort();
        flat.dedup();
        if flat.len() == 1 && operator != "{}" { flat.remove(0) } else { Self::Set(operator, flat) }
    }
}

/// The character that a backslash before `text` stands for, and how much of `text` that takes.
fn unescape(text: &str) -> Option<(char, usize)> {
    let code = |start: usize, end: usize, radix: u32| {
        let number = u32::from_str_radix(text.get(start..end)?, radix).ok()?;
        Some((char::from_u32(number)?, end))
    };
    let letter = match text.chars().next()? {
        'x' => return code(1, 3, 16),
        'u' => return code(1, 5, 16),
        'U' => return code(1, 9, 16),
        '0'..='7' => return (1..=3).rev().find_map(|end| code(0, end, 8)),
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        same @ ('\\' | '\'' | '"') => same,
        _ => return None,
    };
    Some((letter, 1))
}

/// A term with the text that it was read from, for messages.
#[derive(Debug, Clone)]
pub struct WrittenTerm {
    pub text: String,
    pub term: Term,
    /// In code it can meet a requirement, but in a contract or at the base it requires nothing.
    /// An example is a type inferred from a literal.
    pub non_binding: bool,
}

impl WrittenTerm {
    pub fn new(text: &str, term: Term) -> Self {
        Self { text: text.to_owned(), term, non_binding: false }
    }

    pub fn non_binding(self, non_binding: bool) -> Self {
        Self { non_binding, ..self }
    }

    /// A type that is not written but follows from the code.
    pub fn inferred(name: &str) -> Self {
        Self::new(name, Term::name(name)).non_binding(true)
    }
}

/// Turns syntax into terms. A language supplies only its special cases.
pub trait TermReader {
    fn special_term(&self, node: SyntaxNode) -> Option<Term>;

    fn term(&self, node: SyntaxNode) -> Term {
        if node.is_too_deep() {
            return Term::Token(node.text().replace(char::is_whitespace, ""));
        }
        self.special_term(node).unwrap_or_else(|| self.structural_term(node))
    }

    /// The node's parts in order, without separators.
    fn structural_term(&self, node: SyntaxNode) -> Term {
        let children = node.children();
        if children.is_empty() {
            return if node.text() == VALUE_ELLIPSIS {
                Term::Any
            } else {
                Term::token(node.text())
            };
        }
        let mut parts =
            self.terms(children.into_iter().filter(|child| !matches!(child.kind(), "," | ";")));
        if parts.len() == 1 { parts.remove(0) } else { Term::List(parts) }
    }

    fn terms<'a>(&self, nodes: impl IntoIterator<Item = SyntaxNode<'a>>) -> Vec<Term> {
        nodes.into_iter().map(|node| self.term(node)).collect()
    }

    fn written(&self, node: SyntaxNode) -> WrittenTerm {
        WrittenTerm::new(node.text(), self.term(node))
    }

    fn written_field(&self, node: SyntaxNode, field: &str) -> Option<WrittenTerm> {
        node.field(field).map(|child| self.written(child))
    }

    /// The constraint that `subject` meets `bound`.
    fn bound_on(&self, subject: &str, bound: SyntaxNode) -> WrittenTerm {
        let term = Term::with_arguments(Term::token(subject), [self.term(bound)]);
        WrittenTerm::new(&format!("{subject}: {}", bound.text()), term)
    }
}

/// What the names in one file stand for.
#[derive(Clone, Copy)]
pub struct NameResolver<'a> {
    pub module: &'a Module,
    pub path: &'a str,
}

impl NameResolver<'_> {
    /// The full path of a name that the file imports or declares.
    pub fn resolve(&self, name: &str) -> Option<String> {
        let (head, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
        if let Some(origin) = self.module.imports.get(head) {
            return Some(format!("{origin}{rest}"));
        }
        let root = &self.module.root;
        let declares = root
            .member_indexes(head)
            .iter()
            .any(|&at| !matches!(root.members[at].kind, Kind::Impl | Kind::Reexport));
        (declares && !self.path.is_empty()).then(|| {
            let stem = self.path.rsplit_once('.').map_or(self.path, |(stem, _)| stem);
            let module = match self.module.package.as_str() {
                "" => stem.trim_end_matches("/mod").trim_end_matches("/__init__").replace('/', "."),
                package => package.to_owned(),
            };
            format!(".{module}.{name}")
        })
    }
}

/// Whether `found` is written as `wanted` asks, each read through the imports of its own file.
pub fn is_written_as(wanted: (&DeclRef, &Term), found: (&DeclRef, &Term)) -> bool {
    let (wanted_names, found_names) = (wanted.0.name_resolver(), found.0.name_resolver());
    wanted.1.is_met_by(found.1, &|a, b| {
        let (Term::Name(a), Term::Name(b)) = (a, b) else { return false };
        // A contract has few imports of its own, so the code's imports resolve its other names.
        let (full_a, full_b) =
            (wanted_names.resolve(a).or_else(|| found_names.resolve(a)), found_names.resolve(b));
        let (a, b) = (DottedPath::new(a, full_a.as_deref()), DottedPath::new(b, full_b.as_deref()));
        a.is_same(&b, found.0.language().rules().has_unnamed_imports)
    })
}

/// Whether two paths that lead to no declaration in the tree may be the same.
pub fn is_same_path(one: &str, other: &str, has_unnamed_imports: bool) -> bool {
    let (a, b) = (DottedPath::new(one, None), DottedPath::new(other, None));
    let last = |path: &str| path.rsplit('.').next().map(str::to_owned);
    a.is_same(&b, has_unnamed_imports) || (a.in_project && b.in_project && last(one) == last(other))
}

struct DottedPath<'a> {
    /// Without leading segments such as `crate`, `super` and `std`.
    segments: &'a str,
    /// It is known to be in the project.
    in_project: bool,
    /// It was resolved through an import, or written with such a leading segment.
    has_known_root: bool,
}

impl<'a> DottedPath<'a> {
    fn new(written: &'a str, resolved: Option<&'a str>) -> Self {
        let mut path = Self {
            segments: resolved.unwrap_or(written),
            in_project: false,
            has_known_root: resolved.is_some(),
        };
        while let Some((head, rest)) = path.segments.split_once('.') {
            match head {
                "" | "crate" | "self" | "super" => path.in_project = true,
                "global" | "std" | "core" | "alloc" => {}
                _ => break,
            }
            (path.segments, path.has_known_root) = (rest, true);
        }
        path
    }

    fn is_same(&self, other: &Self, has_unnamed_imports: bool) -> bool {
        // One is the other without its first segments. A single name counts only if it is not known
        // to come from somewhere else.
        let abbreviates = |short: &Self, long: &Self| {
            let is_suffix =
                long.segments.strip_suffix(short.segments).is_some_and(|rest| rest.ends_with('.'));
            let is_loose = !short.has_known_root || (short.in_project && long.in_project);
            is_suffix && (short.segments.contains('.') || (has_unnamed_imports && is_loose))
        };
        self.segments == other.segments || abbreviates(self, other) || abbreviates(other, self)
    }
}
