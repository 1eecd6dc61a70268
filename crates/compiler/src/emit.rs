//! Encodes a function, now that everything that it refers to has a number.

use wasm_encoder::{BlockType, Instruction};

use crate::code::{Function, Label, Step};

/// The indexes that functions have in the linked module.
pub struct Numbering<'n> {
    pub of_runtime: &'n [Option<u32>],
    pub first_own: u32,
}

pub fn emit(function: &Function, numbering: &Numbering<'_>) -> wasm_encoder::Function {
    let locals = function.locals[function.parameters..].iter().map(|local| local.wasm());
    let out = wasm_encoder::Function::new_with_locals_types(locals);
    let mut emitter = Emitter { function, numbering, open: Vec::new(), out };
    emitter.steps(&function.steps);
    emitter.out.instruction(&Instruction::End);
    emitter.out
}

struct Emitter<'e> {
    function: &'e Function,
    numbering: &'e Numbering<'e>,
    /// The blocks and loops around the step in hand.
    open: Vec<Label>,
    out: wasm_encoder::Function,
}

impl Emitter<'_> {
    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            let instruction = match step {
                Step::Nothing => continue,
                Step::Wasm(instruction) => instruction.clone(),
                Step::CallRuntime(index) => Instruction::Call(
                    self.numbering.of_runtime[*index as usize]
                        .expect("it is called, so it is kept"),
                ),
                Step::Call(index) => Instruction::Call(self.numbering.first_own + *index as u32),
                Step::Block(label) => {
                    self.open.push(*label);
                    Instruction::Block(BlockType::Empty)
                }
                Step::Loop(label) => {
                    self.open.push(*label);
                    Instruction::Loop(BlockType::Empty)
                }
                Step::End => {
                    self.open.pop();
                    Instruction::End
                }
                Step::Jump { to, moves, is_conditional } => self.jump(*to, *moves, *is_conditional),
            };
            self.out.instruction(&instruction);
        }
    }

    /// All of it but its last instruction, which it returns.
    fn jump(&mut self, to: Label, moves: usize, is_conditional: bool) -> Instruction<'static> {
        let depth =
            self.open.iter().rev().position(|open| *open == to).expect("a label is open") as u32;
        match (&self.function.moves[moves][..], is_conditional) {
            ([], true) => Instruction::BrIf(depth),
            (moves, true) => {
                self.out.instruction(&Instruction::If(BlockType::Empty));
                self.steps(moves);
                self.out.instruction(&Instruction::Br(depth + 1));
                Instruction::End
            }
            (moves, false) => {
                self.steps(moves);
                Instruction::Br(depth)
            }
        }
    }
}
