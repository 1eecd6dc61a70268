//! What `fit` and `inspect` say of a bundle.

use skewless::Summary;
use skewless_core::format::{count, names};

use super::{lookups, percent, table};

#[cfg(feature = "train")]
pub fn fitted(summary: &Summary, path: &std::path::Path) -> String {
    format!("{}\nWrote {}", training(summary), path.display())
}

fn training(summary: &Summary) -> String {
    let Summary { model, objective, training, .. } = summary;
    let (trees, rows) = (count(summary.trees, "tree"), count(training.trained_on(), "row"));
    let how = if training.adopted {
        "trained elsewhere".to_owned()
    } else {
        format!("trained on {rows}")
    };
    let mut out = format!(
        "Model `{model}`: {objective}, {trees}{}, {how}\n",
        if training.stopped_early { " (stopped early)" } else { "" }
    );
    let purged = if training.is_refitted { 0 } else { training.purged };
    for (rows, why) in [
        (training.unlabelled.saturating_sub(training.immature), "with no label"),
        (training.immature, "as immature: too recent for an outcome to be known"),
        (purged, "whose outcomes reach into the time held out; `refit = true` trains on them"),
    ] {
        out.extend((rows > 0).then(|| format!("Left out {} {why}\n", count(rows, "row"))));
    }
    if !summary.classes.is_empty() {
        out += &format!("Classes: {}\n", names(&summary.classes));
    }
    if let Some(class) = &summary.positive_class {
        out += &format!("It predicts the probability of {}\n", names([class]));
    }
    let shown =
        |value: &Option<f64>| value.map_or("undefined".into(), |value| format!("{value:.5}"));
    let metrics = training.metrics.iter().map(|(name, value)| [name.clone(), shown(value)]);
    let measured = match training.adopted {
        true => format!("on {}", count(training.measured_on, "labelled row")),
        false if training.is_refitted => {
            format!("on {} held out, before the refit", count(training.held_out, "row"))
        }
        false => format!("on {} held out", count(training.held_out, "row")),
    };
    out += &table(&["metric", &measured], metrics);
    let folds = training.folds.iter().zip(1..).map(|(fold, number): (_, usize)| {
        let metrics = fold.metrics.iter().map(|(name, value)| format!("{name} {}", shown(value)));
        let held_out = format!("{} from {:.10}", count(fold.held_out, "row"), fold.from);
        [
            number.to_string(),
            count(fold.trained_on, "row"),
            held_out,
            fold.rounds.to_string(),
            Vec::from_iter(metrics).join(", "),
        ]
    });
    out += &table(&["fold", "trained on", "held out", "rounds", "metrics"], folds);

    let mut features: Vec<_> = summary.features.iter().collect();
    features.sort_by(|a, b| b.importance.total_cmp(&a.importance));
    let features = features.iter().map(|feature| {
        let ty = feature.categories.map_or_else(
            || feature.ty.to_string(),
            |size| format!("{} ({size} categories)", feature.ty),
        );
        [
            feature.name.clone(),
            ty,
            format!(
                "{} {}",
                percent(feature.importance),
                "#".repeat((feature.importance * 40.0).round() as usize)
            ),
        ]
    });
    out += &table(&["feature", "type", "importance (gain)"], features);

    out += &lookups(&training.lookups, &summary.tables);
    if summary.now == Some(false) {
        out += "\nEach request must bring its time, since an event is scored at its own (now = false).\n";
    }
    if !training.static_tables.is_empty() {
        out += &format!(
            "\nThese tables are static, so old rows were given today's values: {}\n",
            names(&training.static_tables)
        );
    }
    if !summary.cautions.is_empty() {
        out += &format!("\n{}\n", summary.cautions.join("\n"));
    }
    out
}

pub fn inspected(summary: &Summary) -> String {
    let Summary { hash, format, fitted_by, kernel, .. } = summary;
    let pairs = |pairs: &std::collections::BTreeMap<String, String>| {
        pairs.clone().into_iter().map(<[String; 2]>::from)
    };
    [
        format!("Bundle {hash}\nFormat {format}, fitted by Skewless {fitted_by}, scored here with {kernel}\n"),
        training(summary),
        table(&["request field", "type"], pairs(&summary.request)),
        table(&["derived", "as"], pairs(&summary.derive)),
        table(&["transform", "sha256"], pairs(&summary.transforms)),
        table(&["file", "bytes"], summary.files.iter().map(|(name, bytes)| [name.clone(), bytes.to_string()])),
        summary.sources.iter().map(|(path, text)| source(path, text)).collect(),
    ]
    .concat()
}

/// With the numbers that errors give its lines. A bundle's text mustn't command the terminal.
fn source(path: &str, text: &str) -> String {
    let plain = |text: &str| text.replace(|it: char| it.is_control() && it != '\t', " ");
    let line = |(line, number): (&str, usize)| {
        format!("{number:>5}  {}", plain(line)).trim_end().to_owned() + "\n"
    };
    format!("\n{}\n{}", plain(path), String::from_iter(text.lines().zip(1..).map(line)))
}
