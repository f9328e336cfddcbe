//! Whether a use is proved to be outdated, and by what.

use super::evaluate::Verdict;
use super::is_javascript;
use super::losses::Losses;
use super::steps::{Step, Use};
use crate::contract::Violation;
use crate::contract::decl_ref::DeclRef;
use crate::contract::model::{Kind, Visibility};
use crate::contract::source_tree::SourceTree;
use crate::contract::suggest::most_similar;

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
            Verdict::Refused(callee, _)
                if is_javascript(scope.path()) || self.may_have_overload(used, &callee) =>
            {
                return None;
            }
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
        let heir = scopes
            .iter()
            .flat_map(DeclRef::members)
            .find(|it| is_renamed(old, it))
            .or_else(|| most_similar(name, old, &scopes));
        let instead = heir.as_ref().map(|it| format!(", where `{}` is new", it.decl().name));
        (format!("removed it from {}{}", place(old), instead.unwrap_or_default()), heir)
    }
}

/// Whether `now` is new, and written as `old` was but for its name.
pub fn is_renamed(old: &DeclRef, now: &DeclRef) -> bool {
    let (was, is) = (old.decl(), now.decl());
    old.parent().is_some_and(|owner| owner.decl().member_indexes(&is.name).is_empty())
        && is.head == was.head.replacen(&was.name, &is.name, 1)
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
