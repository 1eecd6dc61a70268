//! What the bins of a training profile are called.

use std::collections::BTreeSet;

use skewless_core::{Type, format, time};

use crate::Distribution;

/// The labels, and each code's bin.
pub(crate) fn categories(
    commonest: &[f64],
    vocabulary: &[serde_json::Value],
) -> (Vec<String>, Option<Vec<u32>>) {
    let mut codes = vec![commonest.len() as u32; vocabulary.len()];
    let label = |(bin, code): (usize, &f64)| {
        let code = *code as usize;
        codes.get_mut(code).into_iter().for_each(|to| *to = bin as u32);
        vocabulary.get(code).map_or_else(String::new, |value| {
            format::excerpt(&value.as_str().map_or_else(|| value.to_string(), str::to_owned))
                .into_owned()
        })
    };
    let labels = commonest.iter().enumerate().map(label).chain(["other".to_owned()]).collect();
    (labels, Some(codes))
}

/// Edges are written as values of the type, as briefly as tells the bins apart.
pub(crate) fn ranges(training: &Distribution, ty: Type) -> Vec<String> {
    /// The lengths of a time to the day, minute, second and microsecond.
    const TIME_LENGTHS: [usize; 4] = [10, 16, 19, 26];
    match ty {
        Type::Bool => truths(&training.bins),
        Type::Int => bounded(training, |edge| (edge.floor() + 0.0).to_string()),
        Type::Timestamp => briefest(TIME_LENGTHS.into_iter().map(|length| {
            bounded(training, |edge| {
                let full = time::display(edge.floor() as i64).to_string().replace('T', " ");
                full.trim_end_matches('Z').chars().take(length).collect()
            })
        })),
        _ => briefest((3..17).map(|decimals| bounded(training, |edge| rounded(edge, decimals)))),
    }
}

fn briefest(choices: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let mut labels = Vec::new();
    for choice in choices {
        labels = choice;
        if labels.iter().collect::<BTreeSet<_>>().len() == labels.len() {
            break;
        }
    }
    labels
}

fn rounded(edge: f64, decimals: usize) -> String {
    let short = format!("{edge:.decimals$e}").parse::<f64>().unwrap_or(edge) + 0.0;
    match short == 0.0 || (1e-4..1e9).contains(&short.abs()) {
        true => short.to_string(),
        false => format!("{short:e}"),
    }
}

fn truths(edges: &[f64]) -> Vec<String> {
    let bin_of = |x: f64| edges.iter().filter(|edge| **edge < x).count();
    let label = |bin| match (bin == bin_of(0.0), bin == bin_of(1.0)) {
        (true, true) => "any",
        (true, false) => "false",
        (false, true) => "true",
        (false, false) => "none",
    };
    (0..=edges.len()).map(label).map(str::to_owned).collect()
}

fn bounded(training: &Distribution, spell: impl Fn(f64) -> String) -> Vec<String> {
    let Distribution { bins: edges, counts, .. } = training;
    let is_one_value =
        |bin: usize| (1..edges.len()).contains(&bin) && edges[bin - 1].next_up() == edges[bin];
    let label = |(bin, &edge): (usize, &f64)| match bin {
        _ if is_one_value(bin) => spell(edge),
        _ if is_one_value(bin + 1) || (bin == 0 && counts[0] == 0) => {
            format!("< {}", spell(edge.next_up()))
        }
        _ => format!("≤ {}", spell(edge)),
    };
    let last = edges.last().map_or("any".into(), |edge| format!("> {}", spell(*edge)));
    edges.iter().enumerate().map(label).chain([last]).collect()
}
