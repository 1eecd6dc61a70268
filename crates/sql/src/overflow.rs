//! Arithmetic on ints that fails where DataFusion's would wrap round.

use std::sync::Arc;

use arrow_array::Datum;
use arrow_schema::DataType::Int64;
use datafusion::arrow::compute::kernels::numeric::{add, mul, sub};
use datafusion::common::DFSchema;
use datafusion::logical_expr::{
    BinaryExpr, ColumnarValue, Expr, ExprSchemable, Operator, Volatility, create_udf,
};
use datafusion::physical_expr_common::datum::apply;
use skewless_core::Error;

use crate::errors::to_datafusion;

pub(crate) fn checked(expression: &Expr, columns: &DFSchema) -> Option<Expr> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = expression else { return None };
    let (name, kernel) = match op {
        Operator::Plus => ("checked_add", add as fn(&dyn Datum, &dyn Datum) -> _),
        Operator::Minus => ("checked_sub", sub as _),
        Operator::Multiply => ("checked_mul", mul as _),
        _ => return None,
    };
    let is_int = |part: &Expr| part.get_type(columns).is_ok_and(|ty| ty.is_signed_integer());
    if !(is_int(left) && is_int(right) && expression.get_type(columns).ok()? == Int64) {
        return None;
    }
    let op = *op;
    let compute = move |arguments: &[ColumnarValue]| {
        apply(&arguments[0], &arguments[1], kernel).map_err(|_| {
            let overflow = Error::compute(format!("`{op}` overflows a 64-bit int"));
            to_datafusion(overflow.hint("for an amount, write CAST(… AS DOUBLE) on one side"))
        })
    };
    let function =
        create_udf(name, vec![Int64; 2], Int64, Volatility::Immutable, Arc::new(compute));
    Some(function.call(vec![(**left).clone(), (**right).clone()]))
}
