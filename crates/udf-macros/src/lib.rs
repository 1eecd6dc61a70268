//! The transform attribute of skewless-udf
