//! Choices that change a forest's speed and memory, and never its scores.

use std::fmt;

use fearless_simd::Level;

#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    pub instruction_set: InstructionSet,
    /// The most bytes that the one-row masks may take. Trees past it are walked instead.
    pub mask_budget: usize,
    /// The fewest rows that are scored as a block. `None` estimates it from the trees.
    pub smallest_block: Option<usize>,
}

impl Default for Tuning {
    fn default() -> Tuning {
        Tuning {
            instruction_set: InstructionSet::available()[0],
            mask_budget: 64 << 20,
            smallest_block: None,
        }
    }
}

/// SIMD instructions that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct InstructionSet {
    name: &'static str,
    pub(crate) level: Level,
}

impl InstructionSet {
    /// The best comes first, and there is always one.
    pub fn available() -> Vec<InstructionSet> {
        let best = Level::new();
        let levels = [
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("AVX-512", best.as_avx512().map(Level::Avx512)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("AVX2", best.as_avx2().map(Level::Avx2)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("SSE4.2", best.as_sse4_2().map(Level::Sse4_2)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("SSE2", best.as_sse2().map(Level::Sse2)),
            #[cfg(target_arch = "aarch64")]
            ("NEON", best.as_neon().map(Level::Neon)),
            #[cfg(target_arch = "wasm32")]
            ("SIMD128", (!best.is_fallback()).then_some(best)),
            ("emulated", best.is_fallback().then_some(best)),
        ];
        let present = |(name, level): (_, Option<_>)| Some(InstructionSet { name, level: level? });
        levels.into_iter().filter_map(present).collect()
    }
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
