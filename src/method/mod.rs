//! Methods and their fitted models.
