//! A declaration together with the file that it is in.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use super::completion::remove_marks;
use super::lang::Language;
use super::model::{Decl, DeclStatus, Kind, MemberLayout, Module, Visibility};
use super::term::{NameResolver, Term};

/// A file that has been read. A contract's path is empty.
pub struct ParsedFile {
    pub path: String,
    pub language: &'static dyn Language,
    pub module: Arc<Module>,
}

/// Indexes of members, from the file's root down.
type MemberPath = SmallVec<[usize; 4]>;

/// A declaration in a parsed file, or the file's root. Cheap to clone. Two are equal if they are
/// the same declaration of one tree.
#[derive(Clone)]
pub struct DeclRef {
    file: Arc<ParsedFile>,
    member_path: MemberPath,
    /// The visibility of the re-export through which it was reached.
    reexport_visibility: Option<Visibility>,
    /// The status of the code that implements it, if that is elsewhere.
    implementation_status: Option<DeclStatus>,
    /// What the type parameters of this type, or of its owner, stand for where it was reached.
    type_arguments: Option<Arc<[(String, Term)]>>,
}

impl PartialEq for DeclRef {
    fn eq(&self, other: &Self) -> bool {
        self.member_path == other.member_path && self.path() == other.path()
    }
}

impl Eq for DeclRef {}

impl Hash for DeclRef {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.path(), &self.member_path).hash(state);
    }
}

impl DeclRef {
    pub fn root(file: ParsedFile) -> Self {
        Self::at(Arc::new(file), MemberPath::new())
    }

    fn at(file: Arc<ParsedFile>, member_path: MemberPath) -> Self {
        let (reexport_visibility, implementation_status, type_arguments) = Default::default();
        Self { file, member_path, reexport_visibility, implementation_status, type_arguments }
    }

    pub fn path(&self) -> &str {
        &self.file.path
    }

    pub fn language(&self) -> &'static dyn Language {
        self.file.language
    }

    pub fn module(&self) -> &Module {
        &self.file.module
    }

    pub fn name_resolver(&self) -> NameResolver<'_> {
        NameResolver { module: self.module(), path: self.path() }
    }

    pub fn decl(&self) -> &Decl {
        self.member_path.iter().fold(&self.module().root, |decl, &at| &decl.members[at])
    }

    pub fn visibility(&self) -> &Visibility {
        self.reexport_visibility.as_ref().unwrap_or(&self.decl().visibility)
    }

    pub fn with_visibility(self, visibility: &Visibility) -> Self {
        Self { reexport_visibility: Some(visibility.clone()), ..self }
    }

    /// How one file imports a declaration says nothing of who else may use it.
    pub fn without_import(self) -> Self {
        Self { reexport_visibility: None, ..self }
    }

    pub fn status(&self) -> DeclStatus {
        self.implementation_status.unwrap_or(self.decl().status)
    }

    pub fn with_status(self, status: DeclStatus) -> Self {
        Self { implementation_status: Some(status), ..self }
    }

    /// Those of `others` that another build has in the place of `found`, which stands for this.
    pub fn variants<'a>(
        &'a self,
        found: &'a Self,
        others: &'a [Self],
    ) -> impl Iterator<Item = &'a Self> {
        let kind = self.decl().kind;
        let has_variants = found.decl().conditional
            && !self.decl().has_cfg_attribute()
            && !matches!(kind, Kind::Impl | Kind::Module | Kind::Reexport);
        others.iter().take_while(move |_| has_variants).filter(move |it| {
            *it != found
                && (it.decl().conditional, it.decl().kind) == (true, kind)
                && (it.path(), it.visibility()) == (found.path(), found.visibility())
                && it.status() != DeclStatus::TestOnly
        })
    }

    pub fn type_argument(&self, name: &str) -> Option<&Term> {
        self.type_arguments.as_ref()?.iter().find(|(it, _)| it == name).map(|(_, term)| term)
    }

    pub fn with_type_arguments(self, arguments: Vec<(String, Term)>) -> Self {
        Self { type_arguments: (!arguments.is_empty()).then(|| arguments.into()), ..self }
    }

    pub fn with_type_arguments_of(self, other: &Self) -> Self {
        Self { type_arguments: other.type_arguments.clone(), ..self }
    }

    /// Its file and its name, by which it is known again in another tree.
    pub fn key(&self) -> (String, String) {
        (self.path().to_owned(), self.decl().name.clone())
    }

    /// Itself, then each declaration around it, then the file's root.
    pub fn and_owners(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// The innermost module or type in which the names of its signature are looked up.
    pub fn scope(&self) -> Option<Self> {
        self.and_owners().find(|it| it.decl().kind == Kind::Module || it.decl().kind.is_type())
    }

    /// A member's name after `owner`, for a message.
    pub fn qualified(&self, owner: &str, name: &str) -> String {
        let separator =
            if owner.is_empty() { "" } else { self.language().rules().member_separator };
        format!("{owner}{separator}{name}")
    }

    /// How many of its parameters a call on an object passes by itself: Python's `self` or `cls`.
    pub fn implicit_params(&self) -> usize {
        let first = self.decl().params.iter().flatten().next().filter(|it| !it.is_variadic());
        let is_method =
            self.parent().is_some_and(|owner| owner.decl().layout == MemberLayout::Indented);
        usize::from(is_method && first.is_some() && !self.decl().has_mark("staticmethod"))
    }

    pub fn is_root(&self) -> bool {
        self.member_path.is_empty()
    }

    pub fn parent(&self) -> Option<Self> {
        let (_, member_path) = self.member_path.split_last()?;
        Some(Self::at(self.file.clone(), MemberPath::from_slice(member_path)))
    }

    fn member(&self, at: usize) -> Self {
        Self::at(self.file.clone(), self.member_path.iter().copied().chain([at]).collect())
            .with_type_arguments_of(self)
    }

    pub fn members(&self) -> impl Iterator<Item = Self> {
        (0..self.decl().members.len()).map(|at| self.member(at))
    }

    pub fn members_named(&self, name: &str) -> impl Iterator<Item = Self> {
        self.decl().member_indexes(name).iter().map(|&at| self.member(at))
    }

    /// A piece of this file's text, on one line and shortened, for a message.
    pub fn display_text(&self, text: &str) -> String {
        const LONGEST: usize = 400;
        let clipped = &text[..text.floor_char_boundary(8 * LONGEST)];
        let line = self.language().rules().lexical_style.one_line(&remove_marks(clipped));
        let line = line.trim_end_matches([';', ',']);
        match line.char_indices().nth(LONGEST) {
            Some((at, _)) => format!("{}…", &line[..at]),
            None => line.to_owned(),
        }
    }

    pub fn signature(&self) -> String {
        let decl = self.decl();
        let mut text = format!("{}\n{}", decl.attribute_lines.join("\n"), decl.head);
        // The head of `type T = { … }` is no declaration without its members.
        if decl.layout == MemberLayout::Braces && decl.head.ends_with('=') {
            let listed = decl.members.iter().filter(|member| !member.implied);
            let heads = listed.map(|member| member.head.trim_end_matches([';', ',']));
            let members: Vec<_> = heads.chain(decl.allows_more_members.then_some("...")).collect();
            text += &match members.as_slice() {
                [] => " {}".to_owned(),
                _ => format!(" {{ {} }}", members.join("; ")),
            };
        }
        self.display_text(&text)
    }
}
