//! Fit a LightGBM model with WebAssembly transforms, and serve it with no skew
