//! Binds a booster that was trained elsewhere to a model's features, or says why that isn't certain.

use serde_json::Value as Json;
use skewless_core::plan::{Feature, Plan};
use skewless_core::{Error, Result, Type, format};
use skewless_forest::Forest;

use crate::encoding::typed;
use crate::{Encoding, Input};

impl Encoding {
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
        let mut inputs: Vec<_> = features
            .iter()
            .map(|feature| Input { feature: feature.name.clone(), vocabulary: None })
            .collect();
        for (input, vocabulary) in bind_categories(forest, &features)? {
            inputs[input].vocabulary = Some(vocabulary);
        }
        let classes = (0..forest.outputs())
            .filter(|_| forest.outputs() > 1)
            .map(|class| class.to_string())
            .collect();
        Ok(Encoding { inputs, classes })
    }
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

/// `pandas_categorical` lists the categories of the frame's `category` columns, in order, but not
/// which columns those were. Every string feature was one. Any other categorical feature may have been.
fn bind_categories(forest: &Forest, features: &[&Feature]) -> Result<Vec<(usize, Vec<Json>)>> {
    let lists: Vec<Vec<Json>> = serde_json::from_str(forest.pandas_categorical().unwrap_or("[]"))
        .map_err(|error| {
        Error::input(format!("the booster's `pandas_categorical` can't be read: {error}"))
    })?;
    let candidates: Vec<_> = (0..features.len())
        .filter(|&input| features[input].categorical || forest.is_categorical(input))
        .collect();
    let fits = |candidate: usize, list: usize| {
        lists
            .get(list)
            .is_some_and(|list| typed(list, features[candidates[candidate]].ty).is_some())
    };

    // ways[c][l]: in how many ways the candidates from c on can take the lists from l on.
    let mut ways = vec![vec![0u8; lists.len() + 2]; candidates.len() + 1];
    ways[candidates.len()][lists.len()] = 1;
    for candidate in (0..candidates.len()).rev() {
        for list in 0..=lists.len() {
            let taking = if fits(candidate, list) { ways[candidate + 1][list + 1] } else { 0 };
            let leaving = if features[candidates[candidate]].ty == Type::String {
                0
            } else {
                ways[candidate + 1][list]
            };
            ways[candidate][list] = taking.saturating_add(leaving);
        }
    }
    if ways[0][0] != 1 {
        let names = format::names(candidates.iter().map(|&input| &features[input].name));
        let problem = if ways[0][0] == 0 { "don't fit" } else { "are ambiguous among" };
        let lists = format::count(lists.len(), "list");
        let message = format!(
            "the booster's categories ({lists} in `pandas_categorical`) {problem} its categorical \
             features: {names}"
        );
        return Err(Error::input(message).hint(
            "train on a pandas frame in which each of these, and no other, is a `category` of its \
             declared type",
        ));
    }
    let mut bound = Vec::new();
    for (candidate, &input) in candidates.iter().enumerate() {
        if fits(candidate, bound.len()) && ways[candidate + 1][bound.len() + 1] == 1 {
            bound.push((input, lists[bound.len()].clone()));
        }
    }
    Ok(bound)
}
