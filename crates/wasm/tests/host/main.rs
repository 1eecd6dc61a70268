//! Every test goes through the host, into committed modules.

mod guards;
mod round_trip;
mod support;
