//! Questions put to the lineage graph: what feeds and reads a thing, and what nothing uses.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use skewless_core::defs::Definitions;
use skewless_core::{Error, Kind, Result};
use skewless_registry::deprecated_in;

use crate::{Graph, Node, NodeKind};

/// A part of the graph. The lists hold ids of its nodes.
#[derive(Debug, Serialize)]
pub struct Lineage {
    /// What the name stands for, with a table's or a file's columns.
    pub subjects: BTreeSet<String>,
    pub upstream: BTreeSet<String>,
    pub downstream: BTreeSet<String>,
    #[serde(flatten)]
    pub graph: Graph,
}

/// The tables, files and models that have no owner, in words.
pub fn unowned(definitions: &Definitions) -> Vec<String> {
    let tables = definitions.tables.iter().map(|(name, table)| ("table", name, &table.owner));
    let files = definitions.files.iter().map(|(name, file)| ("file", name, &file.owner));
    let models = definitions.models.iter().map(|(name, model)| ("model", name, &model.owner));
    let unowned = tables.chain(files).chain(models).filter(|(.., owner)| owner.is_none());
    unowned.map(|(kind, name, _)| format!("{kind} `{name}`")).collect()
}

impl Graph {
    /// `name` is a table's, file's, model's, transform's or caller's, or `PARENT.PART`, or a bare part.
    pub fn lineage(self, name: &str) -> Result<Lineage> {
        let mut graph = self;
        let named = |matches: &dyn Fn(&str) -> bool| -> BTreeSet<_> {
            graph
                .nodes
                .iter()
                .filter(|(_, node)| matches(&node.name))
                .map(|(id, _)| id.clone())
                .collect()
        };
        let mut subjects = named(&|known| known == name);
        if subjects.is_empty() {
            subjects =
                named(&|known| known.strip_suffix(name).is_some_and(|start| start.ends_with('.')));
        }
        if subjects.is_empty() {
            let error =
                Error::new(Kind::NotFound, format!("nothing in the project is called `{name}`"));
            return Err(error
                .hint("`skewless list` shows the names")
                .suggest(name, graph.nodes.values().map(|node| node.name.as_str())));
        }
        let is_part = |node: &Node| {
            node.kind != NodeKind::Value
                && node.parent.as_ref().is_some_and(|parent| subjects.contains(parent))
        };
        let parts: Vec<_> = graph
            .nodes
            .iter()
            .filter(|(_, node)| is_part(node))
            .map(|(id, _)| id.clone())
            .collect();
        subjects.extend(parts);
        let (upstream, downstream) =
            (&graph.upstream(&subjects) - &subjects, &graph.downstream(&subjects) - &subjects);
        let is_kept =
            |id: &String| [&subjects, &upstream, &downstream].iter().any(|ids| ids.contains(id));
        graph.nodes.retain(|id, _| is_kept(id));
        graph.edges.retain(|(from, to)| is_kept(from) && is_kept(to));
        graph.usage.retain(|caller, models| {
            models.retain(|model, _| is_kept(model));
            is_kept(caller)
        });
        Ok(Lineage { subjects, upstream, downstream, graph })
    }

    /// What feeds a node directly. For a table, that is whatever feeds it or its columns from outside.
    pub fn inputs(&self, id: &str) -> BTreeSet<&String> {
        let is_table = self.nodes.get(id).is_some_and(|node| node.kind == NodeKind::Table);
        let is_it =
            |end: &String| end == id || is_table && self.nodes[end].parent.as_deref() == Some(id);
        let inward = self.edges.iter().filter(|(from, to)| is_it(to) && !is_it(from));
        inward.map(|(from, _)| from).collect()
    }

    /// A warning for each deprecated table or column that a model or another table still rests on.
    pub fn deprecated_uses(&self, definitions: &Definitions) -> Vec<String> {
        let deprecated = definitions
            .tables
            .iter()
            .flat_map(|(name, table)| deprecated_in(name, table).map(move |part| (name, part)));
        let warning = |(table, (part, advice)): (&String, (String, &String))| {
            let is_it = |node: &Node| {
                node.name == part && matches!(node.kind, NodeKind::Table | NodeKind::Column)
            };
            let start = self
                .nodes
                .iter()
                .filter(|(_, node)| is_it(node))
                .map(|(id, _)| id.clone())
                .collect();
            let reached = self.downstream(&start);
            let wholes =
                reached.iter().map(|id| &self.nodes[self.nodes[id].parent.as_ref().unwrap_or(id)]);
            let others = wholes.filter(|node| node.kind != NodeKind::Table || node.name != *table);
            let users: BTreeSet<_> = others.map(|node| (node.kind, &node.name)).collect();
            let users: Vec<_> =
                users.into_iter().map(|(kind, name)| format!("{} `{name}`", kind.word())).collect();
            (!users.is_empty()).then(|| {
                format!(
                    "`{part}` is deprecated ({advice}), and is still read by {}",
                    users.join(", ")
                )
            })
        };
        deprecated.filter_map(warning).collect()
    }

    /// The tables, columns, files and users' transforms that reach no model, in words.
    pub fn unused(&self) -> Vec<String> {
        let models = self.nodes.iter().filter(|(_, node)| node.kind == NodeKind::Model);
        let used = self.upstream(&models.map(|(id, _)| id.clone()).collect());
        let is_told = |(id, node): &(&String, &Node)| {
            let is_kind = matches!(
                node.kind,
                NodeKind::Table | NodeKind::Column | NodeKind::File | NodeKind::Transform
            );
            is_kind
                && !used.contains(*id)
                && !self.inherited.contains(*id)
                && node.parent.as_ref().is_none_or(|parent| used.contains(parent))
        };
        let unused: BTreeSet<_> =
            self.nodes.iter().filter(is_told).map(|(_, node)| (node.kind, &node.name)).collect();
        unused.into_iter().map(|(kind, name)| format!("{} `{name}`", kind.word())).collect()
    }

    fn upstream(&self, start: &BTreeSet<String>) -> BTreeSet<String> {
        reach(self.edges.iter().map(|(from, to)| (to, from)), start)
    }

    fn downstream(&self, start: &BTreeSet<String>) -> BTreeSet<String> {
        reach(self.edges.iter().map(|(from, to)| (from, to)), start)
    }
}

/// All that the edges lead to, with the start.
fn reach<'a>(
    edges: impl Iterator<Item = (&'a String, &'a String)>,
    start: &'a BTreeSet<String>,
) -> BTreeSet<String> {
    let mut next = BTreeMap::<_, Vec<_>>::new();
    edges.for_each(|(from, to)| next.entry(from).or_default().push(to));
    let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(start));
    while let Some(id) = pending.pop() {
        if reached.insert(id.clone()) {
            pending.extend(next.get(id).into_iter().flatten());
        }
    }
    reached
}
