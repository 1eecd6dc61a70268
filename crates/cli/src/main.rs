//! The `skewless` binary. The Python package runs the same command from the library beside this.

use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    skewless_cli::main(std::env::args_os()).into()
}
