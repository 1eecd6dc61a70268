//! The label as LightGBM's numbers, and the objective that goes with it.

use std::cmp::Ordering;

use skewless_core::{Column, Error, Result, Type, Value, convert, format};
use skewless_train::{Params, choose_metrics};

use super::training_rows::{NamedColumn, TrainingRows};
use super::{classes, precision};

/// More classes than this is a column of something else. LightGBM grows a tree a round for each.
const MOST_CLASSES: usize = 1000;

pub(super) struct Label {
    /// A class's place, or a number less `offset`.
    pub values: Vec<f32>,
    pub offset: f64,
    /// Empty for numbers, and for a binary label of 0 and 1.
    pub classes: Vec<String>,
    pub outputs: usize,
}

/// A class is rare if fewer than one row in this many has it.
const RARE: usize = 10;

impl Label {
    /// Also settles `objective`, `num_class` and `metric`, where they are left open. `classes` are
    /// the label's values in order, if that is known, and `gated` the metrics that gates name.
    pub fn new(
        given: &TrainingRows,
        params: &mut Params,
        classes: &[String],
        gated: &[String],
    ) -> Result<Label> {
        let is_chosen = params.get("metric").is_some();
        let label = Label::encode(given, params, classes)?;
        // AUC says little of how well a rare class is found.
        let positives = label.values.iter().filter(|value| **value > 0.0).count();
        if !is_chosen
            && params.get("objective") == Some("binary")
            && (RARE * positives < label.values.len()
                || gated.iter().any(|metric| metric == "average_precision"))
        {
            params.set(
                "metric",
                format!("{},average_precision", params.get("metric").unwrap_or_default()),
            );
        }
        Ok(label)
    }

    fn encode(given: &TrainingRows, params: &mut Params, classes: &[String]) -> Result<Label> {
        let NamedColumn { name, column } =
            given.label.as_ref().expect("training rows have a label");
        if params.get("objective").is_none() {
            let objective = match (classes.len(), column.ty()) {
                (2, _) => "binary",
                (3.., _) => "multiclass",
                (_, Type::String) => check_not_numbers(name, column).map(|()| "multiclass")?,
                _ if column.iter().all(|value| matches!(value.number(), Some(0.0 | 1.0))) => {
                    "binary"
                }
                _ => "regression",
            };
            params.set_default("objective", objective);
        }
        choose_metrics(params);
        let objective = params.get("objective").unwrap_or_default().to_owned();
        if column.ty() == Type::Timestamp || column.ty().item().is_some() {
            let wanted = "numbers, bools or strings";
            return Err(unsuited(name, column, 0, &objective, wanted));
        }
        let has_several = matches!(&*objective, "multiclass" | "multiclassova")
            || params.get("num_class").is_some_and(|count| objective == "custom" && count != "1");
        match &*objective {
            _ if has_several => Label::of_several(name, column, params, classes),
            "lambdarank" | "rank_xendcg" if given.group.is_none() => Err(Error::definition(format!(
                "the objective `{objective}` ranks rows within groups, but the model has no `group`"
            ))
            .hint("add group = \"COLUMN\", naming what the candidates of one request share")),
            _ if classes.is_empty() => Label::of_numbers(name, column, params),
            _ if classes.len() == 2 && classes::takes_two(&objective) => {
                Label::of_known(name, column, classes, 1)
            }
            _ => Err(Error::definition(format!(
                "the model's `classes` lists {}, which the objective `{objective}` can't predict",
                classes.len()
            ))),
        }
    }

    fn of_numbers(name: &str, column: &Column, params: &Params) -> Result<Label> {
        let objective = params.get("objective").unwrap_or_default();
        let grades = params.get("label_gain").map_or(31, |gains| gains.split(',').count());
        let graded = format!("whole numbers from 0 to {}", grades - 1);
        let is_graded = objective == "lambdarank" || params.metrics().any(|name| name == "ndcg");
        let (takes, wanted, hint): (&dyn Fn(f64) -> bool, _, _) = match objective {
            "binary" => (
                &|x| x == 0.0 || x == 1.0,
                "bools, or 0 and 1",
                Some(
                    "for two other values, list them in the model's `classes`, the positive one last",
                ),
            ),
            _ if is_graded => (
                &|x| x.fract() == 0.0 && (0.0..grades as f64).contains(&x),
                &*graded,
                Some(
                    "a label is a grade of relevance, and `label_gain` under `lightgbm` lists each grade's gain: use fewer grades, or list more gains",
                ),
            ),
            "cross_entropy" | "cross_entropy_lambda" => {
                (&|x| (0.0..=1.0).contains(&x), "numbers from 0 to 1", None)
            }
            "poisson" | "gamma" | "tweedie" => {
                (&|x| (0.0..f32::INFINITY).contains(&(x as f32)), "finite numbers from 0 up", None)
            }
            _ => (&|x| (x as f32).is_finite(), "finite numbers", None),
        };
        // In text, the value to show is the one that kept the rest from being read as numbers.
        let refused =
            || column.iter().enumerate().filter(|(_, value)| !value.number().is_some_and(takes));
        if let Some((row, _)) =
            refused().find(|(_, value)| !is_numeric_text(*value)).or_else(|| refused().next())
        {
            let error = unsuited(name, column, row, objective, wanted);
            return Err(hint.into_iter().fold(error, Error::hint));
        }
        let numbers: Vec<_> = column.iter().filter_map(|value| value.number()).collect();
        let offset = precision::offset(name, &numbers, params)?;
        let values = numbers.iter().map(|x| (x - offset) as f32).collect();
        Ok(Label { values, offset, classes: Vec::new(), outputs: 1 })
    }

