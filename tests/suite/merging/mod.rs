//! Files that two sides changed.
