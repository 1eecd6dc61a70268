//! Features as the numbers that LightGBM trains on and the forest scores.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use skewless_core::plan::{Feature, Plan};
use skewless_core::{Column, Data, Error, Result, Type, Value, convert};

/// As a bundle stores it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Encoding {
    /// In the booster's order.
    pub inputs: Vec<Input>,
    /// The label's value for each output, if there are several.
    pub classes: Vec<String>,
    /// Set if the classes look like numbers or bools, but the label was typed as text.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub are_classes_text: bool,
    /// For a classifier with one output, the label's value that it predicts. Older bundles lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub positive_class: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    pub feature: String,
    /// A value's code is its position here, and any other value is missing. Without one, a value is its own number.
    pub vocabulary: Option<Vec<Json>>,
}

impl Encoding {
    /// The classes in the label's type: all numbers, all bools or all strings.
    pub fn class_values(&self) -> Vec<Json> {
        let read = |class: &String| serde_json::from_str(class).ok();
        let values: Option<Vec<Json>> = self.classes.iter().map(read).collect();
        let are_typed = |all: &Vec<Json>| {
            !self.are_classes_text
                && (all.iter().all(Json::is_number) || all.iter().all(Json::is_boolean))
        };
        let as_text = || self.classes.iter().cloned().map(Json::String).collect();
        values.filter(are_typed).unwrap_or_else(as_text)
    }

    /// What each output is called in a file or a message.
    pub fn prediction_names(&self) -> Vec<String> {
        match &self.classes[..] {
            [] => vec!["prediction".to_owned()],
            classes => classes.iter().map(|class| format!("prediction_{class}")).collect(),
        }
    }
}

impl Input {
    /// Gives a categorical feature the sorted vocabulary of its training rows.
    pub fn learn(feature: &Feature, column: &Column, rows: &[u32]) -> Input {
        let values = || rows.iter().map(|&row| column.get(row as usize));
        let vocabulary = match feature.ty {
            Type::String => {
                let strings = values()
                    .filter_map(|value| if let Value::String(x) = value { Some(x) } else { None });
                Some(sorted(strings))
            }
            Type::Int if feature.categorical => Some(sorted(
                values().filter_map(|value| if let Value::Int(x) = value { Some(x) } else { None }),
            )),
            _ => None,
        };
        Input { feature: feature.name.clone(), vocabulary }
    }
}

fn sorted<T: Ord + std::hash::Hash + Into<Json>>(values: impl Iterator<Item = T>) -> Vec<Json> {
    let distinct: foldhash::HashSet<_> = values.collect();
    distinct.into_iter().collect::<BTreeSet<_>>().into_iter().map(Into::into).collect()
}

/// A vocabulary as a column of the feature's type, if each entry is of that kind.
pub(crate) fn typed(vocabulary: &[Json], ty: Type) -> Option<Column> {
    let mut column = Column::new(ty);
    for entry in vocabulary {
        let value = match entry {
            Json::String(x) if ty == Type::String => Value::String(x),
            Json::Bool(x) => Value::Bool(*x),
            Json::Number(x) if ty != Type::String => {
                x.as_i64().map(Value::Int).or(x.as_f64().map(Value::Float))?
            }
            _ => return None,
        };
        convert::push_value(&mut column, value).ok()?;
    }
    Some(column)
}

/// An encoding, bound to a plan's features.
pub struct Encoder {
    /// Each input's position among the features, and its codes.
    inputs: Vec<(usize, Option<Codes>)>,
}

#[derive(Default)]
pub(crate) struct Codes {
    strings: HashMap<String, u32>,
    numbers: HashMap<u64, u32>,
}

impl Codes {
    pub(crate) fn new(vocabulary: &Column) -> Codes {
        let mut codes = Codes::default();
        for (value, code) in vocabulary.iter().zip(0..) {
            match value {
                Value::String(text) => codes.strings.extend([(text.to_owned(), code)]),
                _ => codes.numbers.extend(bits(value).map(|bits| (bits, code))),
            }
        }
        codes
    }

    #[inline]
    pub(crate) fn get(&self, value: Value<'_>) -> f64 {
        let code = match value {
            Value::String(text) => self.strings.get(text),
            _ => bits(value).and_then(|bits| self.numbers.get(&bits)),
        };
        code.map_or(f64::NAN, |&code| code.into())
    }
}

#[inline]
fn bits(value: Value<'_>) -> Option<u64> {
    if let Value::Int(x) = value {
        Some(x as u64)
    } else {
        value.number().map(|x| (x + 0.0).to_bits())
    }
}

impl Encoder {
    pub fn new(encoding: &Encoding, plan: &Plan) -> Result<Encoder> {
        let bind = |Input { feature: name, vocabulary }: &Input| {
            let unfit = || {
                Error::bundle(format!("the encoding of `{name}` doesn't fit the model's features"))
            };
            let position =
                plan.features.iter().position(|feature| feature.name == *name).ok_or_else(unfit)?;
            match (vocabulary, plan.features[position].ty) {
                (Some(vocabulary), ty) => {
                    Ok((position, Some(Codes::new(&typed(vocabulary, ty).ok_or_else(unfit)?))))
                }
                (None, ty) if ty == Type::String || ty.item().is_some() => Err(unfit()),
                (None, _) => Ok((position, None)),
            }
        };
        Ok(Encoder { inputs: encoding.inputs.iter().map(bind).collect::<Result<_>>()? })
    }

    pub fn inputs(&self) -> usize {
        self.inputs.len()
    }

    /// The position among the plan's features of each input.
    pub fn features(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().map(|(position, _)| *position)
    }

    /// Writes the numbers of one input, with NaN for a null. A constant fills all of `out`.
    #[inline]
    pub fn encode(&self, input: usize, column: &Column, out: &mut [f64]) {
        let cells = out.iter_mut().zip(column.valid());
        match (&self.inputs[input].1, column.data()) {
            (Some(codes), _) => {
                cells.zip(column.iter()).for_each(|((cell, _), value)| *cell = codes.get(value))
            }
            (None, Data::Float(values)) => cells
                .zip(values)
                .for_each(|((cell, &valid), &x)| *cell = if valid { x } else { f64::NAN }),
            (None, Data::Int(values)) => cells
                .zip(values)
                .for_each(|((cell, &valid), &x)| *cell = if valid { x as f64 } else { f64::NAN }),
            (None, _) => cells
                .zip(column.iter())
                .for_each(|((cell, _), value)| *cell = value.number().unwrap_or(f64::NAN)),
        }
        if let (1, [first, rest @ ..]) = (column.len(), out) {
            rest.fill(*first);
        }
    }
}
