//! Compiles a model's definition.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::{Builder, Meaning};
use super::joins::Join;
use crate::defs::{Definitions, Model};
use crate::plan::{Exports, Plan, TablePlan};
use crate::{Field, Kind, Result, Type};

impl Plan {
    /// Checks all of a model's definitions, and plans those that its features need.
    pub fn compile(definitions: &Definitions, name: &str, exports: &[Exports]) -> Result<Plan> {
        let resolved = definitions.resolve(name)?;
        let (model, locate) = (&resolved.model, |path: &[&str]| resolved.locate(path));
        let mut tables = BTreeMap::new();
        for (alias, lookup) in &model.lookups {
            let unknown = |error: crate::Error| {
                error.with_kind(Kind::Definition).at(locate(&["lookups", alias, "table"]))
            };
            definitions.table(&lookup.table).map_err(unknown)?;
            tables.insert(alias, TablePlan::compile(definitions, &lookup.table, exports)?);
        }
        let mut builder = Builder::new("model", name, &locate, exports);
        declare(model, &mut builder)?;
        for (alias, lookup) in &model.lookups {
            builder.declare_lookup(Join { alias, defined: lookup, table: &tables[alias] })?;
        }

        let mut everything = builder.clone();
        if let Some(label) = &model.label {
            // A value that no feature needs may read the label: another model may have brought it.
            match (model.request.get(label), builder.names.get(label)) {
                (Some(declared), _) => {
                    everything.declare_field(declared.field(label), &["label"])?;
                }
                _ => everything.declare(label, Meaning::Label, &["label"])?,
            }
            builder.declare(label, Meaning::Label, &["label"])?;
        }
        for name in model.derive.keys() {
            everything.resolve(name, &["derive", name])?;
        }
        for alias in model.lookups.keys() {
            everything.join(alias)?;
        }
        add_overrides(model, &mut everything, &mut builder)?;
        add_features(model, &mut builder)?;
        check_training(model, &builder)?;
        Ok(builder.finish())
    }

    /// The least definitions that compile to this plan: what a bundle carries.
    pub fn extract(&self, definitions: &Definitions, exports: &[Exports]) -> Result<Definitions> {
        let mut model = definitions.resolve(&self.name)?.model;
        model.now = self.time.map(|_| self.now);
        model.derive.retain(|name, _| self.derived.contains_key(name));
        model.lookups.retain(|alias, _| self.lookups.iter().any(|lookup| lookup.alias == *alias));
        let read = |name: &String| {
            let mut outputs = self
                .lookups
                .iter()
                .flat_map(|lookup| lookup.outputs.iter().map(move |output| (lookup, output)));
            model.derive.contains_key(name)
                || outputs
                    .any(|(lookup, output)| format!("{}.{}", lookup.alias, output.name) == *name)
        };
        model.overridable = model.overridable.iter().filter(|name| read(name)).cloned().collect();

        let reads = self.tables().into_iter().map(|table| (table, self.reads(table))).collect();
        let mut extracted = definitions.extract_tables(&reads, exports)?;
        extracted.models.insert(self.name.clone(), model);
        Ok(extracted)
    }
}

/// The names that a model's rows may have by design.
fn declared_names(model: &Model) -> std::sync::Arc<[String]> {
    let values = model.request.keys().chain(model.derive.keys()).chain(&model.overridable);
    values.chain(&model.label).chain(&model.weight).cloned().collect()
}

fn declare<'a>(model: &'a Model, builder: &mut Builder<'a>) -> Result<()> {
    let names = declared_names(model);
    for (name, declared) in
        model.request.iter().filter(|(name, _)| model.label.as_ref() != Some(name))
    {
        let is_time = model.time.as_ref() == Some(name);
        let field = declared.field(name).optional(declared.is_optional() || is_time);
        let field = field.with_epoch(model.epoch).declared_with(&names);
        let slot = builder.declare_field(field, &["request", name])?;
        if is_time && declared.ty() == Type::Timestamp {
            builder.draft.plan.time = Some(slot);
        }
    }
    if let (Some(time), None) = (&model.time, builder.draft.plan.time) {
        let error = builder
            .subject
            .refuse(&["time"], format!("the time `{time}` must be a timestamp in `request`"));
        return Err(error
            .suggest(time, model.request.keys().map(String::as_str).filter(|name| name != time)));
    }
    if model.now.is_some() && model.time.is_none() {
        return Err(builder.subject.refuse(&["now"], "`now` needs a `time`"));
    }
    builder.draft.plan.now = model.now.unwrap_or(true);
    builder.declare_derived(&model.derive)
}

