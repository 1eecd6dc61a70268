//! The forest against real LightGBM, which trains the models and gives every expected score.

mod damaged;
mod explained;
mod metadata;
mod support;
mod trained;
mod written;
