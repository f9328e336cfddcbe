//! A declaration together with the file that it is in.

use std::sync::Arc;

use super::completion::remove_marks;
use super::lang::Language;
use super::model::{Decl, DeclStatus, MemberLayout, Module, Visibility};
use super::term::NameResolver;

/// A file that has been read. A contract's path is empty.
pub struct ParsedFile {
    pub path: String,
    pub language: &'static dyn Language,
    pub module: Arc<Module>,
}

/// A declaration in a parsed file, or the file's root. Cheap to clone.
#[derive(Clone)]
pub struct DeclRef {
    file: Arc<ParsedFile>,
    /// Indexes of members, from the file's root down.
    member_path: Vec<usize>,
    /// The visibility of the re-export through which it was reached.
    reexport_visibility: Option<Visibility>,
    /// The status of the code that implements it, if that is elsewhere.
    implementation_status: Option<DeclStatus>,
}

impl DeclRef {
    pub fn root(file: ParsedFile) -> Self {
        Self::at(Arc::new(file), Vec::new())
    }

    fn at(file: Arc<ParsedFile>, member_path: Vec<usize>) -> Self {
        Self { file, member_path, reexport_visibility: None, implementation_status: None }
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

    pub fn status(&self) -> DeclStatus {
        self.implementation_status.unwrap_or(self.decl().status)
    }

    pub fn with_status(self, status: DeclStatus) -> Self {
        Self { implementation_status: Some(status), ..self }
    }

    pub fn is_root(&self) -> bool {
        self.member_path.is_empty()
    }

    pub fn parent(&self) -> Option<Self> {
        let (_, member_path) = self.member_path.split_last()?;
        Some(Self::at(self.file.clone(), member_path.to_vec()))
    }

    fn member(&self, at: usize) -> Self {
        Self::at(self.file.clone(), [&self.member_path[..], &[at]].concat())
    }

    pub fn members(&self) -> impl Iterator<Item = Self> {
        (0..self.decl().members.len()).map(|at| self.member(at))
    }

    pub fn members_named(&self, name: &str) -> impl Iterator<Item = Self> {
        self.decl().member_indexes(name).iter().map(|&at| self.member(at))
    }

    /// Equal for two references to the same declaration.
    pub fn identity(&self) -> (String, Vec<usize>) {
        (self.file.path.clone(), self.member_path.clone())
    }

    /// A piece of this file's text, on one line and shortened, for a message.
    pub fn display_text(&self, text: &str) -> String {
        const LONGEST: usize = 400;
        let clipped = &text[..text.floor_char_boundary(8 * LONGEST)];
        let line = self.language().lexical_style().one_line(&remove_marks(clipped));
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
