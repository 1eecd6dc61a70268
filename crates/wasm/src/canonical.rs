//! Gives the NaNs that arithmetic makes the same bits on every processor.
//!
//! Doing that after each operation would cost several times the operation. But a NaN's bits can't
//! be told through more arithmetic, or a comparison. So this rewrites a module to do it only for
//! values that reach some other use, such as a store or a call. The module then computes the very
//! bits that it would if every NaN were canonical.

use wasm_encoder::{CodeSection, Encode, Instruction, RawSection, ValType};
use wasmparser::{
    BinaryReaderError, FuncValidator, FunctionBody, Operator, Parser, Payload, ValidPayload,
    Validator, ValidatorResources,
};

type Result<T> = std::result::Result<T, BinaryReaderError>;

/// Part of the name of cached native code. Raise it when a module would be rewritten otherwise.
pub(crate) const VERSION: u32 = 1;

/// What may have made a value, as bits. With none it is no NaN.
type Makers = u8;
const F32: Makers = 1;
const F64: Makers = 2;
const F32X4: Makers = 4;
const F64X2: Makers = 8;
/// Anything but arithmetic. Its bits are the module's own, and must stay as they are.
const OTHER: Makers = 16;

pub fn with_canonical_nans(module: &[u8]) -> Result<Vec<u8>> {
    let (mut validator, mut out) = (Validator::new(), wasm_encoder::Module::new());
    let (mut code, mut functions) = (CodeSection::new(), 0);
    for payload in Parser::new(0).parse_all(module) {
        let payload = payload?;
        match (validator.payload(&payload)?, &payload) {
            (ValidPayload::Func(function, body), _) => {
                code.raw(&rewritten(module, &body, function.into_validator(Default::default()))?);
                if code.len() == functions {
                    out.section(&code);
                }
            }
            (_, Payload::CodeSectionStart { count, .. }) => functions = *count,
            (_, Payload::CustomSection(_)) => {}
            _ => {
                if let Some((id, bytes)) = payload.as_section() {
                    out.section(&RawSection { id, data: &module[bytes] });
                }
            }
        }
    }
    Ok(out.finish())
}

fn rewritten(
    module: &[u8],
    body: &FunctionBody<'_>,
    mut validator: FuncValidator<ValidatorResources>,
) -> Result<Vec<u8>> {
    let parameters = validator.len_locals();
    validator.read_locals(&mut body.get_binary_reader())?;
    let (mut flow, mut operators) =
        (Flow::new(parameters, validator.len_locals()), body.get_operators_reader()?);
    let (locals, code) = (body.get_locals_reader()?, operators.original_position());
    while !operators.eof() {
        let (operator, at) = operators.read_with_offset()?;
        let (takes, _) = operator.operator_arity(&validator).unwrap_or_default();
        flow.floor = validator.get_control_frame(0).map_or(0, |frame| frame.height);
        validator.op(at, &operator)?;
        flow.follow(&operator, takes, operators.original_position());
        flow.stack.resize(validator.operand_stack_height() as usize, UNKNOWN);
    }
    operators.finish()?;
    let places = flow.places();
    if places.is_empty() {
        return Ok(body.as_bytes().to_vec());
    }

    let mut out = Vec::new();
    (locals.get_count() + 3).encode(&mut out);
    out.extend(&module[locals.original_position()..code]);
    for spare in [ValType::F32, ValType::F64, ValType::V128] {
        1u32.encode(&mut out);
        spare.encode(&mut out);
    }
    let mut done = code;
    for (at, maker) in places {
        out.extend(&module[std::mem::replace(&mut done, at)..at]);
        make_canonical(maker, validator.len_locals()).iter().for_each(|it| it.encode(&mut out));
    }
    out.extend(&module[done..body.range().end]);
    Ok(out)
}

