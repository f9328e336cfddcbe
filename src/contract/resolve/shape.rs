//! A type as its users see it: with its other parts, its `impl` blocks, and what it inherits.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::meaning::{applied, declared_in};
use crate::contract::decl_ref::DeclRef;
use crate::contract::lang::{Constructor, Inheritance};
use crate::contract::lexical::words;
use crate::contract::model::{DeclStatus, Kind, mark};
use crate::contract::source_tree::SourceTree;
use crate::contract::term::{Term, WrittenTerm};

/// The name under which a shape has its constructors.
pub const CONSTRUCTOR: &str = "new()";
/// A line of base types longer than this is not followed to its end.
const MAX_GENERATIONS: usize = 64;

pub type ImplsByType = HashMap<DeclRef, Vec<DeclRef>>;

pub struct Shape {
    pub decl: DeclRef,
    /// The declarations that add up to it, itself included.
    pub parts: Vec<DeclRef>,
    /// Each comes before its own base types.
    pub ancestors: Vec<Ancestor>,
    /// Its own come first. Those that are overridden are left out.
    pub members: Vec<Member>,
    by_name: HashMap<String, Vec<usize>>,
}

pub struct Ancestor {
    pub text: String,
    pub term: Term,
    /// `None` if it is not in the tree.
    pub decl: Option<DeclRef>,
    pub depth: usize,
    behind_pointer: bool,
}

#[derive(Clone)]
pub struct Member {
    pub name: String,
    pub decl: DeclRef,
    /// How many base types lie between; 0 for the type's own.
    pub depth: usize,
    /// Go: only a pointer to the type has it.
    pub needs_pointer: bool,
}

impl Shape {
    pub fn named(&self, name: &str) -> impl Iterator<Item = &Member> {
        self.by_name.get(name).into_iter().flatten().map(|&at| &self.members[at])
    }

    pub fn has_mark(&self, mark: &str) -> bool {
        self.parts.iter().any(|part| part.decl().has_mark(mark))
    }

    /// Whether it is a record with such a component, for which the language supplies a member.
    pub fn has_component(&self, name: &str) -> bool {
        self.decl.decl().params.iter().flatten().any(|it| it.name.as_deref() == Some(name))
    }

    /// Whether those who implement, build or match it have to supply `member`.
    pub fn requires(&self, member: &Member) -> bool {
        let is_interface = |it: &DeclRef| it.decl().kind == Kind::Interface;
        let is_traits = self.decl.language().rules().inheritance == Inheritance::Traits;
        // A type that is not abstract meets its interfaces somehow, or it would not compile.
        let is_met = member.decl.parent().is_some_and(|it| is_interface(&it))
            && !is_interface(&self.decl)
            && !self.has_mark("abstract");
        member.decl.decl().has_mark(mark::REQUIRED) && (member.depth == 0 || !(is_traits || is_met))
    }

    /// Whether a base type that is not in the tree may give it members.
    pub fn inherits_unknown(&self) -> bool {
        let bare = self.decl.language().rules().bare_interfaces;
        self.ancestors.iter().any(|it| it.is_unknown(&self.decl) && !bare.contains(&it.name()))
    }

    /// Its data members, in the order in which a constructor takes them.
    pub fn fields(&self) -> Vec<&Member> {
        let is_field = |it: &&Member| {
            let decl = it.decl.decl();
            matches!(decl.kind, Kind::Value | Kind::Variant)
                && !decl.outside_closed_list
                && it
                    .decl
                    .parent()
                    .is_some_and(|owner| !owner.decl().closed_member_kinds.is_empty())
        };
        let mut fields: Vec<_> = self.members.iter().filter(is_field).collect();
        fields.sort_by_key(|it| std::cmp::Reverse(it.depth));
        fields
    }
}

impl Ancestor {
    fn name(&self) -> &str {
        words(self.text.split(['<', '[']).next().unwrap_or_default())
            .next_back()
            .unwrap_or_default()
    }

    pub fn is_unknown(&self, heir: &DeclRef) -> bool {
        self.decl.is_none() && !heir.language().rules().plain_bases.contains(&self.name())
    }
}

