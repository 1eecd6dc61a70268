//! Compiles a model's definition.

use std::collections::BTreeSet;

use super::builder::{Builder, Meaning};
use super::joins::Join;
use crate::defs::{Definitions, Model};
use crate::plan::{Exports, Plan, TablePlan};
use crate::{Field, Kind, Result, Type};

/// Which of a model's values a plan has as its features.
#[derive(Clone, Copy, PartialEq)]
pub enum Wanted {
    Features,
    /// The label and the weight, where the model computes them. Rows are mature or not as of `now`.
    Targets {
        now: i64,
    },
    /// The features, and then those.
    Both {
        now: i64,
    },
}

impl Plan {
    /// Checks all of a model's definitions, and plans those that its features need.
    pub fn compile(definitions: &Definitions, name: &str, exports: &[Exports]) -> Result<Plan> {
        Plan::compile_for(Wanted::Features, definitions, name, exports)
    }

    pub fn compile_for(
        wanted: Wanted,
        definitions: &Definitions,
        name: &str,
        exports: &[Exports],
    ) -> Result<Plan> {
        let resolved = definitions.resolve(name)?;
        let (model, locate) = (&resolved.model, |path: &[&str]| resolved.locate(path));
        let table = |section: &str, alias: &str, table: &str| {
            let unknown = |error: crate::Error| {
                error.with_kind(Kind::Definition).at(locate(&[section, alias, "table"]))
            };
            definitions.table(table).map_err(unknown)?;
            TablePlan::compile(definitions, table, exports)
        };
        let past = model.lookups.iter().map(|(alias, it)| table("lookups", alias, &it.table));
        let ahead = model.outcomes.iter().map(|(alias, it)| table("outcomes", alias, &it.table));
        let tables: Vec<_> = past.chain(ahead).collect::<Result<_>>()?;
        let mut builder = Builder::new("model", name, &locate, exports);
        // A key that leaves the snapshots gets a row of nulls, which an outcome would find.
        if let Some((alias, it)) = model
            .outcomes
            .iter()
            .find(|(_, it)| definitions.table(&it.table).is_ok_and(|it| it.is_snapshot))
        {
            let message = format!("an outcome is an event, and `{}` is a snapshot table", it.table);
            return Err(builder
                .subject
                .refuse(&["outcomes", alias], message)
                .hint("name the table of the events themselves"));
        }
        declare(model, &mut builder)?;
        for ((alias, lookup), table) in model.lookups.iter().zip(&tables) {
            let (on, reduces) = (&lookup.on, lookup.reduce.is_some());
            builder.declare_lookup(Join { alias, on, reduces, table, outcome: None })?;
        }
        let now = if let Wanted::Targets { now } | Wanted::Both { now } = wanted { now } else { 0 };
        for ((alias, it), table) in model.outcomes.iter().zip(&tables[model.lookups.len()..]) {
            builder.declare_lookup(Join {
                alias,
                on: &it.on,
                reduces: false,
                table,
                outcome: Some((it, now)),
            })?;
        }

        let mut everything = builder.clone();
        everything.may_look_ahead = true;
        if let Some(label) = model.label.as_ref().filter(|label| !model.computes(label)) {
            // A value that no feature needs may read the label: another model may have brought it.
            match model.request.get(label) {
                Some(declared) => {
                    everything.declare_field(declared.field(label), &["label"]).map(drop)?
                }
                None => everything.declare(label, Meaning::Label, &["label"])?,
            }
            builder.declare(label, Meaning::Label, &["label"])?;
        }
        for name in model.derive.keys() {
            everything.resolve(name, &["derive", name])?;
        }
        for alias in model.lookups.keys().chain(model.outcomes.keys()) {
            everything.join(alias)?;
        }
        add_overrides(model, &mut everything, &mut builder)?;
        check_training(model, &builder)?;
        let mut targets = builder.clone();
        let computed = model
            .label
            .as_ref()
            .and_then(|it| Some((it, builder.names.insert(it.clone(), Meaning::Label)?)));
        add_features(model, &mut builder)?;
        builder.names.extend(computed.map(|(label, meaning)| (label.clone(), meaning)));
        add_targets(model, &mut targets)?;
        if let Wanted::Both { .. } = wanted {
            add_targets(model, &mut builder)?;
        }
        let (mut plan, targets) = (builder.finish(), targets.finish());
        // What only the label or the weight reads may not be known when a prediction is made.
        for slot in targets.fields_read().difference(&plan.fields_read()) {
            plan.fields[*slot].optional = true;
        }
        Ok(if let Wanted::Targets { .. } = wanted { targets } else { plan })
    }

    fn fields_read(&self) -> BTreeSet<usize> {
        let keys = self.lookups.iter().flat_map(|lookup| &lookup.keys);
        let read = self
            .steps()
            .flat_map(|step| &step.args)
            .chain(keys)
            .chain(self.features.iter().map(|it| &it.slot));
        read.copied().filter(|slot| *slot < self.fields.len()).collect()
    }

    /// The least definitions that compile to this plan: what a bundle carries.
    pub fn extract(&self, definitions: &Definitions, exports: &[Exports]) -> Result<Definitions> {
        let mut model = definitions.resolve(&self.name)?.model;
        model.now = self.time.map(|_| self.now);
        for (slot, field) in self.fields.iter().enumerate() {
            if let Some(declared) =
                model.request.get_mut(&field.name).filter(|_| self.time != Some(slot))
            {
                declared.set_optional(field.optional);
            }
        }
        model.derive.retain(|name, _| self.derived.contains_key(name));
        model.lookups.retain(|alias, _| self.lookups.iter().any(|lookup| lookup.alias == *alias));
        model.outcomes.retain(|alias, _| self.lookups.iter().any(|lookup| lookup.alias == *alias));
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

fn add_targets(model: &Model, builder: &mut Builder<'_>) -> Result<()> {
    builder.may_look_ahead = true;
    for (setting, name) in [("label", &model.label), ("weight", &model.weight)] {
        let Some(name) = name.as_ref().filter(|name| model.computes(name)) else { continue };
        // A bundle keeps what its features need, which may be a part of what its label did.
        if !builder.subject.is_written() && !builder.names.contains_key(name) {
            continue;
        }
        let slot = builder.once_mature(name, &[setting])?;
        let ty = builder.draft.ty(slot);
        if setting == "weight" && !ty.is_number() {
            let message = format!("the weight `{name}` is {}, and must be a number", ty.a());
            return Err(builder.subject.refuse(&[setting], message));
        }
        if builder.draft.plan.features.iter().all(|feature| feature.name != *name) {
            builder.draft.feature(name, slot, false);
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
    let fault = match model.folds {
        Some(0 | 101..) => Some("`folds` is from 1 to 100"),
        Some(2..) if model.time.is_none() => {
            Some("`folds` are cut by time, so the model needs a `time`")
        }
        Some(folds @ 2..) if model.holdout() == 0.0 || folds as f64 * model.holdout() >= 1.0 => {
            Some(
                "each of the `folds` holds out a share of `holdout`, so those must add up to between 0 and 1",
            )
        }
        _ => None,
    };
    fault.map_or(Ok(()), |message| Err(builder.subject.refuse(&["folds"], message)))?;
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
            && (model.label.as_ref() == Some(name)
                || if model.computes(name) {
                    setting == "group"
                } else {
                    matches!(builder.names.get(name), Some(Meaning::LookedUp(_)))
                })
        {
            return Err(builder.subject.refuse(
                &[setting],
                format!("the {setting} `{name}` must be a column of its own in the training rows"),
            ));
        }
    }
    Ok(())
}
