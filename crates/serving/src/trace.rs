//! One row's way through a model, with every value on it.

use serde_json::{Map, Value as Json, json};
use skewless_core::plan::Op;
use skewless_core::{Error, Result};

use crate::{Endpoint, Wants};

const MOST_ROWS: usize = 1000;

impl Endpoint {
    /// Takes a JSON body, and follows its first row. It counts towards no metric, and is not logged.
    pub fn trace(&self, body: &[u8]) -> Result<Json> {
        let plan = self.plan();
        let mut given = 0;
        let mut call = self.call_unmonitored(|rows| {
            self.json.read(body, MOST_ROWS, rows)?;
            if rows.rows == 0 {
                return Err(Error::input("a trace needs a row, and the body has none"));
            }
            (given, *rows) = (rows.rows, rows.take(&[0]));
            Ok(())
        })?;
        let predictions = self.pipeline.bundle.is_some();
        let wants = Wants { predictions, features: false, explain: predictions };
        // Some models can't be explained.
        let explain = predictions && call.answer(wants).is_ok();
        let answer = call.answer(Wants { explain, ..wants })?;
        let names =
            self.pipeline.bundle.iter().flat_map(|bundle| bundle.encoding.prediction_names());
        let predictions: Map<_, _> =
            names.zip(answer.predictions.iter().map(|x| json!(x))).collect();
        let contributions: Vec<_> =
            answer.contributions.chunks(plan.features.len() + 1).map(<[f64]>::to_vec).collect();

        let run = call.run();
        let value = |slot: usize| json!(run.column(slot).get(0));
        let mut steps = Vec::new();
        for wave in &plan.waves {
            steps.extend(wave.steps.iter().filter(|step| !matches!(step.op, Op::Guard(_))).map(|step| {
                let arguments: Vec<_> = step.args.iter().copied().map(value).collect();
                json!({ "derive": step.owner, "operation": step.label, "arguments": arguments, "value": value(step.out) })
            }));
            steps.extend(wave.lookups.clone().map(|index| {
                let lookup = &plan.lookups[index];
                let keys: Map<_, _> = lookup.shape.keys.keys().cloned().zip(lookup.keys.iter().copied().map(value)).collect();
                let values: Map<_, _> = lookup.outputs.iter().map(|output| (output.name.clone(), value(output.slot))).collect();
                json!({ "lookup": lookup.alias, "table": lookup.table, "keys": keys, "outcome": run.outcomes(index).next(), "values": values })
            }));
        }
        let request: Map<_, _> = plan
            .fields
            .iter()
            .enumerate()
            .map(|(slot, field)| (field.name.clone(), value(slot)))
            .collect();
        let features = plan.features.iter().enumerate().map(|(index, feature)| {
            let contributions: Vec<_> = contributions.iter().map(|of_output| of_output[index]).collect();
            json!({ "name": feature.name, "value": value(feature.slot), "contributions": contributions })
        });
        let base_values = contributions.iter().map(|of_output| of_output[plan.features.len()]);
        Ok(json!({
            "bundle": self.hash(),
            "rows": given,
            "request": request,
            "steps": steps,
            "features": features.collect::<Json>(),
            "base_values": base_values.collect::<Json>(),
            "predictions": predictions,
        }))
    }
}
