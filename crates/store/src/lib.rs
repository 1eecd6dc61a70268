//! The time rules, history and the online store
