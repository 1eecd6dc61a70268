//! The rows given to `fit`.

use skewless_core::defs::{Model, Resolved};
use skewless_core::plan::Plan;
use skewless_core::time::Period;
use skewless_core::{Batch, Column, Error, Field, Kind, Result, Type, Value, convert, format};
use skewless_io::{Columns, Rows};

use crate::pipeline;

/// All the rows, or those that have a label.
pub(super) struct TrainingRows {
    origin: String,
    /// Each row's number in the input.
    numbers: Vec<u32>,
    pub unlabelled: usize,
    /// How many have no label yet, since an outcome of theirs may still change.
    pub immature: usize,
    /// How far ahead each outcome looks.
    pub outcome_spans: Vec<Period>,
    pub fields: Batch,
    pub label: Option<NamedColumn>,
    /// Whether the input itself types the label as text, whatever that spells.
    pub is_label_text: bool,
    pub weight: Option<NamedColumn>,
    pub group: Option<NamedColumn>,
}

pub(super) struct NamedColumn {
    pub name: String,
    pub column: Column,
}

impl TrainingRows {
    /// All the rows, with their labels unless the model computes those.
    pub fn for_training(rows: &Rows, plan: &Plan, resolved: &Resolved<'_>) -> Result<TrainingRows> {
        let Some(label) = &resolved.model.label else {
            let error = Error::definition(format!(
                "model `{}` has no `label`, so it only serves features",
                plan.name
            ));
            return Err(error
                .at(resolved.locate(&[]))
                .hint("add label = \"COLUMN\", or adopt a booster with --booster"));
        };
        TrainingRows::with_labels(rows, plan, &resolved.model, label)
    }

    /// All the rows. Their labels come too, if there are any and their weights and groups are there.
    pub fn with_any_labels(rows: &Rows, plan: &Plan, model: &Model) -> Result<TrainingRows> {
        let wanted = [&model.label, &model.weight, &model.group].into_iter().flatten();
        let wanted = wanted.filter(|name| !model.computes(name));
        let wanted = wanted.map(|name| Field::new(name, Type::String).optional(true));
        let fields: Vec<_> = plan.fields.iter().cloned().chain(wanted).collect();
        let binder = rows.open(&fields, Columns::Bound)?.binder;
        let has_all = (plan.fields.len()..fields.len()).all(|at| binder.position(at).is_some());
        let given = match model.label.as_ref().filter(|_| has_all) {
            Some(label) => TrainingRows::with_labels(rows, plan, model, label)?,
            None => TrainingRows::new(rows, read(rows, &plan.fields)?, [None, None, None]),
        };
        match given.fields.rows {
            0 => Err(Error::input("there are no rows to check the booster on").within(rows.name())),
            _ => Ok(given),
        }
    }

    fn new(
        rows: &Rows,
        fields: Batch,
        [label, weight, group]: [Option<NamedColumn>; 3],
    ) -> TrainingRows {
        let numbers = (0..fields.rows as u32).collect();
        TrainingRows {
            origin: rows.name(),
            numbers,
            unlabelled: 0,
            immature: 0,
            outcome_spans: Vec::new(),
            fields,
            label,
            is_label_text: false,
            weight,
            group,
        }
    }

    fn with_labels(
        rows: &Rows,
        plan: &Plan,
        model: &Model,
        label: &String,
    ) -> Result<TrainingRows> {
        let field = |name: &String| match model.request.get(name) {
            Some(declared) => {
                Ok(Field { path: declared.path.clone(), ..Field::new(name, declared.ty()) })
            }
            None => as_it_comes(rows, name),
        };
        let is_given = |name: &&String| !model.computes(name);
        let (weight, group) = (
            model.weight.as_ref().filter(is_given).map(|name| Field::new(name, Type::Float)),
            model.group.as_ref().map(field),
        );
        let extra =
            [Some(label).filter(is_given).map(field).transpose()?, weight, group.transpose()?];
        let mut all: Vec<_> = plan.fields.iter().chain(extra.iter().flatten()).cloned().collect();
        let mut batch = read(rows, &all)?;
        if is_given(&label) && !model.request.contains_key(label) {
            let at = plan.fields.len();
            if needs_decimal_mark(&batch.columns[at]) {
                all[at].ty = Type::Float;
                batch = read(rows, &all)?;
            }
            retype_label(&mut batch.columns[at]);
        }
        let mut columns = batch.columns.split_off(plan.fields.len()).into_iter();
        let extra =
            extra.map(|field| Some(NamedColumn { name: field?.name, column: columns.next()? }));
        let heading = model.request.get(label).and_then(|it| it.path.as_ref());
        let is_label_text = match heading {
            _ if !is_given(&label) => false,
            Some(_) => model.request[label].ty() == Type::String,
            None => rows.own_type(label)? == Some(Type::String),
        };
        Ok(TrainingRows { is_label_text, ..TrainingRows::new(rows, batch, extra) })
    }

