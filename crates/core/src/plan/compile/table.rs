//! Compiles a table's definition.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::builder::Builder;
use super::recipe::recipe;
use super::table_settings::{check_keys, check_retain, check_source, check_time_rules, parent_of};
use super::windows::WindowCompiler;
use crate::defs::{Definitions, Table};
use crate::plan::{Exports, Feature, Plan, Selection, Shape, StoredColumn, TablePlan, ViewShape};
use crate::{Field, Result, Type};

impl TablePlan {
    pub fn compile(
        definitions: &Definitions,
        name: &str,
        exports: &[Exports],
    ) -> Result<TablePlan> {
        let table = definitions.table(name)?;
        let locate = |path: &[&str]| definitions.places.find(&[&["tables", name], path].concat());
        let mut builder = Builder::new("table", name, &locate, exports);
        let parent = parent_of(definitions, table, &builder.subject)?;
        // Compiled first, so that its faults are reported as its own.
        let parent_plan = table.from.as_ref().map(|from| Self::compile(definitions, from, exports));
        let parent_plan = parent_plan.transpose()?;
        check_source(table, &builder.subject)?;
        let rows = parent.unwrap_or(table);
        check_time_rules(table, rows.time.is_some(), &builder.subject)?;
        check_retain(table, rows, &builder.subject)?;
        check_keys(table, &builder.subject)?;
        declare(rows, &mut builder)?;
        if parent.is_some() {
            builder.declare_derived(&table.derive)?;
        }
        let filter = table.filter.as_deref().map(|text| compile_filter(text, builder.clone()));
        let filter = filter.transpose()?;

        for (name, key) in &table.keys {
            let slot = builder.resolve(name, &["keys", name])?;
            if builder.draft.ty(slot) != key.ty() {
                let (found, stated) = (builder.draft.ty(slot).a(), key.ty().a());
                let message = format!("the key `{name}` is {found}, not {stated}");
                return Err(builder.subject.refuse(&["keys", name], message));
            }
            builder.draft.feature(name, slot, false);
        }
        let inherited = parent.into_iter().flat_map(|parent| parent.keys.keys());
        let own = parent.into_iter().flat_map(|_| table.derive.keys());
        let stored_names: Vec<_> =
            inherited.chain(rows.columns.keys()).chain(rows.derive.keys()).chain(own).collect();
        for name in rows.time.iter().chain(&rows.known).chain(stored_names.iter().copied()) {
            let slot = builder.resolve(name, &["derive", name])?;
            builder.draft.feature(name, slot, false);
        }
        let plan = &builder.draft.plan;
        let column = |Feature { name, slot, ty, .. }: &Feature| StoredColumn {
            name: name.clone(),
            ty: *ty,
            recipe: plan.derived.contains_key(name).then(|| recipe(plan, *slot, exports)),
        };
        let view = |parent: &TablePlan| ViewShape {
            parent_keys: parent.shape.keys.clone(),
            parent_filter: parent.shape.filter.clone(),
            key_recipes: (plan.features[..table.keys.len()].iter().map(column))
                .filter_map(|key| Some((key.name, key.recipe?)))
                .collect(),
            delay: table.delay.unwrap_or_default(),
        };
        let columns = &plan.features[plan.features.len() - stored_names.len()..];
        let mut shape = Shape {
            keys: table.keys.iter().map(|(name, key)| (name.clone(), key.ty())).collect(),
            time: rows.time.clone(),
            known: rows.known.clone(),
            delay: rows.delay.unwrap_or_default(),
            every: rows.batches(),
            id: rows.id.clone(),
            filter: filter.as_ref().map(|plan| recipe(plan, plan.features[0].slot, exports)),
            columns: columns.iter().map(column).collect(),
            view: parent_plan.as_ref().map(view),
        };
        let offers = offers(table, &mut shape, &mut builder)?;
        let is_at_once = |table: &Table| table.delay.is_some_and(|delay| delay.0 == 0);
        Ok(TablePlan {
            name: name.to_owned(),
            stored_in: definitions.stored_in(name).to_owned(),
            shape: Arc::new(shape),
            ttl: table.ttl.map(|ttl| ttl.0),
            inclusive: rows.known.is_some() || is_at_once(rows) || is_at_once(table),
            filters: parent_plan
                .into_iter()
                .flat_map(|parent| parent.filters)
                .chain(filter)
                .collect(),
            stored: builder.finish(),
            offers,
        })
    }
}

impl Definitions {
    /// The least definitions that give these columns and windows of these tables.
    pub fn extract_tables(
        &self,
        reads: &BTreeMap<&str, BTreeSet<&str>>,
        exports: &[Exports],
    ) -> Result<Definitions> {
        let mut needed = BTreeMap::<&str, BTreeSet<String>>::new();
        for (&name, wanted) in reads {
            let needs = TablePlan::compile(self, name, exports)?.needs(wanted);
            for table in [self.current_name(name), self.log_of(name)] {
                needed.entry(table).or_default().extend(needs.iter().cloned());
            }
        }
        let pruned = |(name, needed): (&str, BTreeSet<String>)| {
            let wanted = reads.get(name).cloned().unwrap_or_default();
            Ok((name.to_owned(), self.table(name)?.pruned(&needed, &wanted)))
        };
        let tables = needed.into_iter().map(pruned).collect::<Result<_>>()?;
        Ok(Definitions { tables, ..Definitions::default() })
    }
}

fn declare<'a>(table: &'a Table, builder: &mut Builder<'a>) -> Result<()> {
    let keys = table.keys.iter().map(|(name, key)| ("keys", key.field(name)));
    let mut fields: Vec<(&str, Field)> = keys.collect();
    fields.extend(table.columns.iter().map(|(name, column)| ("columns", column.field(name))));
    for (setting, name) in [("time", &table.time), ("known", &table.known)] {
        let Some(name) = name else { continue };
        let field = Field::row_time(name, table.says_when_known() || table.every.is_some());
        match fields.iter_mut().find(|(_, declared)| declared.name == *name) {
            None => fields.push((setting, field)),
            Some((_, declared)) if declared.ty == Type::Timestamp => {
                *declared = Field { path: declared.path.take(), ..field };
            }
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
    shape: &mut Shape,
    builder: &mut Builder<'_>,
) -> Result<BTreeMap<String, (Selection, Type)>> {
    let time = shape.time.iter().map(|time| (time.clone(), (Selection::Time, Type::Timestamp)));
    let columns = shape
        .columns
        .iter()
        .enumerate()
        .map(|(index, column)| (column.name.clone(), (Selection::Column(index), column.ty)));
    let mut offers: BTreeMap<_, _> = columns.chain(time).collect();
    for (name, defined) in &table.windows {
        let (window, ty) = WindowCompiler { name, defined, builder, shape }.compile()?;
        offers.insert(name.clone(), (Selection::Window(window), ty));
    }
    Ok(offers)
}
