//! The tests that drive the real binary against real git repositories.

mod common;
