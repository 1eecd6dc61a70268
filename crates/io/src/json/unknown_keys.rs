//! Keys that are no field's exact name. They are judged once their object has been read, only against
//! the fields that it lacks, and not again while rows keep one shape.

use skewless_core::names::Names;

/// Some keys, in one buffer.
#[derive(Default, PartialEq)]
pub(super) struct Keys(String);

impl Keys {
    #[inline]
    pub fn push(&mut self, key: &str) {
        self.0.reserve(128);
        self.0.push_str(key);
        self.0.push('\0');
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_terminator('\0')
    }
}

#[derive(Default)]
pub(super) struct UnknownKeys {
    /// Those of the object in hand.
    pub keys: Keys,
    absent: Vec<usize>,
    /// The last keys and absent fields that had nothing to do with each other.
    harmless: (Keys, Vec<usize>),
}

impl UnknownKeys {
    /// Ends an object, and says whether any of its keys resembles a field that it lacks.
    #[inline]
    pub fn resemble(&mut self, names: &Names, absent: impl Iterator<Item = usize>) -> bool {
        let UnknownKeys { keys, harmless, .. } = self;
        if keys.0.is_empty() {
            return false;
        }
        self.absent.clear();
        self.absent.extend(absent);
        let is_new = !self.absent.is_empty() && (*keys != harmless.0 || self.absent != harmless.1);
        let resemble =
            is_new && keys.iter().any(|key| names.resembles_any(key, self.absent.iter().copied()));
        if is_new && !resemble {
            std::mem::swap(keys, &mut harmless.0);
            std::mem::swap(&mut self.absent, &mut harmless.1);
        }
        keys.0.clear();
        resemble
    }
}
