//! The SDK for writing Skewless transforms
