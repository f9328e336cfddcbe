//! Whether a use is proved to be outdated, and by what.

use std::collections::HashSet;

use super::evaluate::Verdict;
use super::losses::Losses;
use super::reader::{Step, Use};
use crate::contract::Violation;
use crate::contract::decl_ref::DeclRef;
use crate::contract::lexical::words;
use crate::contract::model::{Decl, GLOB, Kind, Visibility, mark};
use crate::contract::outline::outline;
use crate::contract::resolve::{CycleGuard, Shape};
use crate::contract::source_tree::SourceTree;
use crate::contract::suggest::most_similar;

/// Members that answer for names which nothing declares.
const CATCH_ALLS: [&str; 4] = ["__getattr__", "__getattribute__", "[string]", "impl Deref"];

pub struct Trial<'a> {
    /// The user's work without the other side's.
    pub without: &'a SourceTree<'a>,
    pub merged: &'a SourceTree<'a>,
    pub losses: &'a Losses,
}

impl Trial<'_> {
    /// `line` is the text of its first line.
    pub fn judge(&self, used: &Use, line: &str) -> Option<Violation> {
        let Verdict::Works(before) = self.without.evaluate(&used.scope, &used.steps) else {
            return None;
        };
        let (old, scope) = (before.first()?, self.merged.same_scope(&used.scope)?);
        let name = match used.steps.iter().rfind(|it| !matches!(it, Step::Call(_)))? {
            Step::Name(name) => name,
            Step::Import(origin) => &origin.name,
            _ => return None,
        };
        let stem = || old.path().split(['/', '.']).any(|it| self.losses.names.contains(it));
        if !([name, &old.decl().name].iter().any(|it| self.losses.names.contains(*it))
            || old.is_root() && stem())
        {
            return None;
        }
        let place = |it: &DeclRef| format!("{}:{}", it.path(), it.decl().line.max(1));
        let (what, now) = match self.merged.evaluate(&scope, &used.steps) {
            Verdict::Refused(callee, why) => {
                (format!("changed it at {}, and it now {why}", place(&callee)), Some(callee))
            }
            Verdict::Works(now) if now.iter().all(|it| is_shut_off(old, it, used)) => {
                (format!("made it private at {}", place(now.first()?)), None)
            }
            Verdict::Works(now) => {
                let (new, why) = (now.first()?, shifted_argument(&before, &now, used)?);
                (format!("changed it at {}, and it now {why}", place(new)), Some(new.clone()))
            }
            Verdict::Absent(owner) if self.is_gone(used, old, name, owner.as_deref()) => {
                self.describe_loss(old, &place)
            }
            Verdict::Dangling(import)
                if self.led_somewhere(&import) && self.is_gone(used, old, name, None) =>
            {
                self.describe_loss(old, &place)
            }
            _ => return None,
        };
        let owner = old
            .parent()
            .filter(|it| it.decl().kind != Kind::Module)
            .map(|it| it.decl().name.clone());
        let own = if old.is_root() { name } else { &old.decl().name };
        Some(Violation {
            line: Some(*used.lines.start()),
            symbol: Some(old.qualified(&owner.filter(|it| it != own).unwrap_or_default(), own)),
            expected: now.map(|it| it.signature()),
            found: Some(used.scope.display_text(line)),
            ..Violation::new(used.scope.path(), what)
        })
    }

    fn describe_loss(
        &self,
        old: &DeclRef,
        place: &dyn Fn(&DeclRef) -> String,
    ) -> (String, Option<DeclRef>) {
        if let Some(kept) = self.merged.same_scope(old).filter(|it| it.path() == old.path()) {
            return (
                format!("took away the way to it, though it is still at {}", place(&kept)),
                None,
            );
        }
        let (name, owner) = (&old.decl().name, old.parent());
        let scopes = Vec::from_iter(owner.as_ref().and_then(|it| self.merged.same_scope(it)));
        let is_renamed = |it: &DeclRef| {
            owner
                .as_ref()
                .is_some_and(|owner| owner.decl().member_indexes(&it.decl().name).is_empty())
                && it.decl().head == old.decl().head.replacen(name, &it.decl().name, 1)
        };
        let heir = scopes
            .iter()
            .flat_map(DeclRef::members)
            .find(is_renamed)
            .or_else(|| most_similar(name, old, &scopes));
        let instead = heir.as_ref().map(|it| format!(", where `{}` is new", it.decl().name));
        (format!("removed it from {}{}", place(old), instead.unwrap_or_default()), heir)
    }

    /// Whether the same import was there before, rather than being one of another package's now.
    fn led_somewhere(&self, import: &DeclRef) -> bool {
        let scope = import.parent().and_then(|it| self.without.same_scope(&it));
        scope.is_some_and(|it| {
            it.members_named(&import.decl().name).any(|it| it.decl().origin == import.decl().origin)
        })
    }

    /// Whether nothing that the resolver cannot see may have taken the place of `old`.
    fn is_gone(&self, used: &Use, old: &DeclRef, name: &str, owner: Option<&Shape>) -> bool {
        let rules = old.language().rules();
        let is_member = old.parent().is_some_and(|it| it.decl().kind != Kind::Module);
        let own_type = || self.merged.same_scope(&old.parent()?).map(|it| self.merged.shape(&it));
        let searched = if owner.is_none() && is_member { own_type() } else { None };
        if let Some(shape) = owner.or(searched.as_ref()) {
            let was = self.without.same_scope(&shape.decl);
            let is_decorated_anew = was
                .is_none_or(|it| it.decl().qualifiers.len() < shape.decl.decl().qualifiers.len());
            // A static member overrides none, nor does an unmarked one where that has to be marked.
            let may_be_inherited = shape.inherits_unknown()
                && !old.decl().has_mark("static")
                && (!rules.marks_overrides || old.decl().has_mark(mark::OVERRIDE));
            let is_universal =
                rules.universal_members.iter().any(|(it, _)| *it == name) || name.starts_with("__");
            let catches_all =
                CATCH_ALLS.iter().chain(&[""]).any(|it| shape.named(it).next().is_some());
            if is_decorated_anew
                || may_be_inherited
                || is_universal
                || catches_all
                || self.losses.gained.contains(name)
            {
                return false;
            }
        } else if rules.builtins.contains(&name)
            && used.steps.len() == 1
            && used.scope.members_named(name).all(|it| it.decl().kind != Kind::Reexport)
        {
            return false;
        }
        ![old.path(), used.scope.path()].iter().any(|path| self.may_declare_unseen(path, name))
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
            || file.members_named(CATCH_ALLS[0]).next().is_some()
            || file.members_named("").any(is_unreadable)
        {
            return true;
        }
        let (old, new) =
            (self.without.text(path), outline(file.language(), &self.merged.text(file.path())));
        let (old, mut understood) =
            (HashSet::<_>::from_iter(old.lines().map(str::trim)), HashSet::new());
        add_lines(file.decl(), &mut understood);
        let is_import = file.members_named(name).next().is_some();
        let mut lines = new
            .lines()
            .zip(1..)
            .filter(|(line, at)| !old.contains(line.trim()) && !understood.contains(at));
        !is_import && lines.any(|(line, _)| words(line).any(|word| word == name))
    }
}