impl SourceTree<'_> {
    pub fn shape(&self, ty: &DeclRef) -> Shape {
        let parts = self.parts(ty);
        let (mut ancestors, mut seen) = (Vec::new(), HashSet::from([ty.clone()]));
        self.add_ancestors(&parts, 1, false, &mut seen, &mut ancestors);
        ancestors.reverse();
        let inheritance = ty.language().rules().inheritance;
        if inheritance == Inheritance::Embedding {
            ancestors.sort_by_key(|it| it.depth);
        }
        let mut members = self.members_of(&parts, 0, false);
        for base in &ancestors {
            let is_only_implemented = |it: &&DeclRef| {
                inheritance == Inheritance::Classes
                    && matches!(it.decl().kind, Kind::Interface | Kind::Alias)
                    && ty.decl().kind != Kind::Interface
            };
            if let Some(decl) = base.decl.as_ref().filter(|it| !is_only_implemented(it)) {
                members.extend(self.members_of(&self.parts(decl), base.depth, base.behind_pointer));
            }
        }
        if inheritance == Inheritance::Embedding && ty.decl().kind == Kind::Struct {
            remove_ambiguous(&mut members);
        }
        // A Rust type also has the methods of the traits that it implements.
        for block in parts.iter().filter(|it| is_trait_impl(it) && *it != ty && !it.decl().implied)
        {
            let implemented =
                block.decl().ty.as_ref().and_then(|it| self.type_named(block, &it.term));
            members.extend(block.members().map(|it| member(it, 1, false)));
            members.extend(
                implemented.iter().flat_map(DeclRef::members).map(|it| member(it, 2, false)),
            );
        }
        let (by_name, kept) = Default::default();
        let mut shape = Shape { decl: ty.clone(), parts, ancestors, members: kept, by_name };
        for member in members {
            if member.depth == 0 || self.is_inherited(&shape, &member) {
                shape.by_name.entry(member.name.clone()).or_default().push(shape.members.len());
                shape.members.push(member);
            }
        }
        shape
    }

    fn is_inherited(&self, shape: &Shape, member: &Member) -> bool {
        let rules = shape.decl.language().rules();
        let types = |it: &DeclRef| -> Vec<_> {
            let written = it.decl().params.iter().flatten().filter_map(|param| param.ty.as_ref());
            written.map(|ty| self.meaning(it, &ty.term)).collect()
        };
        let arity = |it: &DeclRef| it.decl().params.as_ref().map(Vec::len);
        let hides = |other: &Member| {
            (other.depth == 0 || other.decl.parent() != member.decl.parent())
                && (!rules.overloads
                    || arity(&other.decl) == arity(&member.decl)
                        && types(&other.decl) == types(&member.decl))
        };
        let decl = member.decl.decl();
        let stays_with_interface = decl.kind == Kind::Function
            && decl.has_mark("static")
            && member.decl.parent().is_some_and(|it| it.decl().kind == Kind::Interface);
        !(member.name == CONSTRUCTOR && rules.constructor == Constructor::TypeName
            || stays_with_interface
            || shape.named(&member.name).any(hides))
    }

    /// Adds the base types of `parts`, each after its own, the last written first.
    fn add_ancestors(
        &self,
        parts: &[DeclRef],
        depth: usize,
        behind_pointer: bool,
        seen: &mut HashSet<DeclRef>,
        ancestors: &mut Vec<Ancestor>,
    ) {
        for part in parts.iter().rev() {
            let written = part.decl().bases.iter().chain(&part.decl().inherits);
            for WrittenTerm { text, term, .. } in written.rev().filter(|it| !it.non_binding) {
                let term = self.meaning(part, term);
                let decl = applied(&term).map(|it| self.behind_aliases(&it));
                let decl = decl.filter(|it| it.decl().kind.is_type() && depth < MAX_GENERATIONS);
                let behind_pointer = behind_pointer || text.starts_with('*');
                match &decl {
                    Some(decl) if !seen.insert(decl.clone()) && decl.decl().generics.is_empty() => {
                        continue;
                    }
                    Some(decl) if ancestors.iter().any(|it| it.decl.as_ref() == Some(decl)) => {}
                    Some(decl)
                        if parts.contains(decl) || ancestors.len() > 16 * MAX_GENERATIONS =>
                    {
                        continue;
                    }
                    Some(decl) => self.add_ancestors(
                        &self.parts(decl),
                        depth + 1,
                        behind_pointer,
                        seen,
                        ancestors,
                    ),
                    None => {}
                }
                ancestors.push(Ancestor { text: text.clone(), term, decl, depth, behind_pointer });
            }
        }
    }

    fn members_of(&self, parts: &[DeclRef], depth: usize, behind_pointer: bool) -> Vec<Member> {
        let mut members = Vec::new();
        for (at, part) in parts.iter().enumerate() {
            if at > 0 && is_trait_impl(part) {
                members.push(part.clone());
            } else {
                members.extend(part.members());
            }
        }
        members.retain(|it| it.decl().status != DeclStatus::TestOnly && !self.only_embeds(it));
        members.into_iter().map(|it| member(it, depth, behind_pointer)).collect()
    }

    /// In a Go interface, another of the tree's stands only for its methods.
    fn only_embeds(&self, member: &DeclRef) -> bool {
        let ty = member.decl().ty.as_ref().filter(|_| member.decl().has_mark(mark::ELEMENT));
        let embedded = ty.and_then(|ty| self.type_named(member, &ty.term));
        embedded.is_some_and(|it| it.decl().kind == Kind::Interface)
    }

    /// `ty`, the other parts of a partial declaration, and its `impl` blocks.
    pub fn parts(&self, ty: &DeclRef) -> Vec<DeclRef> {
        let (decl, rules) = (ty.decl(), ty.language().rules());
        let mut parts = vec![ty.clone()];
        let Some(owner) = ty.parent().filter(|_| !is_trait_impl(ty)) else { return parts };
        let siblings = || self.siblings(ty, &decl.name);
        if decl.partial {
            let is_part = |it: &DeclRef| {
                let other = it.decl();
                it != ty
                    && other.partial
                    && other.kind == decl.kind
                    && (other.generics.len() == decl.generics.len() || decl.kind == Kind::Impl)
            };
            let scopes = if owner.is_root() {
                [vec![owner], siblings()].concat()
            } else {
                self.parts(&owner)
            };
            parts.extend(
                scopes.iter().flat_map(|scope| scope.members_named(&decl.name)).filter(is_part),
            );
        } else if decl.kind.is_type()
            && matches!(rules.inheritance, Inheritance::Traits | Inheritance::Embedding)
        {
            for file in self.files_with_impls(ty) {
                parts.extend(self.impls_in(&file).get(ty).into_iter().flatten().cloned());
            }
        }
        parts.into_iter().map(|part| part.with_type_arguments_of(ty)).collect()
    }

    /// Its own file, and those that name it or one of its aliases.
    fn files_with_impls(&self, ty: &DeclRef) -> Vec<DeclRef> {
        let (name, mut files) = (&ty.decl().name, Vec::from_iter(self.file(ty.path())));
        files.extend(self.files_declaring(ty, name));
        let is_alias = |it: &DeclRef| {
            it.is_transparent()
                && it != ty
                && it.decl().ty.as_ref().is_some_and(|it| it.text.contains(name))
        };
        for alias in Vec::from_iter(files.iter().flat_map(DeclRef::members).filter(is_alias)) {
            if self.behind_aliases(&alias) == *ty {
                files.extend(self.files_declaring(ty, &alias.decl().name));
            }
        }
        let mut seen = HashSet::new();
        files.retain(|file| {
            seen.insert(file.clone())
                && (file.path() == ty.path()
                    || file.language().exclusion_reason(self, file).is_none())
        });
        files
    }

    fn impls_in(&self, file: &DeclRef) -> Arc<ImplsByType> {
        self.answers.impls.get_or(file.path().to_owned(), || {
            let (mut impls, mut pending) = (ImplsByType::new(), vec![file.clone()]);
            while let Some(scope) = pending.pop() {
                for member in scope.members().filter(|it| it.status() != DeclStatus::TestOnly) {
                    match member.decl().kind {
                        Kind::Module => pending.push(member),
                        Kind::Impl => {
                            let owners = self.owners_of(&member).into_iter();
                            owners.for_each(|owner| {
                                impls.entry(owner).or_default().push(member.clone())
                            });
                        }
                        _ => {}
                    }
                }
            }
            Arc::new(impls)
        })
    }

    /// The type that an `impl` belongs to: the first of the tree's that it names. There are several
    /// if that type has conditional variants.
    pub fn owners_of(&self, block: &DeclRef) -> Vec<DeclRef> {
        let decl = block.decl();
        let by_name = Term::Name(decl.name.clone());
        let named = [decl.receiver.as_ref().map_or(&by_name, |it| &it.term)];
        let owner = named.into_iter().chain(decl.ty.as_ref().map(|it| &it.term)).find_map(|term| {
            declared_in(&self.meaning(block, term)).first().map(|it| self.behind_aliases(it))
        });
        let variants = owner.and_then(|owner| Some((owner.parent()?, owner.decl().name.clone())));
        let variants = variants.iter().flat_map(|(scope, name)| scope.members_named(name));
        variants.filter(|it| it.decl().kind.is_type()).collect()
    }
}

