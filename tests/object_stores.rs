//! Sources, bundles and history on an object store.
