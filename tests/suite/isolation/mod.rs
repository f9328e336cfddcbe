//! A slice can harm only itself, and "tested" is true.

mod steering;

mod verify;

mod watching;

mod teardown;
