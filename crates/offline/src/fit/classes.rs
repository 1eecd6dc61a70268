//! Which of the label's values each output of a classifier stands for.
//!
//! A text model only numbers its classes. Whoever trained it chose the order, and a wrong guess
//! turns every prediction over, so only what is evident is assumed.

use std::collections::HashSet;

use skewless_core::{Column, Error, Result, Value, convert, format};
use skewless_forest::Forest;
use skewless_model::Encoding;

/// Words of which the second is positive, both in meaning and in scikit-learn's sorted order.
const EVIDENT: [[&str; 2]; 6] = [
    ["no", "yes"],
    ["n", "y"],
    ["false", "true"],
    ["f", "t"],
    ["negative", "positive"],
    ["neg", "pos"],
];

/// Whether an objective with one output can predict the second of two classes.
pub(super) fn takes_two(objective: &str) -> bool {
    matches!(objective, "binary" | "cross_entropy" | "cross_entropy_lambda" | "custom")
}

/// A label's place among the classes. `1`, `1.0` and `True` name one class.
pub(super) fn position(classes: &[String], label: Value<'_>) -> Option<usize> {
    classes.iter().position(|class| match label {
        Value::String(text) => class == text,
        _ => number(class).is_some() && number(class) == label.number(),
    })
}

fn number(class: &str) -> Option<f64> {
    class.parse().ok().or_else(|| convert::parse_bool(class).map(f64::from))
}

/// Records what the outputs stand for.
pub(super) fn name_outputs(
    encoding: &mut Encoding,
    classes: &[String],
    outputs: usize,
    is_label_text: bool,
) {
    match classes {
        _ if outputs > 1 => encoding.classes = classes.to_vec(),
        [_, positive] if !are_numbered(classes) => encoding.positive_class = Some(positive.clone()),
        _ => {}
    }
    encoding.are_classes_text =
        is_label_text && encoding.class_values().iter().any(|class| !class.is_string());
}

fn are_numbered(classes: &[String]) -> bool {
    classes.iter().zip(0..).all(|(class, place)| number(class) == Some(f64::from(place)))
}

/// A booster's classes, or none if it isn't a classifier. `stated` are the model's, `own` those of
/// the estimator that it came in, and `label` is the rows'.
pub(super) fn of_booster(
    forest: &Forest,
    stated: &[String],
    own: &[String],
    label: Option<&Column>,
) -> Result<Vec<String>> {
    let objective = forest.objective();
    let is_classifier = objective == "binary" || !(stated.is_empty() && own.is_empty());
    let count = match forest.outputs() {
        1 if is_classifier && takes_two(objective) => 2,
        1 => 0,
        outputs => outputs,
    };
    let own = Some(own).filter(|own| count > 0 && own.len() == count);
    if !stated.is_empty() {
        return check_stated(stated, own, count).map(|()| stated.to_vec());
    }
    match (own, label) {
        (Some(own), _) if forest.outputs() == 1 && !is_evident(own) => Err(Error::input(format!(
            "the estimator predicts the probability of `{}`, not of `{}`, and the model doesn't \
             say that this is the positive class",
            own[1], own[0]
        ))
        .hint(format!(
            "if it is, add classes = {own:?} to the model; if not, train on a label that is true \
             for {:?}",
            own[0]
        ))),
        (Some(own), _) => Ok(own.to_vec()),
        (None, Some(label)) if count > 0 && !has_more_values(label, count) => {
            of_label(label, count)
        }
        (None, _) => Ok(numbered(count)),
    }
}

/// Whether the label is plainly not what a classifier was trained on, but what that was made from.
pub(super) fn is_another_label(label: &Column, classes: &[String]) -> bool {
    let is_class = |value| position(classes, value).is_some();
    !classes.is_empty() && (has_more_values(label, classes.len()) || !label.iter().any(is_class))
}

fn has_more_values(label: &Column, count: usize) -> bool {
    let mut seen = HashSet::new();
    let mut values = label.iter().filter(|value| !value.is_null());
    values.any(|value| seen.insert(format::text(value)) && seen.len() > count)
}

fn numbered(count: usize) -> Vec<String> {
    (0..count).map(|class| class.to_string()).collect()
}

fn check_stated(stated: &[String], own: Option<&[String]>, count: usize) -> Result<()> {
    // An estimator that knows only the classes' places leaves their names to the model.
    let has_only_places = |own: &[String]| {
        are_numbered(own) && stated.iter().any(|a| !own.iter().any(|b| is_same((a, b))))
    };
    match own.filter(|own| !has_only_places(own)) {
        _ if stated.len() != count => Err(Error::input(format!(
            "the model's `classes` lists {}, but the booster has {}",
            stated.len(),
            if count == 0 { "none".into() } else { count.to_string() }
        ))),
        Some(own) if !are_its_own(stated, own) => Err(Error::input(format!(
            "the model's `classes` are {stated:?}, but the estimator's outputs are for {own:?}"
        ))
        .hint("list them as the estimator does, or train it on each label's place in `classes`")),
        _ => Ok(()),
    }
}

/// Whether the second of two classes is plainly the positive one.
fn is_evident(classes: &[String]) -> bool {
    let spells =
        |words: &[&str; 2]| classes.iter().zip(words).all(|(a, b)| a.eq_ignore_ascii_case(b));
    matches!((number(&classes[0]), number(&classes[1])), (Some(a), Some(b)) if a < b)
        || EVIDENT.iter().any(spells)
}

/// The classes of a text model, if the label holds only their numbers or evident words.
fn of_label(label: &Column, count: usize) -> Result<Vec<String>> {
    let stray = |classes: &[String]| {
        label.iter().find(|value| !value.is_null() && position(classes, *value).is_none())
    };
    let numbers = numbered(count);
    let Some(unknown) = stray(&numbers) else { return Ok(numbers) };
    let as_spelt = |word: &str| {
        let spells = |value: &Value<'_>| matches!(value, Value::String(text) if text.eq_ignore_ascii_case(word));
        label.iter().find(spells).map_or_else(|| word.to_owned(), format::text)
    };
    let mut evident = EVIDENT.iter().filter(|_| count == 2).map(|words| words.map(as_spelt));
    evident.find(|classes| stray(classes).is_none()).map(Vec::from).ok_or_else(|| {
        Error::input(format!(
            "the booster numbers its {count} classes from 0, and nothing says which of them is the \
             label `{}`",
            format::excerpt(&format::text(unknown))
        ))
        .hint(STATE_THEM)
    })
}

pub(super) const STATE_THEM: &str = "set classes = [...] in the model, with the label's values in \
    the order that the booster was trained with. scikit-learn and `LabelEncoder` sort them, as \
    their `classes_` shows. Of two, a binary booster predicts the second";

/// Whether an estimator's `own` classes are the label's values, which leaves no order to choose.
pub(super) fn are_its_own(classes: &[String], own: &[String]) -> bool {
    classes.len() == own.len() && classes.iter().zip(own).all(is_same)
}

fn is_same((a, b): (&String, &String)) -> bool {
    a == b || (number(a).is_some() && number(a) == number(b))
}
