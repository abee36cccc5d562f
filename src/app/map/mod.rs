//! The map's content and its pictures. Both are made off the UI thread, which only moves a finished picture about.

mod camera;
mod render;
mod scene;

pub use camera::Camera;
pub use render::{Colours, Picture, render};
pub use scene::{Scene, describe};