/// Gives each overridable value an optional request field of its own name and type.
fn add_overrides(
    model: &Model,
    everything: &mut Builder<'_>,
    builder: &mut Builder<'_>,
) -> Result<()> {
    for (index, name) in model.overridable.iter().enumerate() {
        let path = ["overridable", &index.to_string()];
        let slot = everything.resolve(name, &path)?;
        if model.request.contains_key(name) {
            return Err(builder.subject.refuse(
                &path,
                format!("`{name}` is in the request already, so there is nothing to override"),
            ));
        }
        if !builder.overrides.contains_key(name) {
            let field = Field::new(name, everything.draft.ty(slot)).optional(true);
            let field = field.declared_with(&declared_names(model));
            let slot = builder.draft.field(field.with_epoch(model.epoch));
            builder.overrides.insert(name.clone(), slot);
        }
    }
    Ok(())
}

fn add_features(model: &Model, builder: &mut Builder<'_>) -> Result<()> {
    if model.features.is_empty() {
        return Err(builder.subject.refuse(&["features"], "there are no `features`"));
    }
    let mut seen = BTreeSet::new();
    for (index, name) in model.features.iter().enumerate() {
        let path = ["features", &index.to_string()];
        let slot = builder.resolve(name, &path)?;
        let ty = builder.draft.ty(slot);
        if !seen.insert(name) {
            return Err(builder
                .subject
                .refuse(&path, format!("the feature `{name}` is listed twice")));
        }
        if model.label.is_some() && ty.item().is_some() {
            let error = builder.subject.refuse(
                &path,
                format!("the feature `{name}` is {}, which LightGBM can't take", ty.a()),
            );
            return Err(error.hint("derive a number from it, with `cosine`, `mean` or `size`"));
        }
        let categorical = ty == Type::String || model.categorical.contains(name);
        builder.draft.feature(name, slot, categorical);
    }
    for (index, name) in model.categorical.iter().enumerate() {
        let path = ["categorical", &index.to_string()];
        match builder
            .draft
            .plan
            .features
            .iter()
            .find(|feature| feature.name == *name)
            .map(|feature| feature.ty)
        {
            Some(Type::Bool | Type::Int | Type::String) => {}
            Some(ty) => {
                return Err(builder
                    .subject
                    .refuse(&path, format!("`{name}` is {}, so it can't be categorical", ty.a())));
            }
            None => {
                let error = builder
                    .subject
                    .refuse(&path, format!("`{name}` is categorical, but isn't one of `features`"));
                return Err(error.suggest(name, model.features.iter().map(String::as_str)));
            }
        }
    }
    Ok(())
}

fn check_training(model: &Model, builder: &Builder<'_>) -> Result<()> {
    if model.holdout.is_some_and(|share| !(0.0..1.0).contains(&share)) {
        return Err(builder
            .subject
            .refuse(&["holdout"], "`holdout` is a share of the rows, from 0 to below 1"));
    }
    let classes = model.class_names();
    if classes.len() == 1 || classes.iter().collect::<BTreeSet<_>>().len() < classes.len() {
        return Err(builder
            .subject
            .refuse(&["classes"], "`classes` lists two or more values, once each"));
    }
    if let Some(name) = model.drifting.iter().find(|name| !model.features.contains(name)) {
        let error = builder
            .subject
            .refuse(&["drifting"], format!("`{name}` is drifting, but isn't one of `features`"));
        return Err(error.suggest(name, model.features.iter().map(String::as_str)));
    }
    for (setting, name) in [("weight", &model.weight), ("group", &model.group)] {
        if let Some(name) = name
            && let Some(Meaning::Derived(_) | Meaning::LookedUp(_) | Meaning::Label) =
                builder.names.get(name)
        {
            return Err(builder.subject.refuse(
                &[setting],
                format!("the {setting} `{name}` must be a column of its own in the training rows"),
            ));
        }
    }
    Ok(())
}
