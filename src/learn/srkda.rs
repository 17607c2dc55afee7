//! Spectral-regression kernel discriminant analysis.
