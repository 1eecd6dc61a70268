//! `include_dir!` doesn't tell cargo which files it reads.

fn main() {
    println!("cargo::rerun-if-changed=console");
}