    /// Leaves out the rows whose label is null.
    pub fn only_labelled(self) -> Result<TrainingRows> {
        let mut given = self;
        let Some(NamedColumn { name, column }) = &given.label else {
            return Err(Error::input("there are no rows").within(&given.origin));
        };
        given.numbers.retain(|&row| column.valid()[row as usize]);
        if given.numbers.is_empty() {
            let error = Error::input(format!("no row has a value for the label `{name}`"))
                .within(&given.origin);
            return Err(match given.immature {
                0 => error,
                _ => error.hint("a row has none until its outcome's `within` has passed, and that table has a row as late"),
            });
        }
        given.unlabelled = given.fields.rows - given.numbers.len();
        if given.unlabelled > 0 {
            given.fields = given.fields.take(&given.numbers);
            for named in
                [&mut given.label, &mut given.weight, &mut given.group].into_iter().flatten()
            {
                named.column = named.column.take(&given.numbers);
            }
        }
        if let Some(NamedColumn { name, column }) = &given.group
            && let Some(row) =
                column.iter().position(|value| matches!(value, Value::Null | Value::List(_)))
        {
            return Err(given.locate(
                Error::input(format!("the group `{name}` must have a single value")).in_row(row),
            ));
        }
        Ok(given)
    }

    pub fn weights(&self) -> Result<Option<Vec<f32>>> {
        let Some(NamedColumn { name, column }) = &self.weight else { return Ok(None) };
        let weight = |(row, value): (usize, Value<'_>)| {
            value
                .number()
                .map(|x| x as f32)
                .filter(|x| (0.0..f32::INFINITY).contains(x))
                .ok_or_else(|| {
                    let value = if value.is_null() { "null".into() } else { format::text(value) };
                    self.locate(
                        Error::input(format!(
                            "the weight `{name}` is {value}, but must be a number from 0 up"
                        ))
                        .in_row(row),
                    )
                })
        };
        column.iter().enumerate().map(weight).collect::<Result<_>>().map(Some)
    }

    /// A row's number in the input.
    pub fn number(&self, row: u32) -> u32 {
        self.numbers[row as usize]
    }

    /// Places an error about one of these rows in the input.
    pub fn locate(&self, error: Error) -> Error {
        match error.row() {
            Some(_) => error.map_row(|row| self.numbers[row] as usize).within(&self.origin),
            None => error,
        }
    }
}

/// All the rows, converted on all cores.
fn read(rows: &Rows, fields: &[Field]) -> Result<Batch> {
    let reader = rows.open(fields, Columns::Bound)?;
    let (binder, mut all) = (reader.binder.clone(), Batch::for_fields(fields));
    let append = |batch: Batch| {
        all.append(batch.rows, &batch.columns);
        let too_many =
            || format!("a fit takes at most {}", format::count(u32::MAX as usize, "row"));
        u32::try_from(all.rows).map(drop).map_err(|_| Error::new(Kind::TooLarge, too_many()))
    };
    pipeline::in_order(reader, |chunk| binder.convert(&chunk), append)?;
    Ok(all)
}

/// A field for a column that has no declared type.
fn as_it_comes(rows: &Rows, name: &str) -> Result<Field> {
    Ok(Field::new(name, rows.own_type(name)?.unwrap_or(Type::String)))
}

/// Whether it is text that spells numbers, some of which read differently where a comma marks decimals.
fn needs_decimal_mark(label: &Column) -> bool {
    let texts = || {
        label
            .iter()
            .filter_map(|value| if let Value::String(text) = value { Some(text) } else { None })
    };
    let is_numeric = |text: &str| {
        convert::is_csv_null(text) || text.replace(['.', ','], "").trim().parse::<f64>().is_ok()
    };
    let is_doubtful = |text: &str| {
        text.contains(',') || text.split('.').nth(1).is_some_and(|group| group.len() == 3)
    };
    texts().any(is_doubtful) && texts().all(is_numeric)
}

/// A label has no declared type, and in CSV none of its own. Text that is all numbers, or all bools, is those.
fn retype_label(label: &mut Column) {
    let read_as = |ty| {
        let mut typed = Column::new(ty);
        let mut push = |value| match value {
            Value::String(text) => convert::push_csv(&mut typed, text),
            value => convert::push_value(&mut typed, value),
        };
        label.iter().try_for_each(&mut push).ok().map(|()| typed)
    };
    let is_label = |ty: &Type| ty.is_number() || *ty == Type::Bool;
    if label.ty() == Type::String
        && let Some(typed) = Type::NARROWEST_FIRST.into_iter().filter(is_label).find_map(read_as)
    {
        *label = typed;
    }
}
