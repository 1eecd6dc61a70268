//! Binds a booster that was trained elsewhere to a model's features, or says why that isn't certain.

mod categories;
mod missing;
mod ranges;
mod swaps;

use skewless_core::plan::{Feature, Plan};
use skewless_core::{Batch, Column, Error, Result, Type, format};
use skewless_forest::{FeatureInfo, Forest};

use crate::bundle::Suspect;
use crate::{Distribution, Encoder, Encoding, Input};

pub use swaps::{interchangeable, swapped};

/// A chi-squared that chance gives less than once in a billion times.
const UNLIKELY: f64 = 40.0;

impl Encoding {
    /// Binds the booster's inputs to features. [`Encoding::match_rows`] must follow.
    pub fn adopt(forest: &Forest, plan: &Plan) -> Result<Encoding> {
        let features = bind_features(forest.feature_names(), plan)?;
        if let Some(Feature { name, ty, .. }) = features
            .iter()
            .find(|feature| feature.ty == Type::Timestamp || feature.ty.item().is_some())
        {
            let error = Error::input(format!(
                "the feature `{name}` is {}, and nothing says what number the booster saw for it",
                ty.a()
            ));
            return Err(error.hint("derive a number from it, and train on that"));
        }
        let input = |feature: &&Feature| Input { feature: feature.name.clone(), vocabulary: None };
        Ok(Encoding { inputs: features.iter().map(input).collect(), ..Encoding::default() })
    }

    /// Gives the inputs the booster's categories, and refuses `features` that are unlike those it was
    /// trained on. The `drifting` ones may be. Returns the differences that prove no mistake.
    pub fn match_rows(
        &mut self,
        forest: &Forest,
        plan: &Plan,
        features: &Batch,
        drifting: &[String],
    ) -> Result<Vec<Suspect>> {
        const MOST_ROWS: usize = 20_000;
        let rows = Distribution::sample_rows(features.rows, MOST_ROWS).map(|row| row as u32);
        let rows: Vec<_> = rows.collect();
        let observe = |(index, input): (usize, &Input)| {
            let mut columns = plan.features.iter().zip(&features.columns);
            let (feature, column) = columns.find(|(feature, _)| feature.name == input.feature)?;
            Some(Observed::new(feature, forest.feature_info(index), column.take(&rows)))
        };
        let observed = self.inputs.iter().enumerate().map(observe).collect::<Option<Vec<_>>>();
        let mut observed = observed.expect("`adopt` bound each input to a feature");
        for (index, list) in categories::bind(forest, &observed)? {
            categories::check_no_empty_string(forest, index, &self.inputs[index].feature, &list)?;
            self.inputs[index].vocabulary = Some(list);
            // What the booster recorded of it are codes, which its own numbers needn't resemble.
            observed[index].numbers.clear();
        }

        let cover = forest.cover();
        let pairs = interchangeable(forest, self, drifting);
        let encoded = encode(&Encoder::new(self, plan)?, &observed);
        let columns: Vec<_> = encoded.iter().map(Vec::as_slice).collect();
        let few: Vec<_> = columns.iter().map(|numbers| subsample(numbers)).collect();
        let few: Vec<_> = few.iter().map(Vec::as_slice).collect();
        for (input, chi_squared) in observed.iter_mut().zip(cover.chi_squared(&few)) {
            input.chi_squared = chi_squared;
        }
        swaps::check(&cover, &pairs, &observed, &few)?;

        let mut suspects = Vec::new();
        for (index, Input { feature, vocabulary }) in self.inputs.iter().enumerate() {
            if !forest.reads(index) || drifting.contains(feature) {
                continue;
            }
            let (input, categories) = (&observed[index], vocabulary.as_ref().map(Vec::len));
            let nulls =
                missing::check_nulls((forest, &cover), (index, input), categories, &columns)?;
            let values = match vocabulary {
                Some(list) => missing::check_unseen(forest, (index, input), list)?,
                None => ranges::check(&cover, index, input)?,
            };
            let reasons = nulls.into_iter().chain(values);
            suspects.extend(reasons.map(|reason| Suspect { feature: feature.clone(), reason }));
        }
        Ok(suspects)
    }
}

