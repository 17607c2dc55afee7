//! Verdicts, clusters, reports and exports.
