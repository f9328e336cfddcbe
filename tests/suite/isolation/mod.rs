//! A slice can harm only itself, and "tested" is true.

mod accidents;
mod confinement;
mod private_copy;
mod steering;
mod teardown;
mod verify;
mod watching;
mod weakening;

use crate::common::{each, has_git};

/// The options of `git init` for a way to store refs, and a command for when they are all made.
type RefFormat = (&'static str, &'static str);

/// Loose refs, packed ones and, since git 2.45, a reftable.
fn ref_formats() -> Vec<RefFormat> {
    let reftable = has_git(45).then_some(("--ref-format=reftable", "true"));
    [("", "true"), ("", "git pack-refs --all")].into_iter().chain(reftable).collect()
}