fn add_lines(decl: &Decl, lines: &mut HashSet<usize>) {
    for member in decl.members.iter().filter(|it| it.kind != Kind::Unreadable) {
        lines.insert(member.line);
        add_lines(member, lines);
    }
}

/// Whether the declaration that was public is now private to a file that the use is not in.
fn is_shut_off(old: &DeclRef, now: &DeclRef, used: &Use) -> bool {
    let (rules, owner) = (now.language().rules(), now.parent());
    let is_private = match &now.decl().visibility {
        Visibility::Limited(word) => {
            word == "private" && !owner.is_some_and(|it| it.decl().partial)
        }
        Visibility::Unstated => {
            let is_exported = |it: DeclRef| {
                it.decl().kind == Kind::Reexport
                    && it.decl().origin.as_ref().is_some_and(|it| it.name == now.decl().name)
            };
            rules.is_structural
                && rules.enforces_privacy
                && owner.is_some_and(|it| it.is_root() && !it.members().any(is_exported))
        }
        Visibility::Public | Visibility::DefaultExport => false,
    };
    is_private
        && old.decl().visibility == Visibility::Public
        && old.key() == now.key()
        && now.path() != used.scope.path()
}

/// A new required parameter can take an argument that was meant for an optional one after it.
fn shifted_argument(before: &[DeclRef], now: &[DeclRef], used: &Use) -> Option<String> {
    let ([old], [new], Some(Step::Call(arguments))) = (before, now, used.steps.last()) else {
        return None;
    };
    // Among overloads, only the types of the arguments tell which is meant.
    let (was, is) = old
        .decl()
        .params
        .as_ref()
        .zip(new.decl().params.as_ref())
        .filter(|_| !old.language().rules().overloads)?;
    let mut filled = was.iter().zip(is).skip(old.implicit_params()).take(arguments.positional);
    let (meant, taken) = filled.find(|(a, b)| a.name != b.name)?;
    let is_new = taken.is_required() && was.iter().all(|it| it.name != taken.name);
    let name =
        meant.name.as_ref().filter(|_| is_new && is.iter().any(|it| it.name == meant.name))?;
    Some(format!("needs `{}` before `{name}`", taken.text.trim()))
}
