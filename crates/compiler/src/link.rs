//! Makes one module of a program and the parts of the runtime that it needs.
//!
//! Data keeps its addresses, and the table its slots, so only calls have to be numbered anew.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;

use skewless_udf::abi;
use skewless_wasm::SourceFile;
use wasm_encoder::{
    CodeSection, ConstExpr, CustomSection, DataSection, ElementSection, Elements, ExportKind,
    ExportSection, FunctionSection, GlobalSection, GlobalType, MemorySection, MemoryType, Module,
    RefType, TableSection, TableType, TypeSection, ValType,
};

use crate::code::{Program, Step};
use crate::constants::Constants;
use crate::emit::{Numbering, emit};
use crate::parse::Source;
use crate::runtime::{BYTES, PAGE, Target, runtime};
use crate::signature::Transform;

/// The parts of the runtime that can be reached.
#[derive(Default)]
struct Live {
    functions: BTreeSet<u32>,
    pointed_to: BTreeSet<u32>,
    data: BTreeSet<(u32, u32)>,
}

impl Live {
    fn from(program: &Program) -> Live {
        let runtime = runtime();
        let steps =
            program.functions.iter().flat_map(|it| it.moves.iter().flatten().chain(&it.steps));
        let called = steps
            .filter_map(|step| if let Step::CallRuntime(it) = step { Some(*it) } else { None });
        let mut pending =
            Vec::from_iter(called.chain([runtime.exports[abi::RESERVE]]).map(Target::Call));
        let mut live = Live::default();
        while let Some(target) = pending.pop() {
            let bytes = match target {
                Target::Pointer(function) => {
                    live.pointed_to.insert(function);
                    pending.push(Target::Call(function));
                    None
                }
                Target::Call(function) => live
                    .functions
                    .insert(function)
                    .then(|| runtime.functions[function as usize].1.clone()),
                Target::Data(data) => {
                    runtime.place_of(&data).filter(|_| live.data.insert((data.start, data.end)))
                }
            };
            let references = bytes.iter().flat_map(|bytes| runtime.references_in(bytes));
            pending.extend(references.map(|(_, target)| target.clone()));
        }
        live
    }

    /// Pieces that nearly touch are one segment.
    fn segments(&self) -> Vec<Range<u32>> {
        let mut segments: Vec<Range<u32>> = Vec::new();
        let origin =
            |address: u32| runtime().segments.partition_point(|(start, _)| *start <= address);
        for &(start, end) in &self.data {
            match segments.last_mut() {
                Some(last) if start <= last.end + 8 && origin(start) == origin(last.start) => {
                    last.end = last.end.max(end)
                }
                _ => segments.push(start..end),
            }
        }
        segments
    }
}

