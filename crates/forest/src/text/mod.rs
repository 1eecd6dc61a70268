//! Reads LightGBM's text model. Nothing is sized by a count that the text merely claims.

mod fields;
mod tree;

use std::collections::BTreeMap;

use skewless_core::{Error, Result};

use self::fields::Fields;
use crate::feature_info::FeatureInfo;
use crate::link::Link;
use crate::tree::Tree;

const HEADER_KEYS: &[&str] = &[
    "version",
    "num_class",
    "num_tree_per_iteration",
    "label_index",
    "max_feature_idx",
    "objective",
    "average_output",
    "feature_names",
    "monotone_constraints",
    "feature_infos",
    "tree_sizes",
];

/// Before LightGBM 2.2 no line ended the trees or the parameters. This heading follows the last tree.
const EARLY_END: &str = "feature importances:";

/// What a model says of itself, apart from its trees.
pub struct Header {
    pub feature_names: Vec<String>,
    pub outputs: usize,
    pub objective: String,
    pub link: Link,
    pub average_output: bool,
    /// One for each feature, or none.
    pub feature_infos: Vec<FeatureInfo>,
    pub parameters: BTreeMap<String, String>,
    pub declared_categorical: Vec<usize>,
    pub pandas_categorical: Option<String>,
}

/// The trees come round by round, with one for each output in a round.
pub fn parse(text: &str) -> Result<(Header, Vec<Tree>)> {
    let mut lines = text.lines().filter(|line| !line.is_empty());
    if lines.next() != Some("tree") {
        return Err(Error::bundle("it doesn't start with the line `tree`")
            .hint("give the text that LightGBM's `save_model` writes"));
    }
    let (sections, end) = sections(&mut lines)?;
    let fields = Fields::new(&sections[0], HEADER_KEYS)?;
    let mut header = header(&fields)?;
    let is_early = end == EARLY_END;
    read_trailer(lines, &mut header, is_early)?;
    if is_early && header.average_output && !matches!(header.link, Link::Identity) {
        let message = "it is a random forest from before LightGBM 2.2, whose leaves hold \
                       predictions where later releases read raw scores";
        return Err(Error::bundle(message).hint("train it again with a current LightGBM"));
    }

    let parse_tree = |(index, lines): (usize, &Vec<&str>)| {
        tree::parse(lines, header.feature_names.len())
            .map_err(|error| error.context(format_args!("tree {index}")))
    };
    let trees = sections[1..].iter().enumerate().map(parse_tree).collect::<Result<Vec<_>>>()?;
    // The sizes themselves count bytes, so a change of line endings makes them wrong.
    if fields.has("tree_sizes") {
        fields.list::<usize>("tree_sizes", trees.len())?;
    }
    if trees.is_empty() || !trees.len().is_multiple_of(header.outputs) {
        let (trees, outputs) = (trees.len(), header.outputs);
        return Err(Error::bundle(format!("it has {trees} trees for {outputs} outputs")));
    }
    Ok((header, trees))
}

/// The lines of the header, then those of each tree; and the line that ended them.
fn sections<'a>(lines: &mut impl Iterator<Item = &'a str>) -> Result<(Vec<Vec<&'a str>>, &'a str)> {
    let (mut sections, mut section) = (Vec::new(), Vec::new());
    for line in lines {
        if line == "end of trees" || line == EARLY_END {
            sections.push(section);
            return Ok((sections, line));
        } else if let Some(index) = line.strip_prefix("Tree=") {
            if index.parse() != Ok(sections.len()) {
                return Err(Error::bundle(format!("tree {} is missing", sections.len())));
            }
            sections.push(std::mem::take(&mut section));
        } else {
            section.push(line);
        }
    }
    Err(Error::bundle("it is cut short: the line `end of trees` is missing"))
}

fn header(fields: &Fields) -> Result<Header> {
    let version = fields.text("version")?;
    if !["v2", "v3", "v4"].contains(&version) {
        return Err(Error::bundle(format!("its version is `{version:.20}`, not v2, v3 or v4")));
    }
    let outputs: usize = fields.one("num_class")?;
    if fields.one::<usize>("num_tree_per_iteration")? != outputs {
        return Err(Error::bundle("`num_tree_per_iteration` differs from `num_class`"));
    }
    let features = fields.one::<u32>("max_feature_idx")? as usize + 1;
    let objective = fields.text("objective").unwrap_or("custom");
    let (objective, options) = objective.split_once(' ').unwrap_or((objective, ""));
    let objective = match objective {
        // Their names in v2.
        "xentropy" => "cross_entropy",
        "xentlambda" => "cross_entropy_lambda",
        name => name,
    };
    let infos = fields.list::<String>("feature_infos", features).unwrap_or_default();
    Ok(Header {
        feature_names: fields.list("feature_names", features)?,
        outputs,
        objective: objective.into(),
        link: Link::parse(objective, options, outputs)?,
        average_output: fields.has("average_output"),
        feature_infos: infos.iter().map(|entry| FeatureInfo::parse(entry)).collect(),
        parameters: BTreeMap::new(),
        declared_categorical: Vec::new(),
        pandas_categorical: None,
    })
}

/// After the trees come importances, the training parameters, and a line from LightGBM's Python.
fn read_trailer<'a>(
    lines: impl Iterator<Item = &'a str>,
    header: &mut Header,
    is_early: bool,
) -> Result<()> {
    let mut in_parameters = false;
    for line in lines {
        if line == "parameters:" || line == "end of parameters" {
            in_parameters = line == "parameters:";
        } else if let Some((name, value)) = parameter(line) {
            header.parameters.insert(name.into(), value.into());
        } else if let Some(json) = line.strip_prefix("pandas_categorical:") {
            header.pandas_categorical = Some(json.trim().to_owned()).filter(|json| json != "null");
        }
    }
    if in_parameters && !is_early {
        return Err(Error::bundle("it is cut short: the line `end of parameters` is missing"));
    }
    let categorical = header.parameters.get("categorical_feature").map_or("", String::as_str);
    header.declared_categorical = listed_features(categorical, &header.feature_names);
    Ok(())
}

/// `[name: value]`
fn parameter(line: &str) -> Option<(&str, &str)> {
    line.strip_prefix('[')?.strip_suffix(']')?.split_once(": ")
}

/// The features in a list of positions, or of names after `name:`. Like LightGBM, this passes
/// over a position that no feature has.
fn listed_features(list: &str, names: &[String]) -> Vec<usize> {
    let by_name = list.strip_prefix("name:");
    let listed: std::collections::HashSet<_> = by_name.unwrap_or(list).split(',').collect();
    let is_listed = |&feature: &usize| match by_name {
        Some(_) => listed.contains(names[feature].as_str()),
        None => listed.contains(feature.to_string().as_str()),
    };
    (0..names.len()).filter(is_listed).collect()
}
