//! The executor, feature encoding and the bundle
