//! The texture and contour histograms of Abbas (2022).
