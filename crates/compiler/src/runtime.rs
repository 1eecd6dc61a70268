//! The runtime's module, taken apart. It is built from `transforms/python`, with its relocations,
//! which say what each function and each piece of data refers to.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashMap;
use skewless_compiler_abi::{FALLIBLE, INFALLIBLE, RAISED};
use wasmparser::{
    BinaryReaderError, ConstExpr, DataKind, ElementItems, ElementKind, ExternalKind, FuncType,
    GlobalType, KnownCustom, Linking, Operator, Parser, Payload, RelocationEntry, RelocationType,
    SymbolInfo,
};

pub const BYTES: &[u8] = include_bytes!("../runtime.wasm");
pub const PAGE: u32 = 1 << 16;

/// What a relocation points to.
#[derive(Clone)]
pub enum Target {
    Call(u32),
    /// A function whose address is taken.
    Pointer(u32),
    Data(Range<u32>),
}

#[derive(Default)]
pub struct Runtime {
    pub types: Vec<FuncType>,
    /// Each one's type, and its place in [`BYTES`].
    pub functions: Vec<(u32, Range<usize>)>,
    /// The function in each slot of the table, from slot 1.
    pub table: Vec<u32>,
    pub globals: Vec<(GlobalType, i32)>,
    /// Each one's address, and its place in [`BYTES`].
    pub segments: Vec<(u32, Range<usize>)>,
    /// By place in [`BYTES`], in order.
    pub references: Vec<(usize, Target)>,
    pub exports: HashMap<&'static str, u32>,
    /// The address of a word that isn't zero while an exception is raised.
    pub raised: u32,
    pages: u32,
}

pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Runtime::read().expect("the runtime is valid"));
    &RUNTIME
}

fn constant(expression: &ConstExpr<'_>) -> Result<i32, BinaryReaderError> {
    match expression.get_operators_reader().read()? {
        Operator::I32Const { value } => Ok(value),
        _ => unreachable!("the runtime has only constant addresses"),
    }
}

impl Runtime {
    /// A function by its name in the library, and whether it may raise.
    pub fn function(&self, name: &str) -> (u32, bool) {
        let find = |prefix: &str| self.exports.get(&*format!("{prefix}{name}")).copied();
        let found =
            find(INFALLIBLE).map(|it| (it, false)).or_else(|| Some((find(FALLIBLE)?, true)));
        found.unwrap_or_else(|| panic!("the runtime has no `{name}`"))
    }

    pub fn memory_end(&self) -> u32 {
        self.pages * PAGE
    }

    pub fn references_in(&self, bytes: &Range<usize>) -> &[(usize, Target)] {
        let first = |from: usize| self.references.partition_point(|(at, _)| *at < from);
        &self.references[first(bytes.start)..first(bytes.end)]
    }

    /// Where these addresses are in [`BYTES`].
    pub fn place_of(&self, data: &Range<u32>) -> Option<Range<usize>> {
        let (address, bytes) = self.segments.iter().rfind(|(address, _)| *address <= data.start)?;
        let start = bytes.start + (data.start - address) as usize;
        (start < bytes.end).then_some(start..start + data.len())
    }

    fn read() -> Result<Runtime, BinaryReaderError> {
        let (mut runtime, mut types) = (Runtime::default(), Vec::new());
        let (mut sections, mut symbols) = (Vec::new(), Vec::new());
        for payload in Parser::new(0).parse_all(BYTES) {
            let payload = payload?;
            sections.extend(payload.as_section().map(|(_, bytes)| bytes.start));
            match payload {
                Payload::TypeSection(all) => {
                    runtime.types = all.into_iter_err_on_gc_types().collect::<Result<_, _>>()?
                }
                Payload::FunctionSection(all) => {
                    types = all.into_iter().collect::<Result<_, _>>()?
                }
                Payload::CodeSectionEntry(body) => {
                    runtime.functions.push((types[runtime.functions.len()], body.range()))
                }
                Payload::CustomSection(section) => match section.as_known() {
                    KnownCustom::Linking(linking) => {
                        for subsection in linking.subsections() {
                            if let Linking::SymbolTable(all) = subsection? {
                                symbols = all.into_iter().collect::<Result<_, _>>()?;
                            }
                        }
                    }
                    KnownCustom::Reloc(relocations) => {
                        let start = sections[relocations.section_index() as usize];
                        for entry in relocations.entries() {
                            runtime.add_reference(start, entry?, &symbols);
                        }
                    }
                    _ => {}
                },
                other => runtime.add_section(other)?,
            }
        }
        runtime.references.sort_by_key(|(at, _)| *at);
        Ok(runtime)
    }

    fn add_section(&mut self, section: Payload<'static>) -> Result<(), BinaryReaderError> {
        match section {
            Payload::MemorySection(all) => {
                all.into_iter().try_for_each(|it| it.map(|it| self.pages = it.initial as u32))?
            }
            Payload::GlobalSection(all) => {
                for global in all {
                    let global = global?;
                    self.globals.push((global.ty, constant(&global.init_expr)?));
                }
            }
            Payload::ExportSection(all) => {
                for export in all {
                    let export = export?;
                    if export.kind == ExternalKind::Func {
                        self.exports.insert(export.name, export.index);
                    } else if export.name == RAISED {
                        self.raised = self.globals[export.index as usize].1 as u32;
                    }
                }
            }
            Payload::ElementSection(all) => {
                for element in all {
                    let element = element?;
                    if let (ElementKind::Active { .. }, ElementItems::Functions(all)) =
                        (element.kind, element.items)
                    {
                        self.table = all.into_iter().collect::<Result<_, _>>()?;
                    }
                }
            }
            Payload::DataSection(all) => {
                for segment in all {
                    let segment = segment?;
                    if let DataKind::Active { offset_expr, .. } = &segment.kind {
                        let bytes = segment.range.end - segment.data.len()..segment.range.end;
                        self.segments.push((constant(offset_expr)? as u32, bytes));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_reference(
        &mut self,
        section: usize,
        entry: RelocationEntry,
        symbols: &[SymbolInfo<'_>],
    ) {
        use RelocationType::*;
        let target = match (entry.ty, symbols.get(entry.index as usize)) {
            (FunctionIndexLeb, Some(SymbolInfo::Func { index, .. })) => Target::Call(*index),
            (TableIndexSleb | TableIndexI32, Some(SymbolInfo::Func { index, .. })) => {
                Target::Pointer(*index)
            }
            (
                MemoryAddrLeb | MemoryAddrSleb | MemoryAddrI32,
                Some(SymbolInfo::Data { symbol: Some(data), .. }),
            ) => {
                // Data that starts as zeros may have no segment.
                let Some((address, _)) = self.segments.get(data.index as usize) else { return };
                Target::Data(address + data.offset..address + data.offset + data.size)
            }
            _ => return,
        };
        self.references.push((section + entry.offset as usize, target));
    }
}
