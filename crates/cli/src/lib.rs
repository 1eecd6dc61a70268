//! The skewless command
