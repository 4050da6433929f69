//! From a place in a document to the code that belongs there.
