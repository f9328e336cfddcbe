//! Pairs each wanted declaration with the code that comes closest, and reports the differences.

mod candidates;
mod requirements;

pub use requirements::Requirement;
use requirements::{requirements, same_name_decls};

use super::Violation;
use super::compare::{SignatureComparison, describe_wrong_kind, kind_fits, status_fault};
use super::decl_ref::DeclRef;
use super::model::{DeclStatus, Kind};
use super::source_tree::SourceTree;
use super::suggest::Suggester;

pub struct Matcher<'a> {
    pub tree: &'a SourceTree<'a>,
    /// The path to report when no one file is at fault.
    pub key: &'a str,
    /// The key itself names test code, so declarations in tests count.
    pub wants_tests: bool,
    pub suggester: Suggester<'a>,
}

/// The outcome of comparing one candidate with a requirement.
struct CandidateResult {
    /// The number of differences in its own signature. The closest candidate is the one reported.
    distance: usize,
    violations: Vec<Violation>,
}

impl Matcher<'_> {
    fn is_eligible(&self, status: DeclStatus) -> bool {
        status != DeclStatus::TestOnly || self.wants_tests
    }

    /// Checks the members of `wanted` against those of `scopes` taken together.
    pub fn check_members(
        &self,
        wanted: &DeclRef,
        scopes: &[DeclRef],
        owner: &str,
    ) -> Vec<Violation> {
        let mut violations = Vec::new();
        for requirement in requirements(wanted, owner) {
            let mut found = self.check_requirement(&requirement, scopes);
            if !found.is_empty() && wanted.is_root() {
                let wider = self.widened_scopes(&requirement, scopes);
                if wider.len() > scopes.len() {
                    found = self.check_requirement(&requirement, &wider);
                }
            }
            violations.extend(found);
        }
        violations
    }

    fn check_requirement(&self, requirement: &Requirement, scopes: &[DeclRef]) -> Vec<Violation> {
        let wanted = requirement.wanted.decl();
        let candidates = self.candidates(requirement, scopes);
        let (fitting, others): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|found| kind_fits(wanted, found));
        let mut best: Option<CandidateResult> = None;
        for found in &fitting {
            let result = self.check_candidate(requirement, found, &fitting);
            if result.violations.is_empty() {
                return self.check_conditional_variants(requirement, found, &fitting);
            }
            // Matching `impl` blocks are checked as one, so the remaining candidates would give the
            // same result.
            let is_settled = wanted.kind == Kind::Impl
                && result.distance == 0
                && found.status() == DeclStatus::Valid;
            let rank = |result: &CandidateResult| (result.distance, result.violations.len());
            let result = if is_another_overload(&requirement.wanted, found) {
                let message = format!("`{}`: this overload is missing", requirement.symbol);
                let violation = Violation {
                    line: Some(found.decl().line),
                    ..requirement.violation(found.path(), message)
                };
                CandidateResult { distance: usize::MAX, violations: vec![violation] }
            } else {
                result
            };
            if best.as_ref().is_none_or(|best| rank(&result) < rank(best)) {
                best = Some(result);
            }
            if is_settled {
                break;
            }
        }
        match (best, others.first()) {
            (Some(best), _) => best.violations,
            (None, Some(other)) => {
                vec![
                    requirement
                        .violation_at(other, &describe_wrong_kind(wanted, other, "the contract")),
                ]
            }
            // Go has no `impl` block to report as missing, so each method is reported by name.
            (None, None)
                if wanted.kind == Kind::Impl
                    && wanted.ty.is_none()
                    && !wanted.members.is_empty() =>
            {
                self.check_members(&requirement.wanted, &[], &requirement.symbol)
            }
            (None, None) => vec![self.suggester.explain_missing(requirement, scopes, self.key)],
        }
    }

    fn differences(&self, wanted: &DeclRef, found: &DeclRef, parts: &[DeclRef]) -> Vec<String> {
        let differences = SignatureComparison::with_contract(wanted, found).differences(parts);
        differences.into_iter().map(|difference| difference.text).collect()
    }

    fn check_candidate(
        &self,
        requirement: &Requirement,
        found: &DeclRef,
        candidates: &[DeclRef],
    ) -> CandidateResult {
        let (wanted, decl) = (requirement.wanted.decl(), found.decl());
        let is_impl = decl.kind == Kind::Impl;
        let is_part = |other: &&DeclRef| {
            let part = other.decl();
            part.partial
                && self.is_eligible(part.status)
                && part.kind == decl.kind
                && if is_impl {
                    self.differences(&requirement.wanted, other, &[]).is_empty()
                } else {
                    part.generics.len() == decl.generics.len()
                }
        };
        let mut differences =
            if is_impl { self.differences(&requirement.wanted, found, &[]) } else { Vec::new() };
        let mut parts: Vec<_> = if decl.partial && differences.is_empty() {
            candidates.iter().filter(is_part).cloned().collect()
        } else {
            Vec::new()
        };
        if !is_impl {
            differences = self.differences(&requirement.wanted, found, &parts);
        }
        if parts.is_empty() {
            parts.push(found.clone());
        }
        let distance = differences.len()
            + usize::from(
                wanted.params.as_ref().map(Vec::len) != decl.params.as_ref().map(Vec::len),
            );
        let is_excused = match found.status() {
            DeclStatus::MissingBody => wanted.status == DeclStatus::MissingBody,
            // A contract that lists methods is about those, and they are checked one by one.
            DeclStatus::Placeholder => {
                wanted.kind == Kind::Reexport || (is_impl && !wanted.members.is_empty())
            }
            _ => self.wants_tests,
        };
        differences.extend(status_fault(found).filter(|_| !is_excused).map(str::to_owned));
        let mut violations = Vec::new();
        if !differences.is_empty() {
            violations.push(requirement.violation_at(found, &differences.join("; ")));
        }
        if wanted.kind == decl.kind && self.is_eligible(decl.status) {
            if !wanted.members.is_empty() {
                let scopes: Vec<_> =
                    parts.iter().filter_map(|part| self.tree.member_scope(part)).collect();
                violations.extend(self.check_members(
                    &requirement.wanted,
                    &scopes,
                    &requirement.symbol,
                ));
            }
            if !wanted.allows_more_members {
                violations.extend(unlisted_members(requirement, &parts));
            }
        }
        CandidateResult { distance, violations }
    }

    /// Callers get whichever variant their platform has, so each must be one that is wanted.
    fn check_conditional_variants(
        &self,
        requirement: &Requirement,
        matched: &DeclRef,
        candidates: &[DeclRef],
    ) -> Vec<Violation> {
        let same_named = same_name_decls(&requirement.wanted);
        for variant in requirement.wanted.variants(matched, candidates) {
            let mut results = Vec::new();
            for decl in &same_named {
                let alternative = Requirement {
                    name: requirement.name.clone(),
                    wanted: decl.clone(),
                    symbol: requirement.symbol.clone(),
                };
                results.push(self.check_candidate(&alternative, variant, candidates).violations);
            }
            if let Some(closest) =
                results.into_iter().min_by_key(Vec::len).filter(|violations| !violations.is_empty())
            {
                return closest;
            }
        }
        Vec::new()
    }
}

