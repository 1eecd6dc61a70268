//! What a planned query reads and calls, for lineage.

use std::collections::{BTreeMap, BTreeSet};

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, ScalarUDF};

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    /// By table or file. Those that filter, join or group count too.
    pub columns: BTreeMap<String, BTreeSet<String>>,
    pub transforms: BTreeSet<String>,
}

impl Inputs {
    pub(crate) fn of(plan: &LogicalPlan, transforms: &[ScalarUDF]) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        plan.apply_with_subqueries(|step| {
            if let LogicalPlan::TableScan(scan) = step {
                let read = scan.projected_schema.fields().iter().map(|field| field.name().clone());
                inputs.columns.entry(scan.table_name.table().to_owned()).or_default().extend(read);
            }
            step.apply_expressions(|expression| {
                expression.apply(|part| {
                    if let Expr::ScalarFunction(call) = part
                        && transforms.contains(&call.func)
                    {
                        inputs.transforms.insert(call.name().to_owned());
                    }
                    Ok(TreeNodeRecursion::Continue)
                })
            })
        })?;
        Ok(inputs)
    }
}
