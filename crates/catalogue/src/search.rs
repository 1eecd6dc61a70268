//! Search. The console does the same in `search.js`, as one types, and a test compares the two.

use icu_normalizer::DecomposingNormalizerBorrowed;

use crate::{About, Catalogue};

impl Catalogue {
    /// Keeps the entries in which every word stands, in a name, description, tag or owner. A
    /// table's name finds its views too.
    ///
    /// Case and accents don't count, and a word may be `TABLE.COLUMN` or `MODEL.VALUE`.
    pub fn search(mut self, words: &[String]) -> Catalogue {
        let words: Vec<_> =
            words.iter().flat_map(|words| words.split_whitespace()).map(fold).collect();
        // Only a word with a dot is sought in a path, or a table's name would find all its columns.
        let has_all_in = |text: &str, path: &str| {
            let (text, path) = (fold(text), fold(path));
            words
                .iter()
                .all(|word| text.contains(word) || word.contains('.') && path.contains(word))
        };
        let has_all = |text: &str| has_all_in(text, "");
        self.tables.retain_mut(|table| {
            let parent = table.from.as_deref().unwrap_or_default();
            let own = format!("{} {parent}", table.about.text(&table.name));
            let matches = has_all(&own);
            table.details.retain(|name, column| {
                let (text, path) = (column.about.text(name), format!("{}.{name}", table.name));
                has_all_in(&if matches { text } else { format!("{own} {text}") }, &path)
            });
            matches || !table.details.is_empty()
        });
        self.files.retain(|file| has_all(&file.about.text(&file.name)));
        self.models.retain(|model| {
            let values = model.features.iter().chain(model.derive.keys());
            let paths: Vec<_> = values.map(|value| format!("{}.{value}", model.name)).collect();
            has_all(&format!("{} {}", model.about.text(&model.name), paths.join(" ")))
        });
        self.functions.retain(|function| {
            let signature = &function.signature;
            has_all(&format!("{} {} {}", function.module, signature.name, signature.doc))
        });
        self.sources.retain(|module, _| self.functions.iter().any(|it| it.module == *module));
        self
    }
}

impl About {
    fn text(&self, name: &str) -> String {
        let parts =
            self.owner.iter().chain(&self.description).chain(&self.tags).map(String::as_str);
        let flags = self.deprecated.iter().map(|_| "deprecated");
        parts.chain(flags).chain([name]).collect::<Vec<_>>().join(" ")
    }
}

/// In lower case, and without accents.
fn fold(text: &str) -> String {
    let is_accent = |c: &char| ('\u{300}'..='\u{36f}').contains(c);
    let parts = DecomposingNormalizerBorrowed::new_nfkd().normalize_iter(text.chars());
    parts.filter(|c| !is_accent(c)).collect::<String>().to_lowercase()
}
