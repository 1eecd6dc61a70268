//! Random programs, from `programs.py`. `PROGRAMS=500` tries more.

use crate::support::{compare_with_cpython, python};

#[test]
fn random_programs_do_what_they_do_in_cpython() {
    let files = std::env::var("PROGRAMS").map_or(8, |count| count.parse().unwrap());
    let mut answered = 0;
    for seed in 0..files {
        let text = python("programs.py", seed, "");
        let compared = std::panic::catch_unwind(|| compare_with_cpython(&text, 40));
        answered +=
            compared.unwrap_or_else(|_| panic!("see `programs.py {seed}`")).values().sum::<usize>();
    }
    assert!(answered > files * 100, "only {answered} rows raised nothing");
}
