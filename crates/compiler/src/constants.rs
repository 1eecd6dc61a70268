//! The objects that are in a module's memory from the start, after the runtime's own data.

use foldhash::HashMap;
use skewless_compiler_abi::layout::{
    CANONICAL_NAN, SMALL_INT, SMALL_INT_BITS, STR_BYTES, WIDE_INT,
};
use skewless_udf::abi::MAX_ROWS;

use crate::runtime::runtime;
use crate::types::Kind;

/// A value of 8 bytes and a byte for null, for each row of a result.
const RESULT_BYTES: u32 = 9 * MAX_ROWS as u32;

#[derive(Default)]
pub struct Constants {
    pub bytes: Vec<u8>,
    by_text: HashMap<(u64, Vec<u8>), u64>,
    ascii_table: Option<u32>,
}

impl Constants {
    /// Where a result that has no text or lists is written.
    pub fn result_address() -> u32 {
        runtime().memory_end()
    }

    pub fn start() -> u32 {
        Constants::result_address() + RESULT_BYTES
    }

    pub fn end(&self) -> u32 {
        Constants::start() + self.bytes.len() as u32
    }

    fn add(&mut self, bytes: impl IntoIterator<Item = u8>) -> u32 {
        self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
        let address = self.end();
        self.bytes.extend(bytes);
        address
    }

    fn object(&mut self, kind: Kind, words: &[u32]) -> u64 {
        kind.tag() | u64::from(self.add(words.iter().flat_map(|word| word.to_le_bytes())))
    }

    /// A string, or bytes. Equal ones are one object.
    pub fn text(&mut self, kind: Kind, bytes: &[u8]) -> u64 {
        let key = (kind.tag(), bytes.to_vec());
        if let Some(known) = self.by_text.get(&key) {
            return *known;
        }
        let chars =
            bytes.iter().filter(|byte| kind == Kind::Bytes || **byte & 0xc0 != 0x80).count();
        let mut words = [0; STR_BYTES / 4];
        words[..3].copy_from_slice(&[
            self.add(bytes.iter().copied()),
            bytes.len() as u32,
            chars as u32,
        ]);
        let text = self.object(kind, &words);
        self.by_text.insert(key, text);
        text
    }

    /// The address of a string for each ASCII character, in order, so that those need no memory.
    pub fn ascii_table(&mut self) -> u32 {
        let table = self.ascii_table.unwrap_or_else(|| {
            let codes = self.add(0..128);
            let string = |code| [codes + code, 1, 1].into_iter().chain([0; STR_BYTES / 4 - 3]);
            self.add((0..128).flat_map(string).flat_map(u32::to_le_bytes))
        });
        *self.ascii_table.insert(table)
    }

    /// What a string of [`text`](Constants::text) says.
    pub fn read(&self, text: u64) -> &str {
        let word = |address: u32| {
            let at = (address - Constants::start()) as usize;
            u32::from_le_bytes(self.bytes[at..at + 4].try_into().expect("a word has four bytes"))
        };
        let (start, size) = (word(text as u32) - Constants::start(), word(text as u32 + 4));
        str::from_utf8(&self.bytes[start as usize..][..size as usize])
            .expect("it was made from text")
    }

    pub fn tuple(&mut self, items: &[u64]) -> u64 {
        let (start, len) =
            (self.add(items.iter().flat_map(|it| it.to_le_bytes())), items.len() as u32);
        self.object(Kind::Tuple, &[start, len, len, 0])
    }

    pub fn int(&mut self, int: i64) -> u64 {
        match int << 16 >> 16 == int {
            true => SMALL_INT | (int as u64 & SMALL_INT_BITS),
            false => WIDE_INT | u64::from(self.add(int.to_le_bytes())),
        }
    }

    pub fn float(float: f64) -> u64 {
        if float.is_nan() { CANONICAL_NAN } else { float.to_bits() }
    }
}
