//! The indexes that a table is published as: itself, its views, and the earlier shapes of those that
//! fitted bundles still need.

use std::rc::Rc;

use skewless_core::defs::Definitions;
use skewless_core::plan::{Lookup, Selection, TablePlan};
use skewless_core::{Error, Field, Result};
use skewless_model::Transforms;
use skewless_model::bundle::Outline;
use skewless_store::online::{Index, MOST_INDEXES, Retention};
use skewless_store::push_log::Contents;

use crate::retention::{defined_keep, defined_retain, stated_keep};
use crate::stated::Stated;
use crate::{TableProgram, Tables};

/// Where events have an `id`, a key's last few may well be withdrawn between two publishes.
const SPARE_ROWS: u8 = 4;

/// A table in one shape, and the views that are made from it.
pub struct Family {
    pub root: Member,
    pub views: Vec<Member>,
    /// Whether only bundles that have been replaced need it, so that a publish can do without it.
    pub(super) is_replaced: bool,
}

pub struct Member {
    pub program: TableProgram,
    /// The fitted model that it is kept for, unless it is as the definitions now have it.
    pub kept_for: Option<String>,
    compiled_from: Rc<(Definitions, Transforms)>,
    selections: Vec<Selection>,
    keep: Option<i64>,
    ttl: Option<i64>,
}

/// The first is the table as it is defined.
pub(super) fn families(
    tables: &Tables,
    table: &str,
    fitted: &[Outline],
    replaced: &[Outline],
) -> Result<Vec<Family>> {
    let (registry, definitions) = (&tables.registry, &tables.registry.definitions);
    let defined = |name: &str| {
        let (plan, transforms) = registry.compile_table(definitions, name)?;
        let columns = plan.offers.keys().map(String::as_str).collect();
        let own = definitions.extract_tables(&[(name, columns)].into(), transforms.exports())?;
        Member::new(
            tables,
            TableProgram::new((plan, transforms.clone()))?,
            Rc::new((own, transforms)),
            None,
        )
    };
    let views = definitions.views_of(table).map(|view| defined(view)).collect::<Result<_>>()?;
    let mut families = vec![Family { root: defined(table)?, views, is_replaced: false }];
    for (bundles, is_replaced) in [(fitted, false), (replaced, true)] {
        for bundle in bundles {
            add_needs(tables, table, &mut families, bundle, is_replaced)?;
        }
    }
    if families.iter().map(|family| 1 + family.views.len()).sum::<usize>() > MOST_INDEXES {
        return Err(Error::definition(format!(
            "table `{table}` would have more than {MOST_INDEXES} shapes online, with its views and those that fitted models need"
        )));
    }
    if let Some(retain) = defined_retain(tables, table) {
        members(&mut families).try_for_each(|member| member.keep_within(retain, definitions))?;
    }
    Ok(families)
}

fn members(families: &mut [Family]) -> impl Iterator<Item = &mut Member> {
    families.iter_mut().flat_map(|family| [&mut family.root].into_iter().chain(&mut family.views))
}

/// Makes some member keep what each of a bundle's lookups of the table needs.
fn add_needs(
    tables: &Tables,
    table: &str,
    families: &mut Vec<Family>,
    bundle: &Outline,
    is_replaced: bool,
) -> Result<()> {
    let definitions = &tables.registry.definitions;
    let earlier =
        Rc::new((definitions.earlier_shapes(&bundle.definitions), bundle.transforms.clone()));
    let member = |name: &str| {
        let plan = TablePlan::compile(&earlier.0, name, earlier.1.exports())?;
        let (program, model) =
            (TableProgram::new((plan, earlier.1.clone()))?, bundle.plan.name.clone());
        let member = Member::new(tables, program, earlier.clone(), Some(model))?;
        Ok::<_, Error>(Member {
            keep: defined_keep(tables, if definitions.table(name).is_ok() { name } else { table })?,
            ..member
        })
    };
    for lookup in
        bundle.plan.lookups.iter().filter(|it| it.stored_in == definitions.stored_in(table))
    {
        if serve(families, lookup) {
            continue;
        }
        let needed = member(&lookup.table)?;
        if lookup.shape.view.is_none() {
            families.push(Family { root: needed, views: Vec::new(), is_replaced });
        } else if let Some(family) =
            families.iter_mut().find(|family| needed.is_view_of(&family.root))
        {
            family.views.push(needed);
        } else {
            families.push(Family {
                root: member(earlier.0.log_of(&lookup.table))?,
                views: vec![needed],
                is_replaced,
            });
        }
        serve(families, lookup);
    }
    Ok(())
}

