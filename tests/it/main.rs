//! The product from outside: each test makes its inputs, runs `gpw` or the window, and reads what was written.

mod bad_input;
mod cloud;
mod databases;
mod datasets;
mod drivers;
mod existing;
mod kml;
mod readers;
mod services;
mod shaping;
mod stored;
mod support;
mod values;
mod window;
mod writer;
