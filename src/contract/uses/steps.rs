//! A use, as the steps that lead to it from a declared name.

use std::ops::RangeInclusive;

use crate::contract::decl_ref::DeclRef;
use crate::contract::model::Origin;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Name(String),
    /// A name that is imported within a function.
    Import(Origin),
    /// The type that the enclosing method belongs to.
    OwnType,
    /// The class that the type so far extends.
    Base,
    /// A value of the type so far.
    Instance,
    Unwrap,
    Call(Arguments),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Arguments {
    pub positional: usize,
    pub keywords: Vec<String>,
    /// Some argument stands for any number of them.
    pub is_open: bool,
}

pub struct Use {
    pub steps: Vec<Step>,
    /// The module, type or `impl` that it is in.
    pub scope: DeclRef,
    pub lines: RangeInclusive<usize>,
}
