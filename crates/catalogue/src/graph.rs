//! The lineage graph: where each column's values come from, and where they go.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use skewless_core::defs::{Definitions, Table};
use skewless_core::plan::{Op, Plan, Selection, Slot, TablePlan, Wanted};
use skewless_core::{Result, format, time};
use skewless_model::Bundle;
use skewless_records::usage::Usage;
use skewless_registry::{Bundles, Registry, load_plan};

use crate::Faults;
use crate::entries::{is_inherited, parent_of, shown, source_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    /// Files, a warehouse or a topic.
    Source,
    File,
    FileColumn,
    /// Which rows a table has. Its keys, times and `where` feed it, and so does a view's parent.
    Table,
    Column,
    Transform,
    /// A model's request field, looked-up column or derived value.
    Value,
    Model,
    Caller,
}

#[derive(Clone, Debug, Serialize)]
pub struct Node {
    pub kind: NodeKind,
    /// `PARENT.PART`, if it has a parent.
    pub name: String,
    /// The id of the file, table or model that it is part of.
    pub parent: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Graph {
    /// By id.
    pub nodes: BTreeMap<String, Node>,
    /// From one id to another, as values flow.
    pub edges: BTreeSet<(String, String)>,
    /// For each caller's id and then each model's, how much it has been seen to read.
    pub usage: BTreeMap<String, BTreeMap<String, String>>,
    /// The tables and models that have nodes, but whose parts and edges are missing.
    #[serde(skip)]
    pub faults: Faults,
    /// The ids of the columns that views have from their parents.
    #[serde(skip)]
    pub(crate) inherited: BTreeSet<String>,
}

impl NodeKind {
    pub fn word(self) -> &'static str {
        match self {
            NodeKind::Source => "source",
            NodeKind::File => "file",
            NodeKind::FileColumn => "file column",
            NodeKind::Table => "table",
            NodeKind::Column => "column",
            NodeKind::Transform => "transform",
            NodeKind::Value => "value",
            NodeKind::Model => "model",
            NodeKind::Caller => "caller",
        }
    }
}

/// What a table's query computes one of its columns from.
pub struct QueryColumn {
    pub name: String,
    /// The columns of each table or file.
    pub inputs: BTreeMap<String, BTreeSet<String>>,
    pub transforms: BTreeSet<String>,
}

impl Graph {
    /// Of the definitions alone. `query_columns` is asked about each table that has a query.
    pub fn new(
        registry: &Registry,
        query_columns: impl Fn(&str) -> Result<Vec<QueryColumn>>,
    ) -> Graph {
        let (definitions, mut graph) = (&registry.definitions, Graph::default());
        for (name, file) in &definitions.files {
            let ends = (
                graph.whole(NodeKind::Source, &shown(&file.source)),
                graph.whole(NodeKind::File, name),
            );
            graph.edges.insert(ends);
        }
        for (name, table) in &definitions.tables {
            let id = graph.whole(NodeKind::Table, name);
            let added = registry.table_plan(name).and_then(|plan| {
                graph.add_table(definitions, &plan, table);
                if table.has_query() {
                    graph.add_query(definitions, name, query_columns(name)?);
                }
                Ok(())
            });
            graph.faults.note(id, added);
        }
        for name in definitions.models.keys() {
            let id = graph.whole(NodeKind::Model, name);
            let added =
                registry.plan_for(Wanted::Both { now: 0 }, name).map(|plan| graph.add_model(&plan));
            graph.faults.note(id, added);
        }
        let transforms = graph.faults.note("transforms", registry.transforms());
        let exports = transforms.iter().flat_map(|transforms| transforms.exports());
        for own in exports.filter(|exports| exports.hash.is_some()) {
            own.functions.iter().for_each(|it| drop(graph.whole(NodeKind::Transform, &it.name)));
        }
        graph
    }

