//! The WASM modules that definitions can call.

use skewless_core::plan::Exports;
use skewless_wasm::{Module, standard_modules};

#[derive(Clone, Default)]
pub struct Transforms {
    modules: Vec<Module>,
    exports: Vec<Exports>,
}

impl Transforms {
    pub fn standard() -> Transforms {
        let mut transforms = Transforms::default();
        standard_modules().iter().for_each(|module| transforms.add(module.clone(), true));
        transforms
    }

    /// `is_standard` is about names alone: a bundle's standard module may be an older release's.
    pub fn add(&mut self, module: Module, is_standard: bool) {
        let hash = (!is_standard).then(|| module.hash().to_owned());
        self.exports.push(Exports {
            module: module.name().to_owned(),
            hash,
            functions: module.functions().to_vec(),
        });
        self.modules.push(module);
    }

    /// What plans are compiled against. Their calls index this and `modules` alike.
    pub fn exports(&self) -> &[Exports] {
        &self.exports
    }

    pub fn modules(&self) -> &[Module] {
        &self.modules
    }
}
