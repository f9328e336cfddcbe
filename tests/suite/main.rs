//! The tests that drive the real binary against real git repositories.

mod api;
mod claude;
mod cli;
mod cli_docs;
mod cli_json;
mod cli_schema;
mod common;
mod crash;
mod doc_examples;
mod flow;
mod hazards;
mod isolation;
mod layers;
mod library;
mod life_cycle;
mod merging;
mod model;
mod run;
mod spares;
mod systems;
