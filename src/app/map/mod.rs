//! The map's content and its pictures. Both are made off the UI thread, which only moves a finished picture about.

mod camera;
mod doubt;
mod render;
mod scene;
pub mod world;

pub use camera::Camera;
pub use doubt::Doubt;
pub use render::{Colours, OUTLINE_FROM, Picture, render};
pub use scene::{Scene, describe};
