//! Synthetic rows with their expected results. Loading replays them, so a release or a machine that
//! would compute other bits refuses the bundle instead of serving it. They hold no user's row.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use skewless_core::plan::{Lookup, Output, Slot};
use skewless_core::{
    Batch, Column, Error, Kind, Outcome, Result, Type, Value, convert, format, time,
};

use crate::{Encoding, Executor, Run, Scorer, Scores};

/// Values by name, as CSV would spell them.
type Values = BTreeMap<String, String>;

#[derive(Serialize, Deserialize)]
pub(super) struct Canary {
    request: Values,
    lookups: Values,
    features: Values,
    raw_scores: Vec<String>,
}

pub(super) fn replay(executor: &Executor, scorer: &Scorer, canaries: &[Canary]) -> Result<()> {
    let mut run = executor.new_run();
    for recorded in canaries {
        let replayed =
            compute(executor, scorer, &mut run, recorded.request.clone(), recorded.lookups.clone());
        let replayed = replayed
            .map_err(|error| error.bare().with_kind(Kind::Bundle).context("a canary row fails"))?;
        let differing = recorded
            .features
            .iter()
            .find(|(name, value)| replayed.features.get(*name) != Some(value));
        let what = match differing {
            Some((name, _)) => format!("the feature `{name}`"),
            None if replayed.raw_scores != recorded.raw_scores => "the score".to_owned(),
            None => continue,
        };
        return Err(Error::bundle(format!("{what} of a canary row is not what it was at the fit"))
            .hint("fit the model again"));
    }
    Ok(())
}

/// Generates rows, and keeps those that the transforms accept.
pub(super) fn generate(executor: &Executor, scorer: &Scorer, encoding: &Encoding) -> Vec<Canary> {
    const WANTED: usize = 16;
    const TRIES: usize = 128;
    let (plan, mut run) = (executor.plan(), executor.new_run());
    run.time_limit = Duration::from_millis(100);
    let mut generator = ValueGenerator {
        rng: Rng::with_seed(1),
        nulls: 1.0,
        typical: typical_values(executor, scorer, encoding),
    };
    let mut canaries = Vec::new();
    for _ in 0..TRIES {
        let request = plan
            .fields
            .iter()
            .enumerate()
            .map(|(slot, field)| (field.name.clone(), generator.value(slot, field.ty)))
            .collect();
        let outputs = plan
            .lookups
            .iter()
            .flat_map(|lookup| lookup.outputs.iter().map(move |output| (lookup, output)));
        let lookups = outputs
            .map(|(lookup, output)| {
                (name_of(lookup, output), generator.value(output.slot, output.ty))
            })
            .collect();
        // The first is all nulls.
        generator.nulls = 0.15;
        match compute(executor, scorer, &mut run, request, lookups) {
            Ok(canary) => canaries.push(canary),
            Err(error) if error.kind() == Kind::Timeout => break,
            Err(_) => {}
        }
        if canaries.len() == WANTED {
            break;
        }
    }
    canaries
}

fn compute(
    executor: &Executor,
    scorer: &Scorer,
    run: &mut Run,
    request: Values,
    lookups: Values,
) -> Result<Canary> {
    let plan = executor.plan();
    let push = |column: &mut Column, values: &Values, name: &str| {
        convert::push_text(column, values.get(name).map_or("", |text| text))
    };
    let mut batch = Batch { rows: 1, ..Batch::for_fields(&plan.fields) };
    plan.fields
        .iter()
        .zip(&mut batch.columns)
        .try_for_each(|(field, column)| push(column, &request, &field.name))?;
    if let Some(time) = plan.time.filter(|&time| batch.columns[time].get(0).is_null()) {
        batch.columns[time] = Column::of(Type::Timestamp, [Value::Timestamp(0)]);
    }
    executor.start(run, &batch, 0..1, None)?;
    executor.finish(run, |lookup, read| {
        read.outcomes.resize(read.keys.len(), Outcome::Found);
        let mut outputs = lookup.outputs.iter().zip(&mut read.outputs);
        outputs.try_for_each(|(output, column)| {
            read.keys.iter().try_for_each(|_| push(column, &lookups, &name_of(lookup, output)))
        })
    })?;
    let mut scores = Scores::default();
    scorer.score(run, true, &mut scores);
    let features = plan
        .features
        .iter()
        .map(|feature| (feature.name.clone(), format::text(run.column(feature.slot).get(0))))
        .collect();
    let raw_scores = scores.values.iter().map(|&score| format::text(Value::Float(score))).collect();
    Ok(Canary { request, lookups, features, raw_scores })
}

fn name_of(lookup: &Lookup, output: &Output) -> String {
    format!("{}.{}", lookup.alias, output.name)
}

/// For each slot that the booster reads, values that steer it down different paths.
fn typical_values(
    executor: &Executor,
    scorer: &Scorer,
    encoding: &Encoding,
) -> BTreeMap<Slot, Vec<String>> {
    let features = &executor.plan().features;
    let typical = encoding.inputs.iter().enumerate().filter_map(|(index, input)| {
        let feature = features.iter().find(|feature| feature.name == input.feature)?;
        let thresholds = scorer.forest().thresholds(index).iter().filter(|x| x.abs() < 1e15);
        let values = match (&input.vocabulary, feature.ty) {
            (Some(entries), _) => entries
                .iter()
                .map(|entry| entry.as_str().map_or_else(|| entry.to_string(), str::to_owned))
                .collect(),
            (None, Type::Float) => thresholds.map(f64::to_string).collect(),
            (None, Type::Int) => thresholds.map(|x| x.ceil().to_string()).collect(),
            _ => Vec::new(),
        };
        Some((feature.slot, values))
    });
    typical.collect()
}

struct ValueGenerator {
    rng: Rng,
    nulls: f64,
    typical: BTreeMap<Slot, Vec<String>>,
}

impl ValueGenerator {
    fn value(&mut self, slot: Slot, ty: Type) -> String {
        if self.rng.f64() < self.nulls {
            return String::new();
        }
        if let Some(typical) = self.typical.get(&slot).and_then(|values| self.rng.choice(values)) {
            return typical.clone();
        }
        match ty.item() {
            Some(item) => {
                let items = Column::of(item, (0..4).map(|_| self.scalar(item)));
                format::text(Value::List(skewless_core::List::of(&items)))
            }
            None => format::text(self.scalar(ty)),
        }
    }

    fn scalar(&mut self, ty: Type) -> Value<'static> {
        match ty {
            Type::Bool => Value::Bool(self.rng.bool()),
            Type::Int => Value::Int(self.rng.i64(1..=12)),
            Type::Float => Value::Float(self.rng.f64() * 90.0),
            Type::Timestamp => {
                Value::Timestamp(self.rng.i64(18_000 * time::DAY..21_000 * time::DAY))
            }
            // Some are time zones, so that rows pass through the time functions too.
            _ => Value::String(
                ["UTC", "Europe/Lisbon", "America/Chicago", "canary"][self.rng.usize(..4)],
            ),
        }
    }
}
