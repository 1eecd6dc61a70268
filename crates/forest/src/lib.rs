//! Scores LightGBM text models
