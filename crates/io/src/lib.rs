//! Reads and writes files and request bodies
