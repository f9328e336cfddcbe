//! Compares two lists of parameters.

use super::{Effect, SignatureComparison, binding_term};
use crate::contract::model::{Decl, Kind, Param};
use crate::contract::term::Term;

/// Types that take any value.
const TOP_TYPES: [&str; 5] = ["any", "unknown", "Any", "object", "Object"];

/// Whether it is a Python method that takes no instance.
pub fn is_unbound(decl: &Decl) -> bool {
    decl.has_mark("staticmethod") || decl.has_mark("classmethod")
}

/// A wanted parameter and the one found for it, with the position of the former or else the latter.
type Pair<'p> = (usize, Option<&'p Param>, Option<&'p Param>);

impl SignatureComparison<'_> {
    pub(super) fn compare_params(&mut self, wanted: &Decl, found: &Decl) {
        let Some(asked) = &wanted.params else { return };
        let given = found.params.as_deref().unwrap_or_default();
        let implicit = [self.wanted.implicit_params(), self.found.implicit_params()];
        let lacks_self = implicit == [1, 0] && !found.has_mark("staticmethod");
        let pairs = if self.is_frozen() && !lacks_self {
            pair_as_callers_do(asked, given, implicit)
        } else {
            (0..asked.len().max(given.len())).map(|at| (at, asked.get(at), given.get(at))).collect()
        };
        for (at, a, b) in pairs {
            let what = format!("parameter {}", at + 1);
            let effect = match (a, b) {
                (Some(a), Some(b)) => {
                    let is_named = self.name_matches(a, b, asked);
                    let Some(effect) = self.param_difference(a, b, is_named) else { continue };
                    self.report_param(effect, &what, a, b);
                    effect
                }
                (Some(a), None) => {
                    self.report_absent(Effect::Breaks, &format!("{what} is missing"), &a.text);
                    Effect::Breaks
                }
                (None, Some(b)) => {
                    let takes_from_rest = is_placed(b) && asked.iter().any(|it| it.mode == "*");
                    let breaks = b.is_required() || takes_from_rest;
                    let effect = if breaks { Effect::Breaks } else { Effect::AcceptsMore };
                    let text = self.found.display_text(&b.text);
                    self.report(effect, format!("{what}, `{text}`, is not in {}", self.source));
                    effect
                }
                (None, None) => continue,
            };
            // After one is added or dropped, all that follow it differ too.
            if asked.len() != given.len() && (effect == Effect::Breaks || !self.is_frozen()) {
                break;
            }
        }
    }

    fn report_param(&mut self, effect: Effect, what: &str, a: &Param, b: &Param) {
        if a.mode != b.mode && (a.mode.ends_with("-only") || b.mode.ends_with("-only")) {
            let [a, b] = [a, b].map(|it| if it.mode.is_empty() { "plain" } else { &it.mode });
            return self.report(effect, format!("{what} is {b}, in {} it is {a}", self.source));
        }
        let shown = match &b.ty {
            Some(ty) if ty.non_binding && !self.type_matches(&a.ty, &b.ty) => {
                format!("{what}, of type `{}`, is", ty.text)
            }
            None if binding_term(&a.ty).is_some() => {
                format!("{what}, whose type is not written, is")
            }
            _ => format!("{what} is"),
        };
        self.report_mismatch(effect, &shown, &b.text, &a.text);
    }

    /// `None` if there is none.
    fn param_difference(&self, wanted: &Param, found: &Param, is_named: bool) -> Option<Effect> {
        let is_typed = self.type_matches(&wanted.ty, &found.ty);
        let keeps_default = self.value_matches(&wanted.default, &found.default);
        let is_passed_so = wanted.mode == found.mode && wanted.optional == found.optional;
        let may_be_passed_so = (wanted.mode == found.mode
            || (wanted.mode.ends_with("-only") && found.mode.is_empty()))
            && (found.optional || !wanted.optional);
        if !(is_named && keeps_default && may_be_passed_so) {
            Some(Effect::Breaks)
        } else if is_typed {
            (!is_passed_so).then_some(Effect::AcceptsMore)
        } else {
            Some(if self.is_wider(wanted, found) {
                Effect::AcceptsMore
            } else {
                self.type_effect()
            })
        }
    }

    fn is_wider(&self, wanted: &Param, found: &Param) -> bool {
        fn operands(term: &Term) -> &[Term] {
            if let Term::Set("|", parts) = term { parts } else { std::slice::from_ref(term) }
        }
        let Some((a, b)) = wanted.ty.as_ref().zip(found.ty.as_ref()) else { return false };
        let (a, b, is_top) =
            (operands(&a.term), operands(&b.term), TOP_TYPES.contains(&b.text.as_str()));
        is_top || a.iter().all(|a| b.binary_search(a).is_ok() && b.len() > 1)
    }

    fn name_matches(&self, wanted: &Param, found: &Param, all_wanted: &[Param]) -> bool {
        let by_name = self.found.language().rules().has_named_arguments;
        match (wanted.name.as_deref(), found.name.as_deref()) {
            (Some(a), Some(b)) => {
                // A leading underscore only marks a parameter as unused. It changes the interface
                // only in languages where callers can pass arguments by name.
                let unused = !by_name
                    && (b == "_" || a.trim_start_matches('_') == b.trim_start_matches('_'));
                // A record's parameters name its members. A name that moves shows a swap, which
                // callers notice even if the types agree.
                let is_unseen = self.is_frozen()
                    && self.wanted.decl().kind != Kind::Struct
                    && !(by_name && wanted.can_be_named())
                    && all_wanted.iter().all(|other| other.name != found.name);
                a == b || a == "_" || unused || is_unseen
            }
            (None, None) if binding_term(&wanted.ty).is_none() => {
                wanted.destructured_keys.iter().all(|key| found.destructured_keys.contains(key))
            }
            (None, Some(_)) => {
                binding_term(&wanted.ty).is_some()
                    || wanted.destructured_keys.is_empty()
                    || self.is_frozen()
            }
            _ => true,
        }
    }
}

fn is_placed(param: &Param) -> bool {
    !matches!(param.mode.as_str(), "keyword-only" | "*" | "**")
}

/// Pairs by position the parameters that are passed so, and the others by name or by kind.
/// `implicit` are the numbers of leading ones that no caller passes.
fn pair_as_callers_do<'p>(
    wanted: &'p [Param],
    found: &'p [Param],
    implicit: [usize; 2],
) -> Vec<Pair<'p>> {
    let mut left: Vec<_> = found.iter().enumerate().skip(implicit[1]).collect();
    let mut pairs = Vec::new();
    for (at, a) in wanted.iter().enumerate().skip(implicit[0]) {
        let partner = left.iter().position(|(_, b)| match a.mode.as_str() {
            "*" | "**" => b.mode == a.mode,
            "keyword-only" => b.name == a.name,
            _ => is_placed(b) || b.name == a.name,
        });
        pairs.push((at, Some(a), partner.map(|partner| left.remove(partner).1)));
    }
    pairs.extend(left.into_iter().map(|(at, b)| (at, None, Some(b))));
    pairs
}
