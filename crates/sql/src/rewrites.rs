//! Changes to a plan, where DataFusion would give a wrong result or none.

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::expr::{Exists, InSubquery, SetComparison};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, LogicalPlan, Operator, Subquery, binary_expr, lit};

use crate::errors::{to_datafusion, unsupported_subquery};
use crate::frames::with_exact_sums;
use crate::long_numbers::{guard_pairs, guarded};
use crate::overflow::checked;

pub(crate) fn rewrite(plan: LogicalPlan) -> Result<LogicalPlan> {
    plan.transform_up_with_subqueries(|mut step| {
        if loses_its_row(&step) {
            return Err(to_datafusion(unsupported_subquery()));
        }
        let (names, columns) = (NamePreserver::new(&step), merge_schema(&step.inputs()));
        if let LogicalPlan::Join(join) = &mut step {
            guard_pairs(join, &columns);
        }
        // A join's condition may hold an `IN`, but no correlated scalar subquery.
        let takes_scalars = !matches!(step, LogicalPlan::Join(_));
        let replacement = |part: &Expr| match part {
            Expr::WindowFunction(call) => with_exact_sums(call).map(Expr::from),
            _ => as_scalar(part)
                .filter(|_| takes_scalars)
                .or_else(|| guarded(part, &columns))
                .or_else(|| checked(part, &columns)),
        };
        step.map_expressions(|expression| {
            let name = names.save(&expression);
            let rewritten = expression.transform_up(|part| {
                Ok(replacement(&part).map_or(Transformed::no(part), Transformed::yes))
            })?;
            Ok(rewritten.update_data(|expression| name.restore(expression)))
        })
    })
    .data()
}

/// DataFusion makes a join of `IN`, `ANY`, `ALL` and `EXISTS`, which has no place for the row that
/// an aggregate gives when nothing matches. Its scalar subqueries do have one.
fn as_scalar(test: &Expr) -> Option<Expr> {
    let (value, operator, subquery) = match test {
        Expr::InSubquery(InSubquery { expr, subquery, negated }) => {
            (expr, if *negated { Operator::NotEq } else { Operator::Eq }, subquery)
        }
        Expr::SetComparison(SetComparison { expr, subquery, op, .. }) => (expr, *op, subquery),
        Expr::Exists(Exists { subquery, negated }) => {
            return is_correlated_total(subquery).then(|| lit(!negated));
        }
        _ => return None,
    };
    (is_correlated_total(subquery) && subquery.subquery.schema().fields().len() == 1)
        .then(|| binary_expr((**value).clone(), operator, Expr::ScalarSubquery(subquery.clone())))
}

/// Whether it gives exactly one row for each row of the outer query.
fn is_correlated_total(subquery: &Subquery) -> bool {
    let mut step = &*subquery.subquery;
    while let LogicalPlan::Projection(projection) = step {
        step = &projection.input;
    }
    !subquery.outer_ref_columns.is_empty() && is_total(step)
}

/// Under a `HAVING` that reads none of its results, even a scalar subquery loses that row.
fn loses_its_row(step: &LogicalPlan) -> bool {
    matches!(step, LogicalPlan::Filter(having) if is_total(&having.input)
        && !having.predicate.any_column_refs()
        && !having.input.all_out_ref_exprs().is_empty())
}

fn is_total(step: &LogicalPlan) -> bool {
    matches!(step, LogicalPlan::Aggregate(total) if total.group_expr.is_empty())
}
