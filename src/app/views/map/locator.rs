//! Small maps with the view marked on them, which make a wrong CRS or swapped axes plain at any zoom.

use eframe::egui::{Align, Align2, Layout, Rect, RichText, Stroke, StrokeKind, Ui, UiBuilder, Vec2, vec2};
use geoparquet_writer::geometry;

use super::canvas::{Canvas, doubles, on_screen};
use crate::look::kit;
use crate::look::tokens::{SMALL, palette};
use crate::map::{Camera, OUTLINE_FROM, Scene, world};
use crate::state::background::Wake;

const WORLD: Vec2 = vec2(160.0, 80.0);
const REGION_HEIGHT: f32 = 96.0;
const CAPTION_HEIGHT: f32 = 36.0;
/// The degrees of latitude that the map of the region shows.
const REGION_DEGREES: f64 = 12.0;
/// A view wider than this many degrees shows by itself where it is.
const NEEDED_BELOW: f64 = 120.0;

#[derive(Default)]
pub struct Locator {
    world: Canvas,
    region: Canvas,
}

impl Locator {
    #[cfg(test)]
    pub fn is_drawing(&self) -> bool {
        self.world.is_drawing() || self.region.is_drawing()
    }

    /// Shows the world. A closer view is named too, and one that is too close for the outline gets a map of its region.
    pub fn show(&mut self, ui: &mut Ui, map: Rect, scene: &Scene, [fitted, camera]: [&Camera; 2], wake: &Wake) {
        let view = camera.view(doubles(map.size()));
        if view.xmax - view.xmin >= NEEDED_BELOW {
            return;
        }
        let corner = free_corner(map, scene, fitted);
        let globe = Camera { centre: [0.0; 2], scale: f64::from(WORLD.y) / 180.0, squeeze: 1.0 };
        inset(ui, &mut self.world, corner, globe, &view, wake);
        if view.ymax - view.ymin > REGION_DEGREES || camera.centre[1].abs() > 90.0 {
            return;
        }
        let above = |below: Rect, height: f32| below.with_min_y(below.top() - height).with_max_y(below.top());
        let caption = above(corner, CAPTION_HEIGHT);
        caption_card(ui, caption, camera.centre);
        let has_room = map.height() > 2.5 * (WORLD.y + CAPTION_HEIGHT + REGION_HEIGHT);
        if has_room && view.ymax - view.ymin <= OUTLINE_FROM {
            // On whole degrees, so that panning seldom draws it again.
            let (centre, scale) = (camera.centre.map(f64::round), f64::from(REGION_HEIGHT) / REGION_DEGREES);
            let region = Camera { centre, scale, squeeze: camera.squeeze };
            inset(ui, &mut self.region, above(caption, REGION_HEIGHT), region, &view, wake);
        }
    }
}

fn frame(ui: &Ui, rect: Rect) {
    ui.painter().rect_stroke(rect, 0, Stroke::new(1.0, palette(ui).field_line), StrokeKind::Outside);
}

fn inset(ui: &Ui, canvas: &mut Canvas, rect: Rect, camera: Camera, view: &geometry::Rect, wake: &Wake) {
    canvas.paint(ui, rect, &[], camera, None, wake);
    frame(ui, rect);
    let [first, second] = [[view.xmin, view.ymin], [view.xmax, view.ymax]].map(|place| on_screen(rect, &camera, place));
    let mark = Rect::from_two_pos(first, second);
    let mark = Rect::from_center_size(mark.center(), mark.size().max(Vec2::splat(5.0)));
    ui.painter_at(rect).rect_stroke(mark, 1, Stroke::new(1.5, palette(ui).danger), StrokeKind::Outside);
}

fn caption_card(ui: &mut Ui, rect: Rect, place: [f64; 2]) {
    ui.painter().rect_filled(rect, 0, palette(ui).surface);
    frame(ui, rect);
    let mut ui = ui.new_child(UiBuilder::new().max_rect(rect.shrink(3.0)).layout(Layout::top_down(Align::Center)));
    ui.spacing_mut().item_spacing.y = 1.0;
    let country = world::country_near(place).map_or("Offshore".into(), |name| format!("In or near {name}"));
    kit::line(&mut ui, RichText::new(country).size(SMALL));
    let position = kit::muted(&ui, world::in_words(place)).size(SMALL);
    kit::line(&mut ui, position);
}

/// The place for the small world where it hides least of the first shapes, as they lie when all are shown.
fn free_corner(map: Rect, scene: &Scene, fitted: &Camera) -> Rect {
    const SHAPES_LOOKED_AT: usize = 1000;
    let places = [Align2::LEFT_BOTTOM, Align2::RIGHT_BOTTOM]
        .map(|corner| corner.align_size_within_rect(WORLD, map.shrink(10.0)));
    let hidden = |place: &Rect| {
        let centres = scene.shapes.iter().take(SHAPES_LOOKED_AT).filter_map(|shape| shape.rect.centre());
        centres.filter(|centre| place.expand(4.0).contains(on_screen(map, fitted, *centre))).count()
    };
    places.into_iter().min_by_key(hidden).unwrap_or(places[0])
}
