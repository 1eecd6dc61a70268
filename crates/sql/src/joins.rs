//! Joins by sorting, which can spill. DataFusion itself picks those only for several partitions.

use std::sync::Arc;

use arrow_schema::SortOptions;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::{HashJoinExec, SortMergeJoinExec};

/// It must be the first rule, so that later ones add the sorts.
#[derive(Debug)]
pub(crate) struct JoinBySorting;

impl PhysicalOptimizerRule for JoinBySorting {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let replace = |step: Arc<dyn ExecutionPlan>| match step.downcast_ref::<HashJoinExec>() {
            // Only a hash join has `NOT IN`'s rule for nulls.
            Some(join) if !join.null_aware && join.projection.is_none() => {
                let sorted = SortMergeJoinExec::try_new(
                    join.left.clone(),
                    join.right.clone(),
                    join.on.clone(),
                    join.filter.clone(),
                    join.join_type,
                    vec![SortOptions::default(); join.on.len()],
                    join.null_equality,
                )?;
                Ok(Transformed::yes(Arc::new(sorted) as Arc<dyn ExecutionPlan>))
            }
            _ => Ok(Transformed::no(step)),
        };
        plan.transform_up(replace).data()
    }

    fn name(&self) -> &str {
        "join_by_sorting"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
