//! The label as LightGBM's numbers, and the objective that goes with it.

use std::cmp::Ordering;

use skewless_core::{Column, Error, Result, Type, Value, format};
use skewless_train::Params;

use super::examples::{Given, Named};

/// More classes than this is a column of something else. LightGBM grows a tree a round for each.
const MOST_CLASSES: usize = 1000;

pub(super) struct Label {
    pub values: Vec<f32>,
    /// Sorted. Empty unless the objective has several outputs.
    pub classes: Vec<String>,
}

impl Label {
    /// Also settles `objective` and `num_class`, where the model leaves them open.
    pub fn new(given: &Given, params: &mut Params) -> Result<Label> {
        let Named { name, column } = given.label.as_ref().expect("training rows have a label");
        let is_zero_or_one = |value: Value<'_>| matches!(value.number(), Some(0.0 | 1.0));
        if params.get("objective").is_none() {
            let objective = match column.ty() {
                Type::String => check_not_numbers(name, column).map(|()| "multiclass")?,
                _ if column.iter().all(is_zero_or_one) => "binary",
                _ => "regression",
            };
            params.set_default("objective", objective);
        }
        let objective = params.get("objective").unwrap_or_default().to_owned();
        let (takes, wanted): (&dyn Fn(Value<'_>) -> bool, _) = match objective.as_str() {
            _ if column.ty() == Type::Timestamp || column.ty().item().is_some() => {
                (&|_| false, "numbers, bools or strings")
            }
            "multiclass" | "multiclassova" => return Label::of_classes(name, column, params),
            "binary" => (&is_zero_or_one, "bools, or 0 and 1"),
            "lambdarank" | "rank_xendcg" if given.group.is_none() => {
                let error = Error::definition(format!(
                    "the objective `{objective}` ranks rows within groups, but the model has no `group`"
                ));
                return Err(error.hint(
                    "add group = \"COLUMN\", naming what the candidates of one request share",
                ));
            }
            _ => {
                (&|value| value.number().is_some_and(|x| (x as f32).is_finite()), "finite numbers")
            }
        };
        let is_numeric_text = |value: Value<'_>| matches!(value, Value::String(text) if text.trim().parse::<f64>().is_ok());
        let refused = || column.iter().enumerate().filter(|(_, value)| !takes(*value));
        if let Some((row, value)) =
            refused().find(|(_, value)| !is_numeric_text(*value)).or_else(|| refused().next())
        {
            let value = format::excerpt(&format::text(value)).into_owned();
            return Err(Error::input(format!(
                "the label `{name}` is `{value}`, but the objective `{objective}` takes {wanted}"
            ))
            .in_row(row));
        }
        Ok(Label {
            values: column.iter().filter_map(|value| value.number()).map(|x| x as f32).collect(),
            classes: Vec::new(),
        })
    }

    fn of_classes(name: &str, column: &Column, params: &mut Params) -> Result<Label> {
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
        let count = classes.len().to_string();
        params.set_default("num_class", &count);
        match params.get("num_class") {
            _ if classes.len() < 2 => {
                return Err(Error::input(format!("the label `{name}` has only one class")));
            }
            Some(stated) if stated != count => {
                return Err(Error::input(format!(
                    "the label `{name}` has {count} classes, but `num_class` is {stated}"
                ))
                .hint("leave `num_class` out"));
            }
            _ => {}
        }
        let values = column
            .iter()
            .map(|value| classes.partition_point(|class| order(*class, value).is_lt()) as f32)
            .collect();
        Ok(Label { values, classes: classes.into_iter().map(format::text).collect() })
    }
}

fn order(a: Value<'_>, b: Value<'_>) -> Ordering {
    a.compare(&b).unwrap_or(Ordering::Equal)
}

/// A typo in a column of numbers mustn't turn a regression into a classifier.
fn check_not_numbers(name: &str, column: &Column) -> Result<()> {
    let is_number = |value: &Value<'_>| matches!(value, Value::String(text) if text.trim().replace(',', ".").parse::<f64>().is_ok());
    if 2 * column.iter().filter(is_number).count() <= column.len() {
        return Ok(());
    }
    let is_plain = |value: &Value<'_>| is_number(value) && !format::text(*value).contains(',');
    let (row, value) =
        column.iter().enumerate().find(|(_, value)| !is_plain(value)).unwrap_or((0, column.get(0)));
    Err(Error::input(format!("the label `{name}` is mostly numbers, but here it is `{}`", format::excerpt(&format::text(value))))
        .hint("correct the value, with a point for decimals; if these are classes, set objective = \"multiclass\" under `lightgbm`")
        .in_row(row))
}
