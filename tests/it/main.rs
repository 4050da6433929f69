//! Tests of the built binary and of real models, in one executable so that llama.cpp links once.

mod support;