    fn of_known(name: &str, column: &Column, classes: &[String], outputs: usize) -> Result<Label> {
        let place = |(row, value): (usize, Value<'_>)| {
            classes::position(classes, value).map(|place| place as f32).ok_or_else(|| {
                let (value, classes) = (format::text(value), format::names(classes));
                let value = format::excerpt(&value);
                Error::input(format!(
                    "the label `{name}` is `{value}`, but the classes are {classes}"
                ))
                .in_row(row)
            })
        };
        let values = column.iter().enumerate().map(place).collect::<Result<_>>()?;
        Ok(Label { values, offset: 0.0, classes: classes.to_vec(), outputs })
    }

    /// For an objective with an output for each class.
    fn of_several(
        name: &str,
        column: &Column,
        params: &mut Params,
        classes: &[String],
    ) -> Result<Label> {
        let label = match classes {
            [] => Label::of_sorted(name, column)?,
            _ => Label::of_known(name, column, classes, classes.len())?,
        };
        let count = label.outputs.to_string();
        params.set_default("num_class", &count);
        match params.get("num_class") {
            Some(stated) if stated != count => Err(Error::input(format!(
                "the label `{name}` has {count} classes, but `num_class` is {stated}"
            ))
            .hint("leave `num_class` out")),
            _ => Ok(label),
        }
    }

    fn of_sorted(name: &str, column: &Column) -> Result<Label> {
        let mut classes = Vec::new();
        for value in column.iter() {
            if let Err(place) = classes.binary_search_by(|class| order(*class, value)) {
                classes.insert(place, value);
            }
            if classes.len() > MOST_CLASSES {
                return Err(Error::input(format!(
                    "the label `{name}` has more than {MOST_CLASSES} classes"
                )));
            }
        }
        if classes.len() < 2 {
            return Err(Error::input(format!("the label `{name}` has only one class")));
        }
        check_no_null_class(name, &classes)?;
        let place = |value| classes.partition_point(|class| order(*class, value).is_lt()) as f32;
        Ok(Label {
            values: column.iter().map(place).collect(),
            offset: 0.0,
            outputs: classes.len(),
            classes: classes.into_iter().map(format::text).collect(),
        })
    }
}

fn unsuited(name: &str, column: &Column, row: usize, objective: &str, wanted: &str) -> Error {
    let value = format::text(column.get(row));
    let value = format::excerpt(&value);
    Error::input(format!(
        "the label `{name}` is `{value}`, but the objective `{objective}` takes {wanted}"
    ))
    .in_row(row)
}

fn order(a: Value<'_>, b: Value<'_>) -> Ordering {
    a.compare(&b).unwrap_or(Ordering::Equal)
}

fn is_numeric_text(value: Value<'_>) -> bool {
    matches!(value, Value::String(text) if text.trim().parse::<f64>().is_ok())
}

/// In text, `NA` isn't null, so R's missing labels would be a class. Among codes it is a place.
fn check_no_null_class(name: &str, classes: &[Value<'_>]) -> Result<()> {
    let words: Vec<_> = classes.iter().copied().map(format::text).collect();
    let are_codes = words.iter().all(|word| word.len() == 2 && *word == word.to_uppercase());
    match words.iter().find(|word| convert::is_csv_null(word)) {
        Some(null) if !are_codes => Err(Error::input(format!(
            "the label `{name}` has the value `{null}`, which may be a class or a missing label"
        ))
        .hint(
            "leave a missing label empty. If it is a class, list them all in the model's `classes`",
        )),
        _ => Ok(()),
    }
}

/// A typo or a unit in a column of numbers mustn't turn a regression into a classifier.
fn check_not_numbers(name: &str, column: &Column) -> Result<()> {
    const MARKS: [char; 8] = [',', ' ', '%', '$', '€', '£', '¥', '₹'];
    let is_number = |value: &Value<'_>| matches!(value, Value::String(text) if is_numeric_text(Value::String(&text.replace(MARKS, ""))));
    if 2 * column.iter().filter(is_number).count() <= column.len() {
        return Ok(());
    }
    let mut values = column.iter().enumerate();
    let (row, value) =
        values.find(|(_, value)| !is_numeric_text(*value)).unwrap_or((0, column.get(0)));
    Err(Error::input(format!("the label `{name}` is mostly numbers, but here it is `{}`", format::excerpt(&format::text(value))))
        .hint("write it as a bare number, with a point for decimals; if these are classes, set objective = \"multiclass\" under `lightgbm`")
        .in_row(row))
}
