//! The product from outside: each test makes its inputs, runs `gpw` or the window, and reads what was written.

mod bad_input;
mod datasets;
mod drivers;
mod existing;
mod kml;
mod readers;
mod shaping;
mod stored;
mod support;
mod values;
mod window;
mod writer;
