//! `skewless stream`, over the wire against librdkafka's mock cluster.

#[path = "../support/mod.rs"]
mod support;

mod cluster;
mod dead_letters;
mod definitions;
mod erase;
mod events;
mod faults;
mod files;
mod project;
mod protobuf;
mod reload;
mod scoring;
mod tables;
