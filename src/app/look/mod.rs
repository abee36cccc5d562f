//! The window's look: design tokens, icons, and the widgets that all views are built from.

#[cfg(target_os = "linux")]
pub mod desktop;
pub mod icons;
pub mod kit;
mod select;
pub mod tokens;
