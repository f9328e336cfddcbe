//! A slice can harm only itself, and "tested" is true.

mod accidents;
mod confinement;
mod private_copy;
mod steering;
mod teardown;
mod verify;
mod watching;
mod weakening;

use crate::common::{Sandbox, each};

/// The options of `git init` for a way to store refs, and a command for when they are all made.
type RefFormat = (&'static str, &'static str);

/// Loose refs, packed ones and, since git 2.45, a reftable.
fn ref_formats() -> Vec<RefFormat> {
    let version = Sandbox::empty("").sh("git version");
    let minor: u32 = version.split('.').nth(1).unwrap().parse().unwrap();
    let has_reftable = !version.starts_with("git version 2.") || minor >= 45;
    let reftable = has_reftable.then_some(("--ref-format=reftable", "true"));
    [("", "true"), ("", "git pack-refs --all")].into_iter().chain(reftable).collect()
}
