//! A declaration together with the file that it is in.

use std::sync::Arc;

use super::lang::Language;
use super::model::{Decl, Layout, Module, Status, Visibility};
use super::sketch::unmark;
use super::term::Names;

/// A file that has been read. A contract's path is empty.
pub struct Unit {
    pub path: String,
    pub language: &'static dyn Language,
    pub module: Arc<Module>,
}

#[derive(Clone)]
pub struct Place {
    unit: Arc<Unit>,
    /// Indexes of members, from the file's root down.
    trail: Vec<usize>,
    /// The visibility of the re-export through which it was reached.
    exposure: Option<Visibility>,
    /// The status of the code that implements it, if that is elsewhere.
    backing: Option<Status>,
}

impl Place {
    pub fn root(unit: Unit) -> Self {
        Self::at(Arc::new(unit), Vec::new())
    }

    fn at(unit: Arc<Unit>, trail: Vec<usize>) -> Self {
        Self { unit, trail, exposure: None, backing: None }
    }

    pub fn path(&self) -> &str {
        &self.unit.path
    }

    pub fn language(&self) -> &'static dyn Language {
        self.unit.language
    }

    pub fn module(&self) -> &Module {
        &self.unit.module
    }

    pub fn names(&self) -> Names<'_> {
        Names { module: self.module(), path: self.path() }
    }

    pub fn decl(&self) -> &Decl {
        self.trail.iter().fold(&self.module().root, |decl, &at| &decl.members[at])
    }

    pub fn visibility(&self) -> &Visibility {
        self.exposure.as_ref().unwrap_or(&self.decl().visibility)
    }

    pub fn exposed_as(self, visibility: &Visibility) -> Self {
        Self { exposure: Some(visibility.clone()), ..self }
    }

    pub fn status(&self) -> Status {
        self.backing.unwrap_or(self.decl().status)
    }

    pub fn backed_by(self, status: Status) -> Self {
        Self { backing: Some(status), ..self }
    }

    pub fn is_root(&self) -> bool {
        self.trail.is_empty()
    }

    pub fn parent(&self) -> Option<Self> {
        let (_, trail) = self.trail.split_last()?;
        Some(Self::at(self.unit.clone(), trail.to_vec()))
    }

    fn member(&self, at: usize) -> Self {
        Self::at(self.unit.clone(), [&self.trail[..], &[at]].concat())
    }

    pub fn members(&self) -> impl Iterator<Item = Self> {
        (0..self.decl().members.len()).map(|at| self.member(at))
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = Self> {
        self.decl().named(name).iter().map(|&at| self.member(at))
    }

    /// Equal for two places that are the same declaration.
    pub fn identity(&self) -> (String, Vec<usize>) {
        (self.unit.path.clone(), self.trail.clone())
    }

    /// A piece of this file's text, fit for a message.
    pub fn show(&self, text: &str) -> String {
        const LONGEST: usize = 400;
        let clipped = &text[..text.floor_char_boundary(8 * LONGEST)];
        let line = self.language().lexis().one_line(&unmark(clipped));
        let line = line.trim_end_matches([';', ',']);
        match line.char_indices().nth(LONGEST) {
            Some((at, _)) => format!("{}…", &line[..at]),
            None => line.to_owned(),
        }
    }

    pub fn signature(&self) -> String {
        let decl = self.decl();
        let mut text = format!("{}\n{}", decl.preamble.join("\n"), decl.head);
        // The head of `type T = { … }` is no declaration without its members.
        if decl.layout == Layout::Braces && decl.head.ends_with('=') {
            let listed = decl.members.iter().filter(|member| !member.implied);
            let heads = listed.map(|member| member.head.trim_end_matches([';', ',']));
            let members: Vec<_> = heads.chain(decl.open.then_some("...")).collect();
            text += &match members.as_slice() {
                [] => " {}".to_owned(),
                _ => format!(" {{ {} }}", members.join("; ")),
            };
        }
        self.show(&text)
    }
}