/// For the value on top of the stack. There is a spare local of each type, from `spare` on.
fn make_canonical(maker: Makers, spare: u32) -> [Instruction<'static>; 6] {
    use Instruction::*;
    let (single, double) = (0x7fc0_0000_u32, 0x7ff8_u64 << 48);
    let (local, nan, equals, select) = match maker {
        F32 => (spare, F32Const(f32::from_bits(single).into()), F32Eq, Select),
        F64 => (spare + 1, F64Const(f64::from_bits(double).into()), F64Eq, Select),
        F32X4 => (spare + 2, V128Const(bytemuck::cast([single; 4])), F32x4Eq, V128Bitselect),
        _ => (spare + 2, V128Const(bytemuck::cast([double; 2])), F64x2Eq, V128Bitselect),
    };
    [LocalTee(local), nan, LocalGet(local), LocalGet(local), equals, select]
}

/// The shape of the operands whose NaNs it can't tell apart, and what its result counts as made by.
fn arithmetic(operator: &Operator<'_>) -> (Makers, Makers) {
    use Operator::*;
    match operator {
        F32Add | F32Sub | F32Mul | F32Div | F32Min | F32Max | F32Sqrt | F32Ceil | F32Floor
        | F32Trunc | F32Nearest => (F32, F32),
        F64Add | F64Sub | F64Mul | F64Div | F64Min | F64Max | F64Sqrt | F64Ceil | F64Floor
        | F64Trunc | F64Nearest => (F64, F64),
        F32x4Add | F32x4Sub | F32x4Mul | F32x4Div | F32x4Min | F32x4Max | F32x4Sqrt | F32x4Ceil
        | F32x4Floor | F32x4Trunc | F32x4Nearest => (F32X4, F32X4),
        F64x2Add | F64x2Sub | F64x2Mul | F64x2Div | F64x2Min | F64x2Max | F64x2Sqrt | F64x2Ceil
        | F64x2Floor | F64x2Trunc | F64x2Nearest => (F64X2, F64X2),
        F64PromoteF32 => (F32, F64),
        F32DemoteF64 => (F64, F32),
        F64x2PromoteLowF32x4 => (F32X4, F64X2),
        F32x4DemoteF64x2Zero => (F64X2, F32X4),
        F32Eq | F32Ne | F32Lt | F32Gt | F32Le | F32Ge | I32TruncSatF32S | I64TruncSatF32S => {
            (F32, OTHER)
        }
        F64Eq | F64Ne | F64Lt | F64Gt | F64Le | F64Ge | I32TruncSatF64S | I64TruncSatF64S => {
            (F64, OTHER)
        }
        F32x4Eq | F32x4Ne | F32x4Lt | F32x4Gt | F32x4Le | F32x4Ge => (F32X4, OTHER),
        F64x2Eq | F64x2Ne | F64x2Lt | F64x2Gt | F64x2Le | F64x2Ge => (F64X2, OTHER),
        Drop => (Makers::MAX, OTHER),
        F64ConvertI32S | F64ConvertI32U | F64ConvertI64S | F64ConvertI64U => (0, 0),
        F32Const { value } if !f32::from_bits(value.bits()).is_nan() => (0, 0),
        F64Const { value } if !f64::from_bits(value.bits()).is_nan() => (0, 0),
        V128Const { value } if value.i128() == 0 => (0, 0),
        _ => (0, OTHER),
    }
}

/// A local, or a value on the stack.
#[derive(Default)]
struct Node {
    makers: Makers,
    /// Where the instruction that pushed it ends.
    after: usize,
    /// What it may be a copy of, and what may be a copy of it.
    from: Vec<usize>,
    to: Vec<usize>,
}

/// Where values go within one function. After the node of what isn't followed come the locals'.
struct Flow {
    nodes: Vec<Node>,
    stack: Vec<usize>,
    /// Where the block in hand starts. Code that can't be reached may pop more than it has.
    floor: usize,
    /// What locals were set to since the last jump or label, which no other code can have seen.
    recent: foldhash::HashMap<u32, usize>,
    /// Each value that is used, and the shape in which that use is blind to NaNs.
    uses: Vec<(usize, Makers)>,
}

