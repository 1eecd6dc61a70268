//! Finds a program's matches in a text, one after another.

use bumpalo::collections::Vec;
use skewless_compiler_abi::pattern::Anchor;

use super::program::{Program, Step};
use super::sets::is_word;
use crate::arena::arena;

pub const UNSET: usize = usize::MAX;

#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Anywhere,
    Start,
    Whole,
}

enum Alternative {
    /// To go on at a step, from each offset from `high` down to `low`.
    Resume {
        step: usize,
        low: usize,
        high: usize,
    },
    Unmark {
        mark: usize,
        was: usize,
    },
}

pub struct Matcher {
    program: &'static Program,
    text: &'static str,
    /// The start and the end of each group, and of the whole match first.
    pub marks: &'static mut [usize],
    alternatives: Vec<'static, Alternative>,
    /// The choices that may be made before they are remembered.
    patience: usize,
    /// A bit for each offset and choice.
    tried: std::vec::Vec<u64>,
    /// Where the next search starts, and whether an empty match has just been found there.
    next: (usize, bool),
}

impl Matcher {
    pub fn new(program: &'static Program, text: &'static str) -> Matcher {
        let marks = arena().alloc_slice_fill_copy(program.names.len() * 2 + 2, UNSET);
        let (alternatives, patience) = (Vec::with_capacity_in(8, arena()), 256 + text.len() * 8);
        Matcher {
            program,
            text,
            marks,
            alternatives,
            patience,
            tried: std::vec::Vec::new(),
            next: (0, false),
        }
    }

    pub fn skip_to(&mut self, offset: usize) {
        self.next = (offset, false);
    }

    pub fn find(&mut self, reach: Reach) -> bool {
        let (Matcher { program, text, .. }, (from, was_empty)) = (&*self, self.next);
        let (program, text) = (*program, *text);
        let is_anchored =
            reach != Reach::Anywhere || matches!(program.steps[0], Step::Anchor(Anchor::Start));
        self.marks.iter_mut().for_each(|mark| *mark = UNSET);
        // The choices that led to the last match didn't fail.
        for bit in (0..if self.tried.is_empty() { 0 } else { program.choices })
            .map(|it| bit(program, it, from))
        {
            self.tried[bit.0] &= !bit.1;
        }
        for start in from..=if is_anchored { from } else { text.len() } {
            if !program.starts[text.as_bytes().get(start).map_or(256, |byte| usize::from(*byte))] {
                continue;
            }
            let least_end =
                if reach == Reach::Whole { text.len() } else { from + usize::from(was_empty) };
            if let Some(end) = self.run(start, least_end) {
                (self.marks[0], self.marks[1], self.next) = (start, end, (end, start == end));
                return true;
            }
        }
        false
    }

    /// Whether the choice is being made at this offset for the first time.
    #[inline(always)]
    fn is_new(&mut self, choice: usize, at: usize) -> bool {
        if self.patience > 0 {
            self.patience -= 1;
            return true;
        }
        self.is_untried(choice, at)
    }

    #[inline(never)]
    fn is_untried(&mut self, choice: usize, at: usize) -> bool {
        if self.tried.is_empty() {
            self.tried = vec![0; bit(self.program, 0, self.text.len() + 1).0 + 1];
        }
        let (word, bit) = bit(self.program, choice, at);
        let was = self.tried[word];
        self.tried[word] |= bit;
        was & bit == 0
    }

    fn run(&mut self, mut at: usize, least_end: usize) -> Option<usize> {
        let (text, mut step) = (self.text, 0);
        self.alternatives.clear();
        loop {
            step += 1;
            let holds = match &self.program.steps[step - 1] {
                Step::Char(set) => set.after(text, at).map(|next| at = next).is_some(),
                Step::Run(set, choice) => {
                    self.is_new(*choice, at) && {
                        let low = at;
                        while let Some(next) =
                            set.after(text, at).filter(|next| self.is_new(*choice, *next))
                        {
                            at = next;
                        }
                        self.hold_shorter(step, low, at);
                        true
                    }
                }
                Step::Fork { first, second, choice } => {
                    self.is_new(*choice, at) && {
                        self.alternatives.push(Alternative::Resume {
                            step: *second,
                            low: at,
                            high: at,
                        });
                        step = *first;
                        true
                    }
                }
                Step::Jump(to) => {
                    step = *to;
                    true
                }
                Step::Mark(mark) => {
                    let was = std::mem::replace(&mut self.marks[*mark], at);
                    self.alternatives.push(Alternative::Unmark { mark: *mark, was });
                    true
                }
                Step::Anchor(anchor) => is_at(*anchor, text, at),
                Step::Look { runs, is_behind, is_negated } => {
                    let fits = |run: &std::vec::Vec<super::sets::Set>| {
                        let back =
                            |at: usize, _| Some(text.floor_char_boundary(at.checked_sub(1)?));
                        let start = if *is_behind { run.iter().try_fold(at, back)? } else { at };
                        run.iter().try_fold(start, |at, set| set.after(text, at))
                    };
                    runs.iter().any(|run| fits(run).is_some()) != *is_negated
                }
                Step::Accept if at >= least_end => return Some(at),
                Step::Accept => false,
            };
            if !holds {
                (step, at) = self.backtrack()?;
            }
        }
    }

    #[inline(always)]
    fn hold_shorter(&mut self, step: usize, low: usize, at: usize) {
        if at > low {
            self.alternatives.push(Alternative::Resume {
                step,
                low,
                high: self.text.floor_char_boundary(at - 1),
            });
        }
    }

    #[inline(always)]
    fn backtrack(&mut self) -> Option<(usize, usize)> {
        loop {
            match self.alternatives.pop()? {
                Alternative::Unmark { mark, was } => self.marks[mark] = was,
                Alternative::Resume { step, low, high } => {
                    self.hold_shorter(step, low, high);
                    return Some((step, high));
                }
            }
        }
    }
}

fn bit(program: &Program, choice: usize, at: usize) -> (usize, u64) {
    let index = at as u64 * program.choices as u64 + choice as u64;
    ((index / 64).try_into().unwrap_or(usize::MAX / 16), 1 << (index % 64))
}

fn is_at(anchor: Anchor, text: &str, at: usize) -> bool {
    let (before, after) = text.split_at(at);
    match anchor {
        Anchor::Start => before.is_empty(),
        Anchor::End => after.is_empty(),
        Anchor::LastLineEnd => after.is_empty() || after == "\n",
        Anchor::LineStart => before.is_empty() || before.ends_with('\n'),
        Anchor::LineEnd => after.is_empty() || after.starts_with('\n'),
        Anchor::Boundary { is_negated, is_ascii } => {
            let is_word = |char| is_word(char, is_ascii);
            !text.is_empty()
                && (before.ends_with(is_word) != after.starts_with(is_word)) != is_negated
        }
    }
}