    /// Adds the fitted bundles, which may read what their definitions no longer do.
    pub fn add_fitted(&mut self, bundles: &Bundles) -> Result<()> {
        for entry in bundles.entries()?.values() {
            // `check` and `publish` report a bundle that is damaged.
            load_plan(&entry.path).iter().for_each(|plan| self.add_model(plan));
        }
        Ok(())
    }

    /// Adds a node if it is new, and returns its id.
    fn whole(&mut self, kind: NodeKind, name: &str) -> String {
        let id = format!("{}:{name}", kind.word());
        self.nodes.entry(id.clone()).or_insert_with(|| Node {
            kind,
            name: name.to_owned(),
            parent: None,
        });
        id
    }

    fn part(&mut self, of: NodeKind, parent: &str, part: &str) -> String {
        let kind = match of {
            NodeKind::File => NodeKind::FileColumn,
            NodeKind::Table => NodeKind::Column,
            _ => NodeKind::Value,
        };
        let (name, parent) = (format!("{parent}.{part}"), self.whole(of, parent));
        let id = format!("{parent}:{part}");
        self.nodes.entry(id.clone()).or_insert(Node { kind, name, parent: Some(parent) });
        id
    }

    fn link(&mut self, from: String, to: String) {
        if from != to {
            self.edges.insert((from, to));
        }
    }

    fn add_table(&mut self, definitions: &Definitions, plan: &TablePlan, table: &Table) {
        let name = &plan.name;
        let column = |graph: &mut Graph, column: &str| graph.part(NodeKind::Table, name, column);
        let whole = self.whole(NodeKind::Table, name);
        let topic = table.topic.as_ref().map(|topic| format!("topic {}", topic.name));
        let sources: Vec<_> = source_of(table)
            .iter()
            .chain(&topic)
            .map(|source| self.whole(NodeKind::Source, source))
            .collect();
        for field in plan.fields() {
            let to = column(self, &field.name);
            sources.iter().for_each(|source| self.link(source.clone(), to.clone()));
        }
        if let Some((parent, _)) = parent_of(definitions, table) {
            self.add_parent(parent, plan, table);
        }
        for stamp in table.keys.keys().chain(&table.time).chain(&table.known).chain(&table.id) {
            let from = column(self, stamp);
            self.link(from, whole.clone());
        }
        if let Some(filter) = plan.filters.last().filter(|_| table.filter.is_some()) {
            let result = filter.features[0].name.as_str();
            self.add_derived(
                filter,
                |value| value == result,
                |graph, value| if value == result { whole.clone() } else { column(graph, value) },
            );
        }
        self.add_derived(&plan.stored, |value| !is_inherited(table, value), column);
        // A window that computes its values is among the derived ones.
        let windows = plan.offers.iter().filter(|(name, (selection, _))| {
            matches!(selection, Selection::Window(_))
                && plan.stored.derived.get(*name).is_none_or(BTreeSet::is_empty)
        });
        for (window, (source, _)) in windows {
            let read =
                source.column().map(|at| &plan.shape.columns[at]).filter(|it| !it.is_of_windows());
            let from = read.map_or_else(|| whole.clone(), |read| column(self, &read.name));
            let to = column(self, window);
            self.link(from, to);
        }
    }

    /// A view's rows come from its parent's, and each column that it doesn't derive from the same one there.
    fn add_parent(&mut self, parent: &str, plan: &TablePlan, view: &Table) {
        let ends = (self.whole(NodeKind::Table, parent), self.whole(NodeKind::Table, &plan.name));
        self.edges.insert(ends);
        for stored in plan.stored.features.iter().filter(|it| is_inherited(view, &it.name)) {
            let [from, to] =
                [parent, &plan.name].map(|table| self.part(NodeKind::Table, table, &stored.name));
            self.inherited.insert(to.clone());
            self.link(from, to);
        }
    }

