//! A slice can harm only itself, and "tested" is true.

mod accidents;
mod confinement;
mod steering;
mod teardown;
mod verify;
mod watching;

use crate::common::each;

/// Loose refs, packed ones and a reftable: the options of `git init`, and a command for afterwards.
const REF_FORMATS: [(&str, &str); 3] =
    [("", "true"), ("", "git pack-refs --all"), ("--ref-format=reftable", "true")];
