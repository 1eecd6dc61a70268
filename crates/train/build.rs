//! Compiles `src/quiet.cpp`.

fn main() {
    println!("cargo::rerun-if-changed=src/quiet.cpp");
    // The whole archive, since LightGBM has weak definitions and would never ask for these.
    cc::Build::new()
        .cpp(true)
        .file("src/quiet.cpp")
        .link_lib_modifier("+whole-archive")
        .compile("skewless_quiet");
}
