//! WASM transforms as SQL functions. The executor runs them, so they give the bits that `derive` does.

use std::collections::{BTreeSet, HashMap};
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use datafusion::error::Result as DataFusionResult;
use datafusion::execution::SessionStateDefaults;
use datafusion::logical_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, TypeSignature,
    Volatility,
};
use skewless_core::plan::{Op, Plan};
use skewless_core::{Batch, Error, Field, Result, Type};
use skewless_io::{arrow_field, describe_type, natural_type, to_arrow, to_column};
use skewless_model::{Executor, Transforms};

use crate::errors::to_datafusion;

/// The standard functions that hide DataFusion's of the same name, as a user's own do. It keeps its
/// others, which take more types than ours, and which stored snapshots were computed with.
const HIDING: [&str; 9] =
    ["abs", "concat", "contains", "length", "ln", "lower", "pow", "sqrt", "trim"];

pub(crate) fn functions(transforms: &Transforms) -> Vec<ScalarUDF> {
    let built_in = SessionStateDefaults::default_scalar_functions();
    let is_built_in =
        |name: &String| built_in.iter().any(|it| it.name() == name || it.aliases().contains(name));
    let mut names = BTreeSet::new();
    for exports in transforms.exports() {
        let own = exports.functions.iter().map(|function| function.name.to_lowercase());
        names.extend(own.filter(|name| {
            exports.hash.is_some() || HIDING.contains(&&**name) || !is_built_in(name)
        }));
    }
    let (transforms, any) =
        (Arc::new(transforms.clone()), vec![TypeSignature::Nullary, TypeSignature::VariadicAny]);
    let function = |name| Transform {
        name,
        signature: Signature::one_of(any.clone(), Volatility::Immutable),
        transforms: transforms.clone(),
        executors: Mutex::default(),
    };
    names.into_iter().map(function).map(ScalarUDF::from).collect()
}

struct Transform {
    name: String,
    signature: Signature,
    transforms: Arc<Transforms>,
    executors: Mutex<HashMap<Vec<DataType>, Arc<Executor>>>,
}

impl Transform {
    /// A call whose arguments are fields of these types, or null.
    fn call(&self, types: &[Option<Type>]) -> Result<Plan> {
        let name = |(index, ty): (usize, &Option<Type>)| {
            ty.map_or("null".into(), |_| format!("argument_{}", index + 1))
        };
        let names: Vec<String> = types.iter().enumerate().map(name).collect();
        let fields =
            names.iter().zip(types).filter_map(|(name, ty)| Some(Field::new(name, (*ty)?)));
        let text = format!("\"{}\"({})", self.name, names.join(", "));
        let mut plan = Plan::of_expression(&text, fields.collect(), self.transforms.exports())?;
        plan.waves
            .iter_mut()
            .flat_map(|wave| &mut wave.steps)
            .for_each(|step| step.owner.clone_from(&self.name));
        Ok(plan)
    }

    /// The call of the overload that these arguments pick, with a field for each parameter.
    fn plan(&self, given: &[DataType]) -> Result<Plan> {
        let our_type = |given: &DataType| match natural_type(given) {
            None if !given.is_null() => Err(Error::definition(format!(
                "`{}` can't take {}",
                self.name,
                describe_type(given)
            ))),
            ty => Ok(ty),
        };
        let types: Vec<_> = given.iter().map(our_type).collect::<Result<_>>()?;
        // As in `derive`, text may spell a time.
        let as_times = || {
            types.iter().enumerate().filter(|(_, ty)| **ty == Some(Type::String)).find_map(
                |(first, _)| {
                    let retyped = |(at, ty): (usize, &Option<Type>)| {
                        if at == first { Some(Type::Timestamp) } else { *ty }
                    };
                    self.call(&types.iter().enumerate().map(retyped).collect::<Vec<_>>()).ok()
                },
            )
        };
        let plan = self.call(&types).or_else(|error| as_times().ok_or(error))?;
        let Some(Op::Call { module, function }) = plan.steps().last().map(|step| step.op) else {
            unreachable!("the expression is a call")
        };
        let parameters = &self.transforms.exports()[module].functions[function].parameters;
        self.call(&parameters.iter().map(|parameter| Some(parameter.ty)).collect::<Vec<_>>())
    }

    fn executor(&self, given: Vec<DataType>) -> Result<Arc<Executor>> {
        let mut executors = self.executors.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(executor) = executors.get(&given) {
            return Ok(executor.clone());
        }
        let executor = Arc::new(Executor::new(self.plan(&given)?, &self.transforms)?);
        Ok(executors.entry(given).or_insert(executor).clone())
    }

    /// An array of one row is a constant.
    fn run(&self, arguments: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let executor =
            self.executor(arguments.iter().map(|array| array.data_type().clone()).collect())?;
        let mut results = Batch::new([executor.plan().features[0].ty]);
        if rows > 0 {
            let columns = arguments
                .iter()
                .zip(&executor.plan().fields)
                .map(|(array, field)| to_column(array, field.ty));
            let (batch, mut run) =
                (Batch { rows, columns: columns.collect::<Result<_>>()? }, executor.new_run());
            executor.start(&mut run, &batch, 0..rows, None)?;
            executor.advance(&mut run)?;
            results.append(rows, executor.features(&run));
        }
        Ok(to_arrow(&results.columns[0]))
    }
}

impl ScalarUDFImpl for Transform {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, given: &[DataType]) -> DataFusionResult<DataType> {
        let ty = self.plan(given).map_err(to_datafusion)?.features[0].ty;
        Ok(arrow_field("", ty).data_type().clone())
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> DataFusionResult<ColumnarValue> {
        let array = |argument: &ColumnarValue| match argument {
            ColumnarValue::Array(array) => Ok(array.clone()),
            ColumnarValue::Scalar(constant) => constant.to_array(),
        };
        let arguments: Vec<_> = call.args.iter().map(array).collect::<DataFusionResult<_>>()?;
        let results = self.run(&arguments, call.number_rows);
        // A row's place in DataFusion's batch would mean nothing to the user.
        results.map(ColumnarValue::Array).map_err(|error| to_datafusion(error.bare()))
    }
}

impl std::fmt::Debug for Transform {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)
    }
}

impl PartialEq for Transform {
    fn eq(&self, other: &Transform) -> bool {
        self.name == other.name
    }
}

impl Eq for Transform {}

impl Hash for Transform {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}
