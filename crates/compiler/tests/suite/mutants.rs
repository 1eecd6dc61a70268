//! The corpus, with words changed at random. `MUTANTS=5000` tries more.

use skewless_compiler::compile;
use skewless_core::Kind;

use crate::support::file;

const FILES: [&str; 6] = [
    include_str!("../corpus/arrays.py"),
    include_str!("../corpus/calendars.py"),
    include_str!("../corpus/containers.py"),
    include_str!("../corpus/control.py"),
    include_str!("../corpus/patterns.py"),
    include_str!("../corpus/vectors.py"),
];

/// One transform of a file, after the rest of that file, with two of its words changed for others.
fn mutant(random: &mut fastrand::Rng) -> String {
    let is_word = |it: char| it.is_alphanumeric() || it == '_';
    let parts = random.choice(FILES).unwrap().split("\n\n\n");
    let (transforms, rest): (Vec<_>, Vec<_>) = parts.partition(|it| it.starts_with("@transform"));
    let (head, body) = random.choice(transforms).unwrap().split_once(":\n").unwrap();
    let chars = Vec::from_iter(body.chars());
    let mut pieces =
        Vec::from_iter(chars.chunk_by(|a, b| is_word(*a) && is_word(*b)).map(String::from_iter));
    let words = Vec::from_iter((0..pieces.len()).filter(|at| pieces[*at].starts_with(is_word)));
    for _ in 0..2 {
        let [to, from] = [(); 2].map(|()| *random.choice(&words).unwrap());
        let odd = ["None", "[]", "()", "0.5", "''", "True", "len", "iter([1])", "{1}"];
        pieces[to] =
            if random.bool() { pieces[from].clone() } else { random.choice(odd).unwrap().into() };
    }
    format!("{}\n{head}:\n{}", rest.join("\n"), pieces.concat())
}

#[test]
fn a_mutant_is_refused_or_gives_a_valid_module() {
    let count = std::env::var("MUTANTS").map_or(300, |count| count.parse().unwrap());
    let (mut random, mut valid) = (fastrand::Rng::with_seed(1), 0);
    for text in (0..count).map(|_| mutant(&mut random)) {
        match compile(&file("file", &text), &[]) {
            Ok(module) => {
                assert!(wasmparser::validate(&module.unwrap()).is_ok(), "{text}");
                valid += 1;
            }
            Err(error) => assert!(error.kind() == Kind::Definition, "{error}\n{text}"),
        }
    }
    assert!(valid > count / 50, "only {valid} compiled");
}