/// Each input's numbers.
fn encode(encoder: &Encoder, inputs: &[Observed<'_>]) -> Vec<Vec<f64>> {
    let encode = |(index, input): (usize, &Observed<'_>)| {
        let mut numbers = vec![0.0; input.column.len()];
        encoder.encode(index, &input.column, &mut numbers);
        numbers
    };
    inputs.iter().enumerate().map(encode).collect()
}

/// In more rows than these, the slightest drift would be significant.
fn subsample(numbers: &[f64]) -> Vec<f64> {
    Distribution::sample_rows(numbers.len(), 1000).map(|row| numbers[row]).collect()
}

fn bind_features<'a>(names: &[String], plan: &'a Plan) -> Result<Vec<&'a Feature>> {
    let features = &plan.features;
    let is_named = |name: &String| features.iter().any(|feature| feature.name == *name);
    if names.iter().enumerate().all(|(index, name)| *name == format!("Column_{index}"))
        && !names.iter().all(is_named)
    {
        if names.len() != features.len() {
            let theirs = format::count(names.len(), "feature");
            return Err(Error::input(format!(
                "the booster has {theirs} with no names, but model `{}` has {}",
                plan.name,
                features.len()
            )));
        }
        return Ok(features.iter().collect());
    }
    let bind = |name: &String| {
        // LightGBM writes a space in a name as an underscore, and our own fit writes it as %20.
        let is_spelt = |feature: &&Feature| {
            [feature.name.replace(' ', "_"), feature.name.replace(' ', "%20")].contains(name)
        };
        match features.iter().filter(is_spelt).collect::<Vec<_>>()[..] {
            [only] => Ok(only),
            [] => {
                let known = || features.iter().map(|feature| feature.name.as_str());
                let error = Error::input(format!(
                    "the booster reads `{name}`, which is no feature of model `{}`",
                    plan.name
                ));
                Err(error
                    .hint(format!("its features are {}", format::names(known())))
                    .suggest(name, known()))
            }
            ref several => {
                let several = format::names(several.iter().map(|feature| &feature.name));
                Err(Error::input(format!(
                    "the booster's `{name}` is ambiguous: it could be any of {several}"
                )))
            }
        }
    };
    names.iter().map(bind).collect()
}

/// The rows' values for one of the booster's inputs, beside what it recorded of its own.
struct Observed<'a> {
    feature: &'a Feature,
    recorded: &'a FeatureInfo,
    column: Column,
    /// Those that are numbers, sorted.
    numbers: Vec<f64>,
    /// As [`skewless_forest::Cover::chi_squared`] gives it, once the categories are bound.
    chi_squared: f64,
}

impl<'a> Observed<'a> {
    fn new(feature: &'a Feature, recorded: &'a FeatureInfo, column: Column) -> Observed<'a> {
        let mut numbers: Vec<_> = column.iter().filter_map(|value| value.number()).collect();
        numbers.sort_unstable_by(f64::total_cmp);
        Observed { feature, recorded, column, numbers, chi_squared: 0.0 }
    }

    /// Whether the trees divide these rows otherwise than the training rows, as drift too makes them.
    fn is_distributed_otherwise(&self) -> bool {
        self.chi_squared > UNLIKELY
    }

    /// How many aren't null.
    fn values(&self) -> usize {
        self.column.valid().iter().filter(|is_valid| **is_valid).count()
    }

    fn span(&self) -> Option<(f64, f64)> {
        Some((*self.numbers.first()?, *self.numbers.last()?))
    }

    /// How many numbers lie outside the range that the booster recorded.
    fn outside_record(&self) -> usize {
        let outside =
            |(min, max)| self.numbers.iter().filter(|x| !(min..=max).contains(*x)).count();
        self.recorded.span().map_or(0, outside)
    }

    /// Each run of equal numbers.
    fn distinct(&self) -> impl Iterator<Item = &[f64]> {
        self.numbers.chunk_by(|a, b| a == b)
    }

    fn mismatch(&self, evidence: String) -> Error {
        let name = &self.feature.name;
        Error::input(format!(
            "the feature `{name}` is not what the booster was trained on: {evidence}"
        ))
        .hint(format!(
            "if it was scaled or recoded for training, derive that value and make it the \
                 feature; if the booster has no names, list `features` in its order. Only if \
                 `{name}` means the same, and these rows are just later or of one segment, list it \
                 in the model's `drifting`"
        ))
    }
}
