//! Our rewriting of a module gives the bits that Cranelift's canonical NaNs give.

use fastrand::Rng;
use skewless_wasm::with_canonical_nans;
use wasm_encoder::Instruction::{self, *};
use wasm_encoder::*;

/// Local `4 * type + n` is of one of these types, and the last counts a loop's rounds.
const TYPES: [ValType; 3] = [ValType::F32, ValType::F64, ValType::V128];
const ROUNDS: u32 = 12;
const BYTES: usize = 512;

struct Program {
    random: Rng,
    code: Vec<Instruction<'static>>,
}

impl Program {
    fn place(&mut self) -> MemArg {
        MemArg { offset: 16 * self.random.u64(..BYTES as u64 / 16), align: 0, memory_index: 0 }
    }

    fn condition(&mut self) {
        self.value(1, 1);
        self.value(1, 1);
        self.code.push(F64Lt);
    }

    fn value(&mut self, ty: usize, depth: u32) {
        let (local, place) = (4 * ty as u32 + self.random.u32(..4), self.place());
        if depth == 0 || self.random.u8(..5) == 0 {
            let load = [F32Load(place), F64Load(place), V128Load(place)][ty].clone();
            return self.code.extend(if self.random.bool() {
                vec![LocalGet(local)]
            } else {
                vec![I32Const(0), load]
            });
        }
        let forms: [&[(&[usize], Instruction<'static>)]; 3] = [
            &[
                (&[0, 0], F32Sub),
                (&[0, 0], F32Min),
                (&[0], F32Neg),
                (&[1], F32DemoteF64),
                (&[2], F32x4ExtractLane(1)),
            ],
            &[
                (&[1, 1], F64Add),
                (&[1, 1], F64Div),
                (&[1], F64Sqrt),
                (&[1], F64Floor),
                (&[1], F64Abs),
                (&[1, 1], F64Copysign),
                (&[0], F64PromoteF32),
                (&[2], F64x2ExtractLane(0)),
                (&[1], Call(1)),
            ],
            &[
                (&[2, 2], F64x2Mul),
                (&[2, 2], F32x4Add),
                (&[2], F64x2Sqrt),
                (&[2, 2], F64x2PMin),
                (&[2, 2], V128Xor),
                (&[1], F64x2Splat),
                (&[2], F64x2PromoteLowF32x4),
                (&[2, 2], F32x4Lt),
            ],
        ];
        let all = |this: &mut Program, operands: &[usize]| {
            operands.iter().for_each(|ty| this.value(*ty, depth - 1))
        };
        match self.random.u8(..8) {
            0 => {
                all(self, &[ty]);
                self.code.push(LocalTee(local));
            }
            1 => {
                all(self, &[ty, ty]);
                self.code.extend([LocalGet(ROUNDS), TypedSelect(TYPES[ty])]);
            }
            2 => {
                self.code.push(Block(BlockType::Result(TYPES[ty])));
                all(self, &[ty]);
                self.code.extend([LocalGet(ROUNDS), BrIf(0), Drop]);
                all(self, &[ty]);
                self.code.push(End);
            }
            3 if self.random.bool() => {
                all(self, &[ty]);
                self.code.extend([Block(BlockType::Empty), Br(0), Drop, End]);
            }
            _ => {
                let (operands, instruction) = self.random.choice(forms[ty]).unwrap();
                all(self, operands);
                self.code.push(instruction.clone());
            }
        }
    }

    fn statement(&mut self, depth: u32) {
        let (ty, place) = (self.random.usize(..3), self.place());
        match self.random.u8(..if depth == 0 { 4 } else { 5 }) {
            0 => {
                self.code.push(I32Const(0));
                self.value(ty, 2);
                self.code.push([F32Store(place), F64Store(place), V128Store(place)][ty].clone());
            }
            4 => {
                self.condition();
                for opening in [If(BlockType::Empty), Else] {
                    self.code.push(opening);
                    (0..2).for_each(|_| self.statement(depth - 1));
                }
                self.code.push(End);
            }
            _ => {
                self.value(ty, 2);
                self.code.push(LocalSet(4 * ty as u32 + self.random.u32(..4)));
            }
        }
    }
}

/// Its function `run` goes twice through random statements, on a memory full of odd floats.
fn module(seed: u64) -> Vec<u8> {
    let mut program = Program { random: Rng::with_seed(seed), code: vec![Loop(BlockType::Empty)] };
    (0..24).for_each(|_| program.statement(2));
    program.code.extend([LocalGet(ROUNDS), I32Eqz, LocalTee(ROUNDS), BrIf(0), End, End]);
    let mut run = Function::new([&TYPES.map(|ty| (4, ty))[..], &[(1, ValType::I32)]].concat());
    program.code.iter().for_each(|it| _ = run.instruction(it));
    let mut negate = Function::new([]);
    negate.instructions().local_get(0).f64_neg().end();

    let odd = [
        0,
        0xfff8_1234_7fc0_0001,
        0x7ff0_0001_ffa0_0000,
        f64::INFINITY.to_bits(),
        (-1.5f64).to_bits(),
    ];
    let bytes = (0..BYTES / 8).flat_map(|_| program.random.choice(odd).unwrap().to_le_bytes());
    let (mut types, mut memories, mut exports) =
        (TypeSection::new(), MemorySection::new(), ExportSection::new());
    types.ty().function([], []);
    types.ty().function([ValType::F64], [ValType::F64]);
    memories.memory(MemoryType {
        minimum: 1,
        maximum: None,
        memory64: false,
        shared: false,
        page_size_log2: None,
    });
    exports.export("run", ExportKind::Func, 0).export("memory", ExportKind::Memory, 0);
    let mut module = Module::new();
    module
        .section(&types)
        .section(FunctionSection::new().function(0).function(1))
        .section(&memories)
        .section(&exports);
    module.section(CodeSection::new().function(&run).function(&negate));
    module.section(DataSection::new().active(0, &ConstExpr::i32_const(0), Vec::from_iter(bytes)));
    module.finish()
}

fn memory_after(module: &[u8], is_canonical: bool) -> Vec<u8> {
    let engine =
        wasmtime::Engine::new(wasmtime::Config::new().cranelift_nan_canonicalization(is_canonical))
            .unwrap();
    let (module, mut store) = (
        wasmtime::Module::from_binary(&engine, module).unwrap(),
        wasmtime::Store::new(&engine, ()),
    );
    let instance = wasmtime::Instance::new(&mut store, &module, &[]).unwrap();
    instance.get_typed_func::<(), ()>(&mut store, "run").unwrap().call(&mut store, ()).unwrap();
    instance.get_memory(&mut store, "memory").unwrap().data(&store)[..BYTES].to_vec()
}

#[test]
fn random_modules_give_the_bits_that_canonical_arithmetic_gives() {
    let mut changed = 0;
    for seed in 0..150 {
        let module = module(seed);
        let expected = memory_after(&module, true);
        assert!(
            memory_after(&with_canonical_nans(&module).unwrap(), false) == expected,
            "seed {seed}"
        );
        changed += usize::from(memory_after(&module, false) != expected);
    }
    assert!(changed > 100, "only {changed} modules needed any rewriting");
}
