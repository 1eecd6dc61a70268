//! A SQL condition on rows, as a data check states it.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_schema::{DataType, SchemaRef};
use datafusion::common::DFSchema;
use datafusion::common::tree_node::TreeNode;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::SessionState;
use datafusion::logical_expr::{Expr, ExprSchemable, Volatility};
use datafusion::optimizer::simplify_expressions::{ExprSimplifier, SimplifyContext};
use datafusion::physical_expr::PhysicalExpr;
use skewless_core::{Batch, Error, Field, Result};
use skewless_io::describe_type;

use crate::errors::{from_datafusion, to_datafusion};
use crate::relation::{frame, schema_of};
use crate::{Values, query};

pub struct Predicate {
    compiled: Arc<dyn PhysicalExpr>,
    /// Compiling fixes the value of `now()`, and a server keeps a condition for months. So one that
    /// calls such a function is compiled for each batch.
    unsteady: Option<Condition>,
    schema: SchemaRef,
}

struct Condition {
    state: SessionState,
    expression: Expr,
    columns: DFSchema,
}

impl Predicate {
    pub(crate) fn new(state: SessionState, text: &str, fields: &[Field]) -> Result<Predicate> {
        let schema = schema_of(fields);
        let compile = || {
            let columns = DFSchema::try_from(schema.clone())?;
            let mut parsed =
                state.sql_to_expr_with_alias(text, &state.config().options().sql_parser.dialect)?;
            query::rewrite(&mut parsed.expr, &Values::new());
            let expression = state.create_logical_expr_from_sql_expr(parsed, &columns)?;
            let ty = expression.get_type(&columns)?;
            if ty != DataType::Boolean {
                let message = format!("it must be true or false, but gives {}", describe_type(&ty));
                return Err(to_datafusion(Error::definition(message)));
            }
            let is_unsteady = expression.exists(|part| {
                Ok(matches!(part, Expr::ScalarFunction(call)
                    if call.func.signature().volatility == Volatility::Stable))
            })?;
            let condition = Condition { state, expression, columns };
            let compiled = condition.compile()?;
            Ok(Predicate { compiled, unsteady: is_unsteady.then_some(condition), schema })
        };
        compile().map_err(from_datafusion)
    }

    /// The rows for which it is false. As in SQL's `CHECK`, null passes.
    pub fn failures(&self, batch: &Batch) -> Result<Vec<usize>> {
        let evaluate = || {
            let anew = self.unsteady.as_ref().map(Condition::compile).transpose()?;
            let condition = anew.as_ref().unwrap_or(&self.compiled);
            condition.evaluate(&frame(&self.schema, batch))?.into_array(batch.rows)
        };
        let results = evaluate().map_err(from_datafusion)?;
        let rows = results.as_boolean().iter().enumerate();
        Ok(rows.filter(|(_, passed)| *passed == Some(false)).map(|(row, _)| row).collect())
    }
}

impl Condition {
    fn compile(&self) -> DataFusionResult<Arc<dyn PhysicalExpr>> {
        let Condition { state, expression, columns } = self;
        let context = SimplifyContext::builder().with_schema(columns.clone().into());
        // Simplifying is what gives `now()` its value.
        let simplifier = ExprSimplifier::new(context.with_current_time().build());
        let simplified = simplifier.simplify(simplifier.coerce(expression.clone(), columns)?)?;
        state.create_physical_expr(simplified, columns)
    }
}
