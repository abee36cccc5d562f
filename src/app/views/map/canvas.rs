//! A map's picture. While a new one is drawn off the UI thread, the last is moved and stretched to fit.

use std::sync::Arc;

use eframe::egui::{self, Color32, ColorImage, Rect, TextureHandle, TextureOptions, Ui, Vec2, pos2};

use crate::look::tokens::palette;
use crate::map::{Camera, Picture, Scene, render};
use crate::state::background::{Background, Wake, poll};

const WHOLE_TEXTURE: Rect = Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0));

/// A picture that follows what is asked of it, one drawing at a time.
#[derive(Default)]
pub struct Canvas {
    shown: Option<Drawn<TextureHandle>>,
    drawing: Option<Background<Drawn<ColorImage>>>,
}

/// An image, and what it was drawn from.
type Drawn<T> = (T, Picture, Vec<Arc<Scene>>);

impl Canvas {
    #[cfg(test)]
    pub fn is_drawing(&self) -> bool {
        self.drawing.is_some()
    }

    pub fn paint(
        &mut self,
        ui: &Ui,
        rect: Rect,
        scenes: &[Arc<Scene>],
        camera: Camera,
        highlighted: Option<usize>,
        wake: &Wake,
    ) {
        if let Some(Ok((image, picture, scenes))) = poll(&mut self.drawing) {
            self.shown = Some((ui.ctx().load_texture("map", image, TextureOptions::LINEAR), picture, scenes));
        }
        let (pixels_per_point, colours) = (ui.pixels_per_point(), palette(ui).map);
        let picture = Picture {
            camera,
            pixels: [rect.width(), rect.height()].map(|side| (side * pixels_per_point).round().max(1.0) as u32),
            pixels_per_point,
            colours,
            highlighted,
        };
        let same_scenes = |shown: &[Arc<Scene>]| {
            shown.len() == scenes.len() && shown.iter().zip(scenes).all(|(a, b)| Arc::ptr_eq(a, b))
        };
        if self.drawing.is_none()
            && !self.shown.as_ref().is_some_and(|(_, shown, of)| *shown == picture && same_scenes(of))
        {
            let scenes = scenes.to_vec();
            self.drawing = Some(Background::start(wake, move |monitor| {
                let on_world = scenes.first().is_none_or(|scene| scene.in_degrees);
                let rgba = render(&scenes.iter().map(Arc::as_ref).collect::<Vec<_>>(), on_world, picture, &|| {
                    monitor.is_cancelled()
                })
                .ok_or(geoparquet_writer::Error::Cancelled)?;
                Ok((
                    ColorImage::from_rgba_premultiplied(picture.pixels.map(|pixels| pixels as usize), &rgba),
                    picture,
                    scenes,
                ))
            }));
        }
        let ([red, green, blue], painter) = (colours.land, ui.painter_at(rect));
        painter.rect_filled(rect, 0, Color32::from_rgb(red, green, blue));
        if let Some((texture, old, _)) = &self.shown {
            let view = old.camera.view(old.pixels.map(|pixels| f64::from(pixels) / f64::from(old.pixels_per_point)));
            painter.image(
                texture.id(),
                Rect::from_two_pos(
                    on_screen(rect, &camera, [view.xmin, view.ymax]),
                    on_screen(rect, &camera, [view.xmax, view.ymin]),
                ),
                WHOLE_TEXTURE,
                Color32::WHITE,
            );
        }
    }
}

pub fn on_screen(rect: Rect, camera: &Camera, place: [f64; 2]) -> egui::Pos2 {
    rect.center() + Vec2::from(camera.offset(place).map(|points| points.clamp(-1e6, 1e6) as f32))
}

pub fn doubles(vector: Vec2) -> [f64; 2] {
    [vector.x.into(), vector.y.into()]
}
