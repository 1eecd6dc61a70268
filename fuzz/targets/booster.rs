#![no_main]

use skewless_forest::{Forest, Scratch};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(forest) = Forest::parse(text) else { return };
    let (features, outputs) = (forest.feature_names().len(), forest.outputs());
    let awkward = [0.0, f64::NAN, -1.0, 3.0, f64::INFINITY, 1e300, 0.5];
    // One row and many take different kernels, which must agree.
    let [one, many] = [1, 200].map(|rows| {
        let matrix: Vec<_> = (0..features * rows)
            .map(|at| awkward[(at / rows + at % rows) % awkward.len()])
            .collect();
        let mut scores = vec![0.0; rows * outputs];
        forest.predict_raw(&matrix, rows, &mut scores, &mut Scratch::default());
        forest.link(&mut scores);
        scores
    });
    assert!(
        one.iter().zip(many).all(|(a, b)| a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()))
    );
    forest.contributions(&vec![1.0; features], 1, &mut vec![0.0; outputs * (features + 1)]).ok();
    forest.importances();
});
