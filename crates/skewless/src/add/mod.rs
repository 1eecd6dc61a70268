//! `add`: drafts a table definition for a data file.
