//! `frozen`, and calls that another slice has outdated.
