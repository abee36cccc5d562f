//! The window's look: design tokens, icons, and the widgets that all views are built from.

pub mod icons;
pub mod kit;
pub mod tokens;