/// Whether `found` is exactly one of the other wanted overloads. If so, this overload is missing
/// rather than different.
fn is_another_overload(wanted: &DeclRef, found: &DeclRef) -> bool {
    let (head, other) = (&wanted.decl().head, &found.decl().head);
    let siblings =
        wanted.parent().filter(|_| wanted.decl().kind == Kind::Function && head != other);
    siblings.is_some_and(|owner| {
        owner.members_named(&wanted.decl().name).any(|sibling| sibling.decl().head == *other)
    })
}

/// The public members that a closed list leaves out.
fn unlisted_members(requirement: &Requirement, parts: &[DeclRef]) -> Vec<Violation> {
    let wanted = requirement.wanted.decl();
    let mut violations = Vec::new();
    let mut lists = None;
    for part in parts {
        let closed_kinds = if wanted.closed_member_kinds.is_empty() {
            part.decl().closed_member_kinds
        } else {
            wanted.closed_member_kinds
        };
        if closed_kinds.is_empty() {
            continue;
        }
        let lists = lists.get_or_insert_with(|| {
            if wanted.partial {
                same_name_decls(&requirement.wanted)
            } else {
                vec![requirement.wanted.clone()]
            }
        });
        for member in part.members() {
            let decl = member.decl();
            let listed = || {
                lists.iter().any(|list| {
                    list.decl().allows_more_members
                        || !list.decl().member_indexes(&decl.name).is_empty()
                })
            };
            let what = if decl.kind == Kind::Unreadable {
                format!("it has a syntax error on line {}", decl.line)
            } else if closed_kinds.contains(&decl.kind)
                && decl.is_public_api()
                && !decl.outside_closed_list
                && !listed()
            {
                format!(
                    "it has `{}`, which the contract does not list (end the list with `...` to allow more)",
                    decl.name
                )
            } else {
                continue;
            };
            violations
                .push(Violation { expected: None, ..requirement.violation_at(&member, &what) });
        }
    }
    violations
}