pub fn link(program: &Program, transforms: &[Transform<'_>], sources: &[Source<'_>]) -> Vec<u8> {
    let (runtime, live) = (runtime(), Live::from(program));
    let mut of_runtime = vec![None; runtime.functions.len()];
    live.functions.iter().zip(0..).for_each(|(old, new)| of_runtime[*old as usize] = Some(new));
    let numbering = Numbering { of_runtime: &of_runtime, first_own: live.functions.len() as u32 };
    let renumbered = |function: u32| of_runtime[function as usize].expect("it is live");

    let (mut types, mut functions, mut code) =
        (TypeSection::new(), FunctionSection::new(), CodeSection::new());
    for ty in &runtime.types {
        types
            .ty()
            .function(ty.params().iter().map(value_type), ty.results().iter().map(value_type));
    }
    for (ty, bytes) in live.functions.iter().map(|index| &runtime.functions[*index as usize]) {
        let mut body = BYTES[bytes.clone()].to_vec();
        for (at, target) in runtime.references_in(bytes) {
            if let Target::Call(function) = target {
                body[at - bytes.start..][..5].copy_from_slice(&padded(renumbered(*function)));
            }
        }
        functions.function(*ty);
        code.raw(&body);
    }
    for function in &program.functions {
        functions.function(types.len());
        let parameters = function.locals[..function.parameters].iter().map(|it| it.wasm());
        types.ty().function(parameters, function.result.map(|it| it.wasm()));
        code.function(&emit(function, &numbering));
    }

    let (mut tables, mut elements) = (TableSection::new(), ElementSection::new());
    let slots = runtime.table.len() as u64 + 1;
    tables.table(TableType {
        element_type: RefType::FUNCREF,
        table64: false,
        minimum: slots,
        maximum: Some(slots),
        shared: false,
    });
    for (function, slot) in
        runtime.table.iter().zip(1..).filter(|(it, _)| live.pointed_to.contains(it))
    {
        let function = Elements::Functions(Cow::Owned(vec![renumbered(*function)]));
        elements.active(None, &ConstExpr::i32_const(slot), function);
    }

    let mut exports = ExportSection::new();
    exports.export("memory", ExportKind::Memory, 0);
    exports.export(abi::RESERVE, ExportKind::Func, renumbered(runtime.exports[abi::RESERVE]));
    let mut records = String::new();
    for (transform, (entry, number)) in transforms.iter().zip(program.entries.iter().zip(0..)) {
        let export = format!("transform_{number}");
        exports.export(&export, ExportKind::Func, numbering.first_own + *entry as u32);
        let signature = transform.signature();
        records += &format!("{}\n{export}\n{signature}\n{}\0", abi::VERSION, signature.doc);
    }

    let (memories, data) = memory(program, &live);
    let mut module = Module::new();
    module.section(&types).section(&functions).section(&tables).section(&memories);
    module
        .section(&globals(program))
        .section(&exports)
        .section(&elements)
        .section(&code)
        .section(&data);
    module.section(&CustomSection { name: abi::SECTION.into(), data: records.into_bytes().into() });
    let files = SourceFile::encode(sources.iter().map(|source| source.file));
    module.section(&CustomSection { name: SourceFile::SECTION.into(), data: files.into() });
    module.finish()
}

fn memory(program: &Program, live: &Live) -> (MemorySection, DataSection) {
    let (mut memories, mut data) = (MemorySection::new(), DataSection::new());
    let minimum = program.constants.end().div_ceil(PAGE).into();
    memories.memory(MemoryType {
        minimum,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    });
    let mut add = |address: u32, bytes: &[u8]| {
        data.active(0, &ConstExpr::i32_const(address as i32), bytes.iter().copied());
    };
    for segment in live.segments() {
        add(segment.start, &BYTES[runtime().place_of(&segment).expect("live data has a place")]);
    }
    add(Constants::start(), &program.constants.bytes);
    (memories, data)
}

fn globals(program: &Program) -> GlobalSection {
    let mut globals = GlobalSection::new();
    for (ty, value) in &runtime().globals {
        let ty = GlobalType { val_type: ValType::I32, mutable: ty.mutable, shared: false };
        globals.global(ty, &ConstExpr::i32_const(*value));
    }
    for global in &program.globals {
        let ty = GlobalType { val_type: global.wasm(), mutable: true, shared: false };
        globals.global(ty, &ConstExpr::extended([global.zero()]));
    }
    globals
}

fn value_type(ty: &wasmparser::ValType) -> ValType {
    match ty {
        wasmparser::ValType::I32 => ValType::I32,
        wasmparser::ValType::I64 => ValType::I64,
        wasmparser::ValType::F32 => ValType::F32,
        wasmparser::ValType::F64 => ValType::F64,
        _ => ValType::V128,
    }
}

/// As a linker writes an index, in five bytes whatever its size.
fn padded(index: u32) -> [u8; 5] {
    std::array::from_fn(|at| (index >> (7 * at)) as u8 & 0x7f | if at < 4 { 0x80 } else { 0 })
}
