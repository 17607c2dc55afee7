//! From a grey page to its writing: polarity, ink, scale and the blank test.
