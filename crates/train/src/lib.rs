//! Fits LightGBM boosters
