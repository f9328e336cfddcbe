//! The `slicetree` command.

mod cli;

/// Parsing spends a fifth of its time in glibc's allocator. This one serves tree-sitter's C too.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