const UNKNOWN: usize = 0;

impl Flow {
    fn new(parameters: u32, locals: u32) -> Flow {
        let node =
            |index| Node { makers: if index <= parameters { OTHER } else { 0 }, ..Node::default() };
        Flow {
            nodes: (0..=locals).map(node).collect(),
            stack: Vec::new(),
            floor: 0,
            recent: Default::default(),
            uses: Vec::new(),
        }
    }

    fn pop(&mut self) -> usize {
        (self.stack.len() > self.floor).then(|| self.stack.pop()).flatten().unwrap_or(UNKNOWN)
    }

    fn copy(&mut self, from: usize, to: usize) {
        self.nodes[from].to.push(to);
        self.nodes[to].from.push(from);
    }

    fn push(&mut self, makers: Makers, after: usize, copy_of: &[usize]) {
        self.stack.push(self.nodes.len());
        self.nodes.push(Node { makers, after, ..Node::default() });
        copy_of.iter().for_each(|from| self.copy(*from, self.nodes.len() - 1));
    }

    /// It pushes only the values that it follows. The caller adds the rest.
    fn follow(&mut self, operator: &Operator<'_>, takes: u32, after: usize) {
        use Operator::*;
        match *operator {
            LocalGet { local_index } => {
                let held =
                    self.recent.get(&local_index).copied().unwrap_or(local_index as usize + 1);
                self.push(0, after, &[held]);
            }
            LocalSet { local_index } | LocalTee { local_index } => {
                let value = self.pop();
                self.recent.insert(local_index, value);
                if matches!(operator, LocalTee { .. }) {
                    self.push(0, after, &[value]);
                }
            }
            Select | TypedSelect { .. } => {
                let [_, a, b] = [(); 3].map(|()| self.pop());
                self.push(0, after, &[a, b]);
            }
            _ => {
                let (blind_to, makers) = arithmetic(operator);
                for _ in 0..takes {
                    let operand = self.pop();
                    self.uses.push((operand, blind_to));
                }
                if makers != OTHER {
                    self.push(makers, after, &[]);
                }
                let is_control = matches!(
                    operator,
                    Loop { .. }
                        | If { .. }
                        | Else
                        | End
                        | Br { .. }
                        | BrIf { .. }
                        | BrTable { .. }
                        | BrOnNull { .. }
                        | BrOnNonNull { .. }
                );
                if is_control {
                    std::mem::take(&mut self.recent)
                        .into_iter()
                        .for_each(|(local, value)| self.copy(value, local as usize + 1));
                }
            }
        }
    }

    /// Where a value is to be made canonical, in order, and in which shape.
    fn places(mut self) -> Vec<(usize, Makers)> {
        let mut pending = Vec::from_iter(0..self.nodes.len());
        while let Some(node) = pending.pop() {
            for at in 0..self.nodes[node].to.len() {
                let (makers, copy) = (self.nodes[node].makers, self.nodes[node].to[at]);
                pending.extend((makers & !self.nodes[copy].makers != 0).then_some(copy));
                self.nodes[copy].makers |= makers;
            }
        }
        // If more than arithmetic of one shape may have made it, then that is done further back.
        let is_told = |(node, blind_to): &(usize, Makers)| {
            self.nodes[*node].makers & !(blind_to | OTHER) != 0
        };
        let mut pending =
            Vec::from_iter(self.uses.iter().copied().filter(is_told).map(|(node, _)| node));
        let mut places = Vec::new();
        while let Some(node) = pending.pop() {
            let Node { makers, after, from, .. } = std::mem::take(&mut self.nodes[node]);
            match makers {
                0 | OTHER => {}
                F32 | F64 | F32X4 | F64X2 if after > 0 => places.push((after, makers)),
                _ => pending.extend(from),
            }
        }
        places.sort_unstable();
        places
    }
}