    /// Links each derived value that `is_own` to the names and the transforms that it is computed from.
    fn add_derived(
        &mut self,
        plan: &Plan,
        is_own: impl Fn(&str) -> bool,
        node: impl Fn(&mut Graph, &str) -> String,
    ) {
        for (derived, mentioned) in plan.derived.iter().filter(|(name, _)| is_own(name)) {
            let to = node(self, derived);
            for name in mentioned {
                let from = node(self, name);
                self.link(from, to.clone());
            }
        }
        for step in
            plan.steps().filter(|step| matches!(step.op, Op::Call { .. }) && is_own(&step.owner))
        {
            let (from, to) =
                (self.whole(NodeKind::Transform, &step.label), node(self, &step.owner));
            self.link(from, to);
        }
    }

    fn add_query(&mut self, definitions: &Definitions, table: &str, columns: Vec<QueryColumn>) {
        let kind_of = |input: &str| {
            if definitions.files.contains_key(input) { NodeKind::File } else { NodeKind::Table }
        };
        for QueryColumn { name, inputs, transforms } in columns {
            let to = self.part(NodeKind::Table, table, &name);
            for (input, columns) in inputs {
                let whole = self.whole(kind_of(&input), &input);
                for read in columns {
                    let from = self.part(kind_of(&input), &input, &read);
                    if kind_of(&input) == NodeKind::File {
                        self.link(whole.clone(), from.clone());
                    }
                    self.link(from, to.clone());
                }
                self.link(whole, to.clone());
            }
            for function in transforms {
                let from = self.whole(NodeKind::Transform, &function);
                self.link(from, to.clone());
            }
        }
    }

    fn add_model(&mut self, plan: &Plan) {
        let value = |graph: &mut Graph, name: &str| graph.part(NodeKind::Model, &plan.name, name);
        let model = self.whole(NodeKind::Model, &plan.name);
        self.add_derived(plan, |_| true, value);
        for lookup in &plan.lookups {
            let keys: Vec<_> = lookup
                .keys
                .iter()
                .filter_map(|&slot| name_of(plan, slot))
                .map(|key| value(self, &key))
                .collect();
            for output in &lookup.outputs {
                let to = value(self, &format!("{}.{}", lookup.alias, output.name));
                let read = [
                    self.part(NodeKind::Table, &lookup.table, &output.name),
                    self.whole(NodeKind::Table, &lookup.table),
                ];
                read.iter().chain(&keys).for_each(|from| self.link(from.clone(), to.clone()));
            }
        }
        for feature in &plan.features {
            let from = value(self, &feature.name);
            self.link(from, model.clone());
        }
    }

    pub fn add_bundle(&mut self, bundle: &Bundle) -> Result<()> {
        for (name, table) in &bundle.definitions.tables {
            self.add_table(
                &bundle.definitions,
                &TablePlan::compile(&bundle.definitions, name, bundle.transforms.exports())?,
                table,
            );
        }
        self.add_model(bundle.plan());
        Ok(())
    }

    pub fn add_callers(&mut self, usage: &[Usage]) {
        for Usage { model, caller, requests, last_seen } in usage {
            let model = format!("{}:{model}", NodeKind::Model.word());
            if self.nodes.contains_key(&model) {
                let caller = self.whole(NodeKind::Caller, caller);
                let last = time::display(last_seen - last_seen % time::SECOND);
                let seen =
                    format!("{}, the last at {last}", format::count(*requests as usize, "request"));
                self.usage.entry(caller.clone()).or_default().insert(model.clone(), seen);
                self.link(model, caller);
            }
        }
    }
}

/// What a model calls the value in a slot, unless it is a literal.
fn name_of(plan: &Plan, slot: Slot) -> Option<String> {
    let mut outputs = plan
        .lookups
        .iter()
        .flat_map(|lookup| lookup.outputs.iter().map(move |output| (lookup, output)));
    let looked_up = || {
        outputs
            .find(|(_, output)| output.slot == slot)
            .map(|(lookup, output)| format!("{}.{}", lookup.alias, output.name))
    };
    let computed = || match plan.steps().find(|step| step.out == slot)? {
        step if step.op == Op::Widen => name_of(plan, step.args[0]),
        step => Some(step.owner.clone()),
    };
    plan.fields.get(slot).map(|field| field.name.clone()).or_else(looked_up).or_else(computed)
}
