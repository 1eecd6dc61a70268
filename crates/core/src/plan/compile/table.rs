//! Compiles a table's definition.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::builder::Builder;
use super::subject::Subject;
use super::table_settings::{check_source, check_time_rules};
use crate::defs::{Definitions, Table};
use crate::plan::{
    Exports, Feature, Op, Plan, Selection, Shape, Slot, StoredColumn, TablePlan, Window,
};
use crate::{Field, Result, Type, format};

impl TablePlan {
    pub fn compile(
        definitions: &Definitions,
        name: &str,
        exports: &[Exports],
    ) -> Result<TablePlan> {
        let table = definitions.table(name)?;
        let locate = |path: &[&str]| definitions.places.find(&[&["tables", name], path].concat());
        let mut builder = Builder::new("table", name, &locate, exports);
        check_source(table, &builder.subject)?;
        check_time_rules(table, &builder.subject)?;
        declare(table, &mut builder)?;
        let filter = table
            .filter
            .as_deref()
            .map(|text| compile_filter(text, builder.clone()))
            .transpose()?;

        let stored_names = || table.columns.keys().chain(table.derive.keys());
        for name in table.keys.keys().chain(&table.time).chain(&table.known).chain(stored_names()) {
            let slot = builder.resolve(name, &["derive", name])?;
            builder.draft.feature(name, slot, false);
        }
        let features = &builder.draft.plan.features;
        let column = |Feature { name, slot, ty, .. }: &Feature| StoredColumn {
            name: name.clone(),
            ty: *ty,
            recipe: table
                .derive
                .contains_key(name)
                .then(|| recipe(&builder.draft.plan, *slot, exports)),
        };
        let shape = Shape {
            keys: table.keys.iter().map(|(name, key)| (name.clone(), key.ty())).collect(),
            time: table.time.clone(),
            known: table.known.clone(),
            delay: table.delay.unwrap_or_default(),
            every: table.batches(),
            id: table.id.clone(),
            filter: filter.as_ref().map(|plan| recipe(plan, plan.features[0].slot, exports)),
            columns: features[features.len() - stored_names().count()..]
                .iter()
                .map(column)
                .collect(),
        };
        let offers = offers(table, &shape, &builder)?;
        let ttl = table.ttl.map(|ttl| ttl.0);
        Ok(TablePlan {
            name: name.to_owned(),
            shape: Arc::new(shape),
            ttl,
            inclusive: table.known.is_some() || table.delay.is_some_and(|delay| delay.0 == 0),
            filter,
            stored: builder.finish(),
            offers,
        })
    }
}

fn declare<'a>(table: &'a Table, builder: &mut Builder<'a>) -> Result<()> {
    if table.keys.is_empty() {
        return Err(builder
            .subject
            .refuse(&["keys"], "there are no `keys`")
            .hint("write keys = { NAME = \"int\" }"));
    }
    let mut fields: Vec<(&str, Field)> = Vec::new();
    for (name, key) in &table.keys {
        if key.is_optional() || key.ty().item().is_some() {
            return Err(builder.subject.refuse(
                &["keys", name],
                format!("the key `{name}` can be neither a list nor optional"),
            ));
        }
        fields.push(("keys", key.field(name)));
    }
    fields.extend(table.columns.iter().map(|(name, column)| ("columns", column.field(name))));
    for (setting, name) in [("time", &table.time), ("known", &table.known)] {
        let Some(name) = name else { continue };
        let field = Field::row_time(name, table.says_when_known() || table.every.is_some());
        match fields.iter_mut().find(|(_, declared)| declared.name == *name) {
            None => fields.push((setting, field)),
            Some((_, declared)) if declared.ty == Type::Timestamp => *declared = field,
            Some(_) => {
                return Err(builder.subject.refuse(
                    &[setting],
                    format!("`{name}` is the `{setting}`, so it must be a timestamp"),
                ));
            }
        }
    }
    let names = fields.iter().map(|(_, field)| &field.name).chain(&table.unread).cloned().collect();
    for (section, field) in fields {
        let name = field.name.clone();
        builder.declare_field(
            field
                .with_epoch(table.epoch)
                .declared_with(&names)
                .also_named(table.other_names(&name)),
            &[section, &name],
        )?;
    }
    builder.declare_derived(&table.derive)
}

fn compile_filter(text: &str, mut builder: Builder<'_>) -> Result<Plan> {
    let name = "(where)";
    let slot = builder.define(name, text, &["where"])?;
    if builder.draft.ty(slot) != Type::Bool {
        return Err(builder.subject.refuse(
            &["where"],
            format!("`where` must be a bool, not {}", builder.draft.ty(slot).a()),
        ));
    }
    builder.draft.feature(name, slot, false);
    Ok(builder.finish())
}

fn offers(
    table: &Table,
    shape: &Shape,
    builder: &Builder<'_>,
) -> Result<BTreeMap<String, (Selection, Type)>> {
    let time = table.time.iter().map(|time| (time.clone(), (Selection::Time, Type::Timestamp)));
    let columns = shape
        .columns
        .iter()
        .enumerate()
        .map(|(index, column)| (column.name.clone(), (Selection::Column(index), column.ty)));
    let mut offers: BTreeMap<_, _> = columns.chain(time).collect();
    for (name, window) in &table.windows {
        let path = ["windows", name];
        if builder.names.contains_key(name) {
            return Err(builder
                .subject
                .refuse(&path, format!("`{name}` has two meanings, a column and a window"))
                .hint("rename one of them"));
        }
        let (window, ty) = Window::compile(window, shape).map_err(|error| {
            let Subject { name: table, locate } = &builder.subject;
            error.context(format!("{table}, window `{name}`")).at(locate(&path))
        })?;
        offers.insert(name.clone(), (Selection::Window(window), ty));
    }
    Ok(offers)
}

/// Spells out how a slot is computed, a numbered step at a time, down to the fields.
///
/// Stored tables hold this spelling, so it must not change. `plan::recipe` reads it back.
fn recipe(plan: &Plan, slot: Slot, exports: &[Exports]) -> String {
    fn spell(
        plan: &Plan,
        slot: Slot,
        exports: &[Exports],
        steps: &mut Vec<(Slot, String)>,
    ) -> String {
        if let Some(field) = plan.fields.get(slot) {
            return format!("{}:{}", field.name, field.ty);
        }
        if let Some((_, literal)) = plan.literals.iter().find(|(at, _)| *at == slot) {
            return format!(
                "'{}':{}",
                format::text(literal.get(0)).replace('\'', "''"),
                literal.ty()
            );
        }
        let number = steps.iter().position(|(at, _)| *at == slot).unwrap_or_else(|| {
            let step = plan
                .steps()
                .find(|step| step.out == slot)
                .expect("a table's slot is a field, a literal or a step");
            let args: Vec<_> =
                step.args.iter().map(|&arg| spell(plan, arg, exports, steps)).collect();
            let hash = match step.op {
                Op::Call { module, .. } => exports[module].hash.as_ref(),
                _ => None,
            };
            let version = hash.map(|hash| format!("@{hash:.16}")).unwrap_or_default();
            steps.push((slot, format!("{}{version}({})", step.label, args.join(", "))));
            steps.len() - 1
        });
        format!("#{}", number + 1)
    }
    let mut steps = Vec::new();
    let result = spell(plan, slot, exports, &mut steps);
    if steps.is_empty() {
        result
    } else {
        steps.into_iter().map(|(_, step)| step).collect::<Vec<_>>().join("; ")
    }
}
