//! Infers types and generates code, in one walk of the syntax.
//!
//! Calls of the library, of lambdas and of generators are inlined, so the walk knows each value's
//! type where it is used. What it can't know yet, such as a variable's type at the top of a loop, it
//! takes from the pass before. Passes are repeated until one learns nothing new, and only that one's
//! code and errors count.

mod arguments;
mod assign;
mod calls;
mod conditions;
mod convert;
mod dispatch;
mod displays;
mod entries;
mod exceptions;
mod expressions;
mod flow;
mod imports;
mod inferred;
mod intrinsics;
mod iterate;
mod loops;
mod lowering;
mod names;
mod operators;
mod patterns;
mod scope;
mod state;
mod statements;
mod value;

use ruff_text_size::TextSize;
use skewless_core::Result;

use self::inferred::Inferred;
use self::lowering::{Lowering, MOST_NODES, TOO_LARGE};
use crate::code::Program;
use crate::parse::Source;
use crate::signature::Transform;

const MOST_PASSES: usize = 200;
pub fn lower<'a>(sources: &'a [Source<'a>], transforms: &[Transform<'a>]) -> Result<Program> {
    let mut inferred = Inferred::default();
    for _ in 0..MOST_PASSES {
        inferred.shapes.has_grown = false;
        let program = Lowering::new(sources, &mut inferred).program(transforms);
        if !inferred.shapes.has_grown || inferred.nodes >= MOST_NODES {
            return program;
        }
    }
    Err(sources[0].refuse(TextSize::default(), TOO_LARGE).hint("split it into several files"))
}
