//! `use`: a model takes in other models' requests, lookups and derived values.

use std::collections::BTreeMap;

use super::{Definitions, Model};
use crate::{Error, Kind, Location, Result};

/// A model with everything that it uses merged in.
pub struct Resolved<'a> {
    pub name: &'a str,
    pub model: Model,
    /// The models whose text it is made of, itself first.
    origins: Vec<&'a str>,
    definitions: &'a Definitions,
}

impl Definitions {
    pub fn resolve<'a>(&'a self, name: &'a str) -> Result<Resolved<'a>> {
        let model = self.model(name)?.clone();
        let mut resolved = Resolved { name, model, origins: vec![name], definitions: self };
        resolved.take_in(&mut vec![name])?;
        resolved.model.uses.clear();
        Ok(resolved)
    }
}

impl<'a> Resolved<'a> {
    /// The location of a path within the model, in whichever model wrote it.
    pub fn locate(&self, path: &[&str]) -> Option<Location> {
        let places = &self.definitions.places;
        let within = |model| [&["models", model], path].concat();
        let written = self.origins.iter().find_map(|model| places.exact(&within(model)));
        written.or_else(|| self.locate(path.split_last()?.1))
    }

    /// Merges in what the last model of `chain` uses.
    fn take_in(&mut self, chain: &mut Vec<&'a str>) -> Result<()> {
        const DEEPEST: usize = 64;
        let (definitions, user) = (self.definitions, chain[chain.len() - 1]);
        for (index, name) in definitions.models[user].uses.iter().enumerate() {
            let place = || definitions.places.find(&["models", user, "use", &index.to_string()]);
            let used = definitions
                .model(name)
                .map_err(|error| error.with_kind(Kind::Definition).at(place()))?;
            if let Some(start) = chain.iter().position(|model| model == name) {
                let members = chain[start..].join("` -> `");
                let message = format!("models use each other in a cycle: `{members}` -> `{name}`");
                return Err(Error::definition(message).at(place()));
            }
            if chain.len() > DEEPEST {
                return Err(Error::definition(format!("`use` is nested more than {DEEPEST} deep"))
                    .at(place()));
            }
            if self.origins.contains(&name.as_str()) {
                continue;
            }
            self.origins.push(name);
            self.merge(name, used).map_err(|error| error.at(place()))?;
            chain.push(name);
            self.take_in(chain)?;
            chain.pop();
        }
        Ok(())
    }

    fn merge(&mut self, from: &str, used: &Model) -> Result<()> {
        let model = &mut self.model;
        let clash = union(&mut model.request, &used.request)
            .or_else(|| union(&mut model.lookups, &used.lookups))
            .or_else(|| union(&mut model.outcomes, &used.outcomes))
            .or_else(|| union(&mut model.derive, &used.derive))
            .or_else(|| differs(&mut model.time, &used.time).then_some("time"))
            .or_else(|| differs(&mut model.epoch, &used.epoch).then_some("epoch"));
        model.now = model.now.or(used.now);
        // Whether a value can be overridden is part of what the features built on it mean.
        model.overridable.extend(used.overridable.iter().cloned());
        clash.map_or(Ok(()), |name| {
            let message = format!(
                "`{name}` has two meanings in model `{}`: model `{from}` defines it differently",
                self.name
            );
            Err(Error::definition(message))
        })
    }
}

/// Takes in a setting that `into` lacks, and says whether the two state different ones.
fn differs<T: Clone + PartialEq>(into: &mut Option<T>, from: &Option<T>) -> bool {
    from.as_ref().is_some_and(|from| into.get_or_insert(from.clone()) != from)
}

/// Adds what `into` lacks, and returns a name that the two define differently.
fn union<'a, T: Clone + PartialEq>(
    into: &mut BTreeMap<String, T>,
    from: &'a BTreeMap<String, T>,
) -> Option<&'a str> {
    let mut differing = from
        .iter()
        .filter(|(name, new)| into.entry(name.to_string()).or_insert((*new).clone()) != *new);
    differing.next().map(|(name, _)| name.as_str())
}
