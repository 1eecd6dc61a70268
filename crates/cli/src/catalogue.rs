//! `list` and `lineage`, in words.

use std::collections::BTreeSet;

use skewless::catalogue::{About, Catalogue, Lineage, NodeKind};
use skewless_core::format::excerpt;

use crate::report::table;

/// A search also shows the columns that match.
pub fn catalogue(
    Catalogue { tables, files, models, functions, .. }: &Catalogue,
    is_search: bool,
) -> String {
    let about = |about: &About| {
        let mark = if about.deprecated.is_some() { "(deprecated) " } else { "" };
        let description = format!("{mark}{}", about.description.as_deref().unwrap_or_default());
        [about.owner.clone().unwrap_or_default(), about.tags.join(", "), description]
            .map(|text| excerpt(&text).into_owned())
    };
    let section = |own: &[&str], rows: Vec<(Vec<String>, &About)>| {
        let rows = rows.into_iter().map(|(cells, of)| cells.into_iter().chain(about(of)));
        table(&[own, &["owner", "tags", "description"]].concat(), rows)
    };
    let columns = tables.iter().filter(|_| is_search).flat_map(|table| {
        table.details.iter().map(|(name, column)| {
            (vec![format!("{}.{name}", table.name), column.ty.to_string()], &column.about)
        })
    });
    let has_views = tables.iter().any(|table| table.from.is_some());
    let headings = &["table", "keys", "time", "from"][..3 + usize::from(has_views)];
    let tables = tables.iter().map(|table| {
        let keys: Vec<_> = table.keys.keys().map(String::as_str).collect();
        let [time, from] = [&table.time, &table.from].map(|name| name.clone().unwrap_or_default());
        ([table.name.clone(), keys.join(", "), time, from][..headings.len()].to_vec(), &table.about)
    });
    let files =
        files.iter().map(|file| (vec![file.name.clone(), file.source.clone()], &file.about));
    let models = models.iter().map(|model| {
        let fitted = if model.fitted { "yes" } else { "no" };
        (
            vec![model.name.clone(), model.features.len().to_string(), fitted.to_owned()],
            &model.about,
        )
    });
    let mut out = section(headings, tables.collect())
        + &section(&["column", "type"], columns.collect())
        + &section(&["file", "source"], files.collect())
        + &section(&["model", "features", "fitted"], models.collect());
    for module in functions.chunk_by(|a, b| (&a.module, a.standard) == (&b.module, b.standard)) {
        out += &format!(
            "\nmodule {}{}\n",
            module[0].module,
            if module[0].standard { " (standard)" } else { "" }
        );
        for alike in module.chunk_by(|a, b| {
            a.signature.name == b.signature.name
                && (b.signature.doc.is_empty() || a.signature.doc == b.signature.doc)
        }) {
            out.extend(alike.iter().map(|function| format!("  {}\n", function.signature)));
            out.extend(
                alike[0]
                    .signature
                    .doc
                    .lines()
                    .map(|line| format!("      {}\n", line.replace(char::is_control, " "))),
            );
        }
    }
    if out.is_empty() { "Nothing matches.".into() } else { out.trim_start().to_owned() }
}

pub fn lineage(Lineage { subjects, upstream, downstream, graph }: &Lineage) -> String {
    let section = |heading: &str, ids: &BTreeSet<String>| {
        let mut nodes: Vec<_> = ids.iter().map(|id| (id, &graph.nodes[id])).collect();
        nodes.sort_by_key(|(_, node)| (node.kind, &node.name));
        let row = |(id, node): (&String, &skewless::catalogue::Node)| {
            let inputs = graph.inputs(id).into_iter().map(|from| (from, &graph.nodes[from]));
            let from: Vec<_> = match node.kind {
                NodeKind::Caller => inputs
                    .map(|(model, input)| format!("{} ({})", input.name, graph.usage[id][model]))
                    .collect(),
                // A column says which table it is of.
                _ => inputs
                    .filter(|(_, input)| !matches!(input.kind, NodeKind::Table | NodeKind::File))
                    .map(|(from, input)| {
                        let is_within = input.parent.is_some()
                            && (input.parent == node.parent || input.parent.as_ref() == Some(id));
                        if is_within {
                            from.splitn(3, ':').last().unwrap_or(from).to_owned()
                        } else {
                            input.name.clone()
                        }
                    })
                    .collect(),
            };
            [
                node.kind.word().to_owned(),
                node.name.replace(char::is_control, " "),
                from.join(", ").replace(char::is_control, " "),
            ]
        };
        table(&[heading, "", "from"], nodes.into_iter().map(row))
    };
    (section("fed by", upstream) + &section("this", subjects) + &section("read by", downstream))
        .trim_start()
        .to_owned()
}
