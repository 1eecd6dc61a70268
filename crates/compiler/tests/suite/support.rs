//! Compiles a file, and compares what it gives with what CPython does.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

use serde::Deserialize;
use serde_json::Value as Json;
use skewless_compiler::{SourceFile, compile};
use skewless_core::{Column, Result, Type, Value, format};
use skewless_wasm::{Instance, Module, TIME_LIMIT};

pub fn file(name: &str, text: &str) -> SourceFile {
    SourceFile { path: format!("transforms/{name}.py"), text: text.into() }
}

pub struct Compiled {
    pub module: Module,
    instance: Instance,
}

impl Compiled {
    /// The first file's transforms.
    pub fn new(files: &[SourceFile]) -> Result<Compiled> {
        let module = Module::parse("file", compile(&files[0], files)?.expect("it has transforms"))?;
        Ok(Compiled { instance: Instance::new(&module.compile(None)?), module })
    }

    /// Each row has a value for each parameter.
    pub fn call(&mut self, name: &str, rows: &[&[Json]]) -> Result<Column> {
        let mut functions = self.module.functions().iter().enumerate();
        let (index, signature) = functions
            .find(|(_, it)| it.name == name && it.parameters.len() == rows[0].len())
            .unwrap();
        let mut arguments =
            Vec::from_iter(signature.parameters.iter().map(|it| Column::new(it.ty)));
        rows.iter().for_each(|row| {
            arguments.iter_mut().zip(*row).for_each(|(column, cell)| push(column, cell))
        });
        let mut out = Column::new(signature.returns);
        self.instance
            .call(index, arguments.iter(), rows.len(), &mut out, 10 * TIME_LIMIT)
            .map(|()| out)
    }
}

fn push(column: &mut Column, cell: &Json) {
    match (cell, column.ty()) {
        (Json::Null, _) => column.push_null(),
        (Json::Bool(truth), _) => column.push(Value::Bool(*truth)),
        (Json::String(text), Type::Float) => column.push(Value::Float(text.parse().unwrap())),
        (Json::String(text), _) => column.push(Value::String(text)),
        (Json::Array(items), _) => {
            let push_all = |to: &mut Column| -> Result<()> {
                items.iter().for_each(|item| push(to, item));
                Ok(())
            };
            column.push_list(push_all).unwrap()
        }
        (number, Type::Timestamp) => column.push(Value::Timestamp(number.as_i64().unwrap())),
        (number, Type::Float) => column.push(Value::Float(number.as_f64().unwrap())),
        (number, _) => column.push(Value::Int(number.as_i64().unwrap())),
    }
}

pub fn python(script: &str, argument: usize, input: &str) -> String {
    let mut command = Command::new("python3");
    command.args([format!("{}/tests/{script}", env!("CARGO_MANIFEST_DIR")), argument.to_string()]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{script} failed");
    String::from_utf8(output.stdout).unwrap()
}

#[derive(Debug, Deserialize)]
struct Case {
    arguments: Vec<Json>,
    #[serde(default)]
    gives: Json,
    raises: Option<String>,
    /// An int had more than 64 bits on the way.
    is_wide: bool,
    is_inexact: bool,
}

fn agree(ours: Value<'_>, theirs: Value<'_>, is_inexact: bool) -> bool {
    match (ours, theirs) {
        (Value::Float(a), Value::Float(b)) if is_inexact => {
            a == b || (a - b).abs() <= 1e-11 * b.abs().max(1.0)
        }
        (Value::Float(a), Value::Float(b)) => a.to_bits() == b.to_bits(),
        (Value::List(a), Value::List(b)) => {
            a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| agree(a, b, is_inexact))
        }
        _ => ours == theirs,
    }
}

impl Case {
    /// What is wrong with our outcome, if anything.
    fn fault(&self, ours: &Result<Column>, row: usize) -> Option<String> {
        let is_right = match (ours, &self.raises) {
            (Err(error), _) if error.to_string().contains("more than 64 bits") => self.is_wide,
            (Err(error), Some(class)) => error.to_string().contains(&format!(": {class}")),
            (Ok(column), None) => {
                let mut theirs = Column::new(column.ty());
                push(&mut theirs, &self.gives);
                agree(column.get(row), theirs.get(0), self.is_inexact)
            }
            _ => false,
        };
        let ours =
            || ours.as_ref().map_or_else(|error| error.to_string(), |it| format::text(it.get(row)));
        let theirs = || self.raises.clone().unwrap_or_else(|| self.gives.to_string());
        (!is_right).then(|| {
            format!("{} gave {}, not {}", Json::from(self.arguments.clone()), ours(), theirs())
        })
    }
}

/// Runs each transform on so many rows, one by one and then together. Returns how many of all the
/// rows raised nothing, by transform.
pub fn compare_with_cpython(text: &str, rows: usize) -> BTreeMap<String, usize> {
    let mut compiled =
        Compiled::new(&[file("file", text)]).unwrap_or_else(|error| panic!("{error}"));
    let cases: BTreeMap<String, Vec<Case>> =
        serde_json::from_str(&python("oracle.py", rows, text)).unwrap();
    let (mut faults, mut answered) = (Vec::new(), BTreeMap::new());
    for (name, cases) in cases {
        let alone = Vec::from_iter(
            cases.iter().map(|case| (case, compiled.call(&name, &[&case.arguments]))),
        );
        let mut wrong =
            Vec::from_iter(alone.iter().filter_map(|(case, ours)| case.fault(ours, 0)).take(3));
        let plain =
            Vec::from_iter(alone.iter().filter(|(_, ours)| ours.is_ok()).map(|(case, _)| case));
        if wrong.is_empty() && !plain.is_empty() {
            let together =
                compiled.call(&name, &Vec::from_iter(plain.iter().map(|case| &case.arguments[..])));
            wrong.extend(
                plain.iter().enumerate().find_map(|(row, case)| case.fault(&together, row)),
            );
        }
        faults.extend(wrong.iter().map(|fault| format!("{name}: {fault}")));
        answered.insert(name, plain.len());
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    answered
}

/// Each transform of a file in `tests/corpus` must agree with CPython, and answer some rows.
pub fn check_corpus(name: &str) {
    let text =
        std::fs::read_to_string(format!("{}/tests/corpus/{name}.py", env!("CARGO_MANIFEST_DIR")));
    let mut answered = compare_with_cpython(&text.unwrap(), 300);
    answered.retain(|_, rows| *rows < 5);
    assert!(answered.is_empty(), "these nearly always raise: {answered:?}");
}