/// Makes the first member that can answer a lookup keep what that needs, and says whether there is one.
fn serve(families: &mut [Family], lookup: &Lookup) -> bool {
    let bound = members(families)
        .filter_map(|member| Some((lookup.bind(&member.program.plan.shape).ok()?, member)));
    let Some((selections, member)) =
        bound.min_by_key(|(_, member)| member.program.plan.name != lookup.table)
    else {
        return false;
    };
    member.selections.extend(selections);
    if lookup.reads_row() {
        member.ttl = member.ttl.zip(lookup.ttl).map(|(a, b)| a.max(b));
    }
    true
}

impl Member {
    fn new(
        tables: &Tables,
        program: TableProgram,
        compiled_from: Rc<(Definitions, Transforms)>,
        kept_for: Option<String>,
    ) -> Result<Member> {
        let selections = program.plan.offers.values().map(|(selection, _)| *selection).collect();
        let keep = defined_keep(tables, &program.plan.name)?;
        // With `retain` and no `ttl`, only windows can be read, so a quiet key needs no last row.
        let ttl = program.plan.ttl.or(defined_retain(tables, &program.plan.stored_in).map(|_| 0));
        Ok(Member { program, kept_for, compiled_from, selections, keep, ttl })
    }

    fn is_view_of(&self, parent: &Member) -> bool {
        let (view, parent) = (&self.program.plan, &parent.program.plan);
        let has = |field: &Field| {
            parent.fields().iter().any(|own| own.name == field.name && own.ty == field.ty)
        };
        view.shape.is_view_of(&parent.shape) && view.fields().iter().all(has)
    }

    /// A fitted model may look further back than the definitions do. A default `keep` gives way to that.
    fn keep_within(&mut self, retain: i64, definitions: &Definitions) -> Result<()> {
        let name = &self.program.plan.name;
        let left = self.ttl.map(|ttl| retain - ttl.max(Selection::reach(&self.selections)));
        match left.filter(|left| *left > 0 && stated_keep(definitions, name).is_none()) {
            _ if self.keep.is_some() && self.keep <= left => Ok(()),
            Some(left) => {
                self.keep = Some(left);
                Ok(())
            }
            None => Err(Error::definition(format!(
                "a fitted model looks further back in table `{name}` than its `retain` covers"
            ))
            .hint("raise `retain`, lower `keep`, or fit the model again first")),
        }
    }

    fn retention(&self) -> Retention {
        let (keep, (reach, newest)) = (self.keep, Selection::needs(&self.selections));
        let spare = if self.program.plan.shape.id.is_some() { SPARE_ROWS } else { 0 };
        // A key's newest rows are needed however old they are.
        Retention {
            keep,
            reach,
            ttl: keep.and(self.ttl).filter(|_| newest.is_empty()),
            spare,
            newest,
        }
    }

    /// For the head, but for its place among the others.
    pub(super) fn index(&self, tables: &Tables, log: Option<&Contents>) -> Result<Index> {
        let (plan, (definitions, transforms)) = (&self.program.plan, &*self.compiled_from);
        let newer = log.map(|log| self.program.newer_columns(log)).transpose()?.unwrap_or_default();
        Ok(Index {
            name: plan.name.clone(),
            shape: (*plan.shape).clone(),
            summarised: Selection::summarised(&self.selections),
            retention: self.retention(),
            program: Some(
                Stated::new(&tables.registry, (definitions, transforms), plan, newer)?.encode(),
            ),
            ..Index::default()
        })
    }
}

impl Family {
    /// A table keeps its rows for as long as its views do, since their revisions are settled there.
    pub(super) fn retention(&self) -> Retention {
        self.views.iter().fold(self.root.retention(), |own, view| {
            match (own.keep, view.retention().span()) {
                (Some(keep), Some(span)) => Retention { reach: own.reach.max(span - keep), ..own },
                _ => Retention { keep: None, ttl: None, ..own },
            }
        })
    }
}