/// Go promotes no name that two embedded types have at the same, least depth. `members` are in
/// order of depth.
fn remove_ambiguous(members: &mut Vec<Member>) {
    let (mut first, mut ambiguous) = (HashMap::new(), HashSet::new());
    for member in members.iter() {
        let owner = member.decl.parent().map(|it| it.decl().name.clone());
        let (depth, other) = first.entry(&member.name).or_insert((member.depth, owner.clone()));
        if *depth == member.depth && *depth > 0 && *other != owner {
            ambiguous.insert(member.name.clone());
        }
    }
    members.retain(|it| !ambiguous.contains(&it.name));
}

fn is_trait_impl(item: &DeclRef) -> bool {
    item.decl().kind == Kind::Impl && item.decl().ty.is_some()
}

fn member(item: DeclRef, depth: usize, behind_pointer: bool) -> Member {
    let decl = item.decl();
    let is_constructor = decl.kind == Kind::Function
        && !decl.has_mark("static")
        && match item.language().rules().constructor {
            Constructor::None => false,
            Constructor::TypeName => item.parent().is_some_and(|it| it.decl().name == decl.name),
            Constructor::Named(name) => decl.name == name,
        };
    let name = match decl.name.split_once(" for ") {
        Some((implemented, _)) if decl.kind == Kind::Impl => format!("impl {implemented}"),
        _ if is_constructor => CONSTRUCTOR.to_owned(),
        _ => decl.name.clone(),
    };
    let needs_pointer =
        !behind_pointer && decl.receiver.as_ref().is_some_and(|it| it.text.starts_with('*'));
    Member { name, decl: item, depth, needs_pointer }
}
