//! Transforms, tested through the host.

mod allocation;
mod cache;
mod functions;
mod guards;
mod modules;
mod nans;
mod reference;
mod round_trip;
mod sdk;
mod support;
