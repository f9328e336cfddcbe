//! What may supply a name or an overload although no declaration shows it. A use that such a thing
//! could serve is not proved to be outdated.

use std::collections::HashSet;

use super::steps::Use;
use super::verdict::{Trial, is_renamed};
use crate::contract::decl_ref::DeclRef;
use crate::contract::lang::Inheritance;
use crate::contract::lexical::words;
use crate::contract::model::{Decl, GLOB, Kind, mark};
use crate::contract::outline::outline;
use crate::contract::resolve::{CycleGuard, Shape};

/// Members that answer for names which nothing declares. The last is one that could not be read.
const CATCH_ALLS: [&str; 9] = [
    "__getattr__",
    "__getattribute__",
    "[string]",
    "impl Deref",
    "impl Iterator",
    "impl Read",
    "impl Write",
    "impl Parser",
    "",
];
/// A line with one of these words may make any name.
const MAKERS: [&str; 3] = ["globals", "setattr", "exports"];

impl Trial<'_> {
    /// Whether the same import was there before, rather than being one of another package's now.
    pub(super) fn led_somewhere(&self, import: &DeclRef) -> bool {
        let scope = import.parent().and_then(|it| self.without.same_scope(&it));
        scope.is_some_and(|it| {
            it.members_named(&import.decl().name).any(|it| it.decl().origin == import.decl().origin)
        })
    }

    /// Whether nothing that the resolver cannot see may have taken the place of `old`.
    pub(super) fn is_gone(
        &self,
        used: &Use,
        old: &DeclRef,
        name: &str,
        owner: Option<&Shape>,
    ) -> bool {
        let holder = old.parent().filter(|it| it.decl().kind != Kind::Module && owner.is_none());
        let searched =
            holder.and_then(|it| self.merged.same_scope(&it)).map(|it| self.merged.shape(&it));
        let is_supplied = match owner.or(searched.as_ref()) {
            Some(shape) => self.may_have_member(used, old, name, shape),
            None => {
                old.language().rules().builtins.contains(&name)
                    && used.steps.len() == 1
                    && used.scope.members_named(name).all(|it| it.decl().kind != Kind::Reexport)
            }
        };
        !is_supplied
            && ![old.path(), used.scope.path()]
                .iter()
                .any(|path| self.may_declare_unseen(path, name))
    }

    pub(super) fn may_have_overload(&self, used: &Use, callee: &DeclRef) -> bool {
        callee.language().rules().overloads
            && (self.is_extension(used, callee)
                || callee.scope().is_some_and(|it| self.is_generated(&it)))
    }

    fn may_have_member(&self, used: &Use, old: &DeclRef, name: &str, shape: &Shape) -> bool {
        let (language, decl) = (old.language(), old.decl());
        let rules = language.rules();
        // An override is not renamed, for it would then override nothing.
        let in_its_place = old.parent().and_then(|owner| {
            let at = owner.members().position(|it| it == *old)?;
            self.merged.same_scope(&owner)?.members().nth(at)
        });
        let may_override = decl.has_mark(mark::OVERRIDE)
            || !(rules.marks_overrides
                || decl.has_mark("static")
                || in_its_place.is_some_and(|it| is_renamed(old, &it)));
        let is_assigned = |path: &str| {
            let text = self.merged.text(path);
            [" = ", ": "].iter().any(|end| text.contains(&format!(".{name}{end}")))
        };
        (may_override && shape.inherits_unknown())
            || name.starts_with("__")
            || rules.universal_members.iter().any(|(it, _)| *it == name)
            || language.rules().use_syntax.given_members.contains(&name)
            || CATCH_ALLS.iter().any(|it| shape.named(it).next().is_some())
            || shape.has_component(name)
            || self.losses.gained.contains(name)
            || self.is_generated(&shape.decl)
            || self.is_extension(used, old)
            || (rules.is_structural
                && decl.kind != Kind::Variant
                && [old.path(), used.scope.path()].into_iter().any(is_assigned))
    }

    /// Whether a decorator, an annotation or a derive that the type lacked may write members for it.
    fn is_generated(&self, ty: &DeclRef) -> bool {
        let Some(was) = self.without.same_scope(ty) else { return true };
        let labels = |it: &DeclRef| -> HashSet<String> {
            let fields = it.decl().members.iter().filter(|it| it.kind == Kind::Value);
            let texts = fields.chain([it.decl()]).flat_map(|it| &it.qualifiers).map(|it| &it.text);
            texts.filter(|it| it.starts_with(['@', '[', '#'])).cloned().collect()
        };
        let module = ty.module();
        !labels(ty).is_subset(&labels(&was))
            || module
                .imports
                .values()
                .chain(&module.open_imports)
                .any(|it| it.starts_with("lombok"))
    }

    /// Whether a C# extension method, or a Rust trait that is in scope, has the name of `member`.
    fn is_extension(&self, used: &Use, member: &DeclRef) -> bool {
        let (tree, name) = (self.merged, &member.decl().name);
        let module = used.scope.and_owners().find(|it| it.decl().kind == Kind::Module);
        let Some(module) = module.and_then(|it| tree.same_scope(&it)) else { return false };
        match module.language().rules().inheritance {
            Inheritance::Traits => {
                let named =
                    module.members().filter(|it| it.decl().name.starts_with(char::is_uppercase));
                let mut in_scope =
                    named.flat_map(|it| tree.lookup_inside(&module, &it.decl().name));
                in_scope.any(|it| {
                    it.decl().kind == Kind::Interface && it.members_named(name).next().is_some()
                })
            }
            _ => {
                let extends = |it: DeclRef| {
                    it != *member
                        && it.decl().params.iter().flatten().any(|it| it.mode.starts_with("this"))
                };
                let files = tree.files_declaring(&module, name);
                files
                    .iter()
                    .flat_map(DeclRef::members)
                    .any(|ty| ty.members_named(name).any(extends))
            }
        }
    }

    /// Whether the other side gave the file something that could make `name` without declaring it.
    fn may_declare_unseen(&self, path: &str, name: &str) -> bool {
        let Some(file) = self.merged.same_file(path) else { return false };
        if self.merged.id(file.path()) == self.without.id(path) {
            return false;
        }
        let is_foreign = |it: DeclRef| {
            self.merged.origin_modules(&it, &mut CycleGuard::default()).is_empty()
                && !self.led_somewhere(&it)
        };
        let is_unreadable = |it: DeclRef| words(&it.decl().head).any(|word| word == name);
        if file.members_named(GLOB).any(is_foreign)
            || file
                .members_named("__getattr__")
                .any(|_| may_answer(&self.merged.text(file.path()), name))
            || file.members_named("").any(is_unreadable)
        {
            return true;
        }
        let (old, new) =
            (self.without.text(path), outline(file.language(), &self.merged.text(file.path())));
        let before = self.without.file(path);
        let old = HashSet::<_>::from_iter(before.iter().flat_map(|it| unexplained_lines(it, &old)));
        let mut lines = unexplained_lines(&file, &new).filter(|line| !old.contains(line));
        let is_import = file.members_named(name).next().is_some();
        !is_import
            && lines.any(|line| words(line).any(|word| word == name || MAKERS.contains(&word)))
    }
}

/// The lines of a file's `text` at which no declaration was read, trimmed.
fn unexplained_lines<'t>(file: &DeclRef, text: &'t str) -> impl Iterator<Item = &'t str> + use<'t> {
    let mut declared = HashSet::new();
    add_lines(file.decl(), &mut declared);
    text.lines().zip(1..).filter(move |(_, at)| !declared.contains(at)).map(|(line, _)| line.trim())
}

fn add_lines(decl: &Decl, lines: &mut HashSet<usize>) {
    for member in decl.members.iter().filter(|it| it.kind != Kind::Unreadable) {
        lines.insert(member.line);
        add_lines(member, lines);
    }
}

/// Whether a module's `__getattr__` may answer for `name`: it quotes it, refuses nothing, or asks
/// another module.
fn may_answer(text: &str, name: &str) -> bool {
    let body = text.split_once("def __getattr__").map_or("", |(_, body)| body);
    !body.contains("raise AttributeError")
        || words(body).any(|word| matches!(word, "getattr" | "import_module" | "__import__"))
        || ['"', '\''].iter().any(|quote| text.contains(&format!("{quote}{name}{quote}")))
}
