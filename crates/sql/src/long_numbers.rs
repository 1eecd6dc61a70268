//! Refuses an int that a query would turn into a float too large to tell its neighbours apart.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_schema::DataType;
use datafusion::common::DFSchema;
use datafusion::functions::math;
use datafusion::logical_expr::{
    BinaryExpr, ColumnarValue, Expr, ExprSchemable, Join, Operator, Volatility, create_udf,
};
use skewless_core::{Error, Value};
use skewless_io::is_ambiguous;

use crate::errors::to_datafusion;

/// The same expression with a check, if SQL makes a float of an int in it and nobody would expect so.
pub(crate) fn guarded(expression: &Expr, columns: &DFSchema) -> Option<Expr> {
    use Operator::{Eq, IsDistinctFrom, IsNotDistinctFrom, NotEq};
    let type_of = |part: &Expr| part.get_type(columns).ok();
    let are_mixed = |a: &Expr, b: &DataType| {
        let is_mixed = |int: &DataType, float: &DataType| int.is_integer() && float.is_floating();
        type_of(a).is_some_and(|a| is_mixed(&a, b) || is_mixed(b, &a))
    };
    let is_literal = |part: &Expr| matches!(part, Expr::Literal(..));
    let place = match expression {
        Expr::ScalarFunction(call)
            if [math::floor(), math::ceil(), math::trunc()].contains(&call.func)
                && type_of(call.args.first()?)?.is_integer() =>
        {
            "`floor`, `ceil` and `trunc` make a float of an int"
        }
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: Eq | NotEq | IsDistinctFrom | IsNotDistinctFrom,
            right,
        }) if !is_literal(left) && !is_literal(right) && are_mixed(left, &type_of(right)?) => {
            COMPARED
        }
        Expr::InSubquery(test)
            if are_mixed(
                &test.expr,
                test.subquery.subquery.schema().fields().first()?.data_type(),
            ) =>
        {
            COMPARED
        }
        _ => return None,
    };
    // A false match needs a long number on both sides, so checking one is enough.
    let mut expression = expression.clone();
    let first = match &mut expression {
        Expr::ScalarFunction(call) => &mut call.args[0],
        // A subquery can be made a join only while its own column stands bare.
        Expr::BinaryExpr(comparison) if comparison.right.contains_outer() => &mut *comparison.right,
        Expr::BinaryExpr(comparison) => &mut *comparison.left,
        Expr::InSubquery(test) => &mut *test.expr,
        _ => return None,
    };
    *first = short_float(first.clone(), place);
    Some(expression)
}

const COMPARED: &str = "an int is compared with a float";

/// `USING` keeps its pairs of columns outside any expression, so their checks join its filter.
pub(crate) fn guard_pairs(join: &mut Join, columns: &DFSchema) {
    let pairs = join.on.iter().map(|(left, right)| left.clone().eq(right.clone()));
    let checks = pairs.filter_map(|pair| guarded(&pair, columns));
    join.filter = join.filter.take().into_iter().chain(checks).reduce(Expr::and);
}

/// The number as a float, or an error if that float stands for several ints.
fn short_float(number: Expr, place: &'static str) -> Expr {
    let check = move |arguments: &[ColumnarValue]| {
        let floats = arguments[0].to_array(1)?;
        let mut floats = floats.as_primitive::<Float64Type>().iter().flatten();
        match floats.find(|x| is_ambiguous(Value::Float(*x))) {
            None => Ok(arguments[0].clone()),
            Some(x) => Err(to_datafusion(
                Error::compute(format!("{place}, and floats near {x:e} merge neighbouring ints"))
                    .hint("keep IDs as ints throughout; to round them all the same, write CAST(… AS DOUBLE)"),
            )),
        }
    };
    let (float, check) = (DataType::Float64, Arc::new(check));
    create_udf("short_float", vec![float.clone()], float, Volatility::Immutable, check)
        .call(vec![number])
}
