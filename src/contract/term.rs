//! Types and values in a form from which layout and spelling are gone, and their equality.

use super::model::{Kind, Module};
use super::node::Node;
use super::sketch::ANY;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Term {
    /// Left free by a contract.
    Any,
    Token(String),
    /// A dotted path, to be read through the file's imports.
    Name(String),
    List(Vec<Term>),
    /// Sorted operands of an operator to which order means nothing.
    Set(&'static str, Vec<Term>),
    /// Several spellings of one thing.
    Either(Vec<Term>),
}

impl Term {
    pub fn token(text: &str) -> Self {
        Self::Token(text.to_owned())
    }

    pub fn name(path: &str) -> Self {
        if path == ANY {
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
    pub fn apply(head: Term, arguments: impl IntoIterator<Item = Term>) -> Self {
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
pub struct Spelled {
    pub text: String,
    pub term: Term,
    /// It can meet a demand but makes none: a type that follows from a literal, say.
    pub incidental: bool,
}

impl Spelled {
    pub fn new(text: &str, term: Term) -> Self {
        Self { text: text.to_owned(), term, incidental: false }
    }

    pub fn incidental(self, incidental: bool) -> Self {
        Self { incidental, ..self }
    }

    /// A type that is not written but follows from the code.
    pub fn inferred(name: &str) -> Self {
        Self::new(name, Term::name(name)).incidental(true)
    }
}

/// Turns syntax into terms. A language supplies only its special cases.
pub trait Speller {
    fn special(&self, node: Node) -> Option<Term>;

    fn term(&self, node: Node) -> Term {
        if node.is_too_deep() {
            return Term::Token(node.text().replace(char::is_whitespace, ""));
        }
        self.special(node).unwrap_or_else(|| self.plain(node))
    }

    /// The node's parts in order, without separators.
    fn plain(&self, node: Node) -> Term {
        let children = node.children();
        if children.is_empty() {
            return if node.text() == ANY { Term::Any } else { Term::token(node.text()) };
        }
        let mut parts =
            self.terms(children.into_iter().filter(|child| !matches!(child.kind(), "," | ";")));
        if parts.len() == 1 { parts.remove(0) } else { Term::List(parts) }
    }

    fn terms<'a>(&self, nodes: impl IntoIterator<Item = Node<'a>>) -> Vec<Term> {
        nodes.into_iter().map(|node| self.term(node)).collect()
    }

    fn spell(&self, node: Node) -> Spelled {
        Spelled::new(node.text(), self.term(node))
    }

    fn spell_field(&self, node: Node, field: &str) -> Option<Spelled> {
        node.field(field).map(|child| self.spell(child))
    }

    /// The constraint that `subject` meets `bound`.
    fn bound(&self, subject: &str, bound: Node) -> Spelled {
        let term = Term::apply(Term::token(subject), [self.term(bound)]);
        Spelled::new(&format!("{subject}: {}", bound.text()), term)
    }
}

/// What the names in one file stand for.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub module: &'a Module,
    pub path: &'a str,
}

impl Names<'_> {
    /// The full path of a name that the file imports or declares.
    fn resolve(&self, name: &str) -> Option<String> {
        let (head, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
        if let Some(origin) = self.module.imports.get(head) {
            return Some(format!("{origin}{rest}"));
        }
        let root = &self.module.root;
        let declares = root
            .named(head)
            .iter()
            .any(|&at| !matches!(root.members[at].kind, Kind::Impl | Kind::Reexport));
        (declares && !self.path.is_empty()).then(|| {
            let stem = self.path.rsplit_once('.').map_or(self.path, |(stem, _)| stem);
            let home = match self.module.package.as_str() {
                "" => stem.trim_end_matches("/mod").trim_end_matches("/__init__").replace('/', "."),
                package => package.to_owned(),
            };
            format!(".{home}.{name}")
        })
    }
}

/// Compares what is wanted with what is found, each read through its own file's names.
pub struct Equality<'a> {
    pub wanted: Names<'a>,
    pub found: Names<'a>,
    /// Whether a name that a file does not bind may come from any module.
    pub open_names: bool,
}

impl Equality<'_> {
    pub fn holds(&self, wanted: &Term, found: &Term) -> bool {
        match (wanted, found) {
            (Term::Any, _) => true,
            (Term::Either(spellings), _) => spellings.iter().any(|one| self.holds(one, found)),
            (_, Term::Either(spellings)) => spellings.iter().any(|one| self.holds(wanted, one)),
            (Term::Name(a), Term::Name(b)) => a == b || self.same_name(a, b),
            (Term::List(a), Term::List(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.holds(a, b))
            }
            (Term::Set(x, a), Term::Set(y, b)) => {
                x == y && a.len() == b.len() && self.same_set(a, b)
            }
            _ => wanted == found,
        }
    }

    /// Identical operands pair off by binary search, so a huge union stays cheap.
    fn same_set(&self, wanted: &[Term], found: &[Term]) -> bool {
        let mut spare: Vec<_> =
            found.iter().filter(|term| wanted.binary_search(term).is_err()).collect();
        wanted.iter().filter(|term| found.binary_search(term).is_err()).all(|term| {
            let partner = spare.iter().position(|other| self.holds(term, other));
            partner.map(|at| spare.swap_remove(at)).is_some()
        })
    }

    fn same_name(&self, wanted: &str, found: &str) -> bool {
        // A contract has few imports of its own, so it borrows those of the code.
        let wanted_path = self.wanted.resolve(wanted).or_else(|| self.found.resolve(wanted));
        let found_path = self.found.resolve(found);
        let a = Path::new(wanted, wanted_path.as_deref());
        let b = Path::new(found, found_path.as_deref());
        a.segments == b.segments || self.abridges(&a, &b) || self.abridges(&b, &a)
    }

    /// Whether `short` is `long` without its first segments, and nothing says that it is another.
    fn abridges(&self, short: &Path, long: &Path) -> bool {
        let is_suffix =
            long.segments.strip_suffix(short.segments).is_some_and(|rest| rest.ends_with('.'));
        let is_loose = !short.bound || (short.internal && long.internal);
        is_suffix && (short.segments.contains('.') || (self.open_names && is_loose))
    }
}

struct Path<'a> {
    /// Without the leading segments that only say where it starts from.
    segments: &'a str,
    /// It is known to be in the project.
    internal: bool,
    /// It is known where it starts from.
    bound: bool,
}

impl<'a> Path<'a> {
    fn new(written: &'a str, resolved: Option<&'a str>) -> Self {
        let mut path = Self {
            segments: resolved.unwrap_or(written),
            internal: false,
            bound: resolved.is_some(),
        };
        while let Some((head, rest)) = path.segments.split_once('.') {
            match head {
                "" | "crate" | "self" | "super" => path.internal = true,
                "global" | "std" | "core" | "alloc" => {}
                _ => break,
            }
            (path.segments, path.bound) = (rest, true);
        }
        path
    }
}
