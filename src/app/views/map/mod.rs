//! The map of the selected layer, and that of an output's row groups.

mod canvas;
mod locator;

use std::sync::Arc;

use eframe::egui::accesskit::Role;
use eframe::egui::{
    self, Align2, Frame, Key, Margin, Panel, Rect, Response, Sense, Stroke, StrokeKind, Ui, UiBuilder, WidgetInfo, vec2,
};
use geoparquet_writer::geometry::{self, Crs};
use geoparquet_writer::run::units::{counted, grouped};

use self::canvas::{Canvas, doubles};
use self::locator::Locator;
use crate::look::tokens::{PAD, RADIUS, SMALL, palette};
use crate::look::{icons, kit};
use crate::map::{Camera, Scene};
use crate::state::State;
use crate::state::background::{Background, Wake, poll};
use crate::state::check::RowGroups;
use crate::state::preview::Focus;

const WORLD: [f64; 4] = [-180.0, -90.0, 180.0, 90.0];
/// Kept free at each side when the whole layer is shown, so that the zoom buttons hide none of it.
const SIDE_MARGIN: f32 = 20.0;

/// Column names and values.
type Values = Vec<(String, Option<String>)>;

#[derive(Default)]
pub struct MapView {
    main: Canvas,
    locator: Locator,
    /// Once the user has moved it, with the extent that it was moved over.
    moved: Option<(Camera, geometry::Rect)>,
    /// A clicked shape, and its values.
    picked: Option<(Arc<Scene>, usize, Values)>,
    /// The boxes last asked for, their scene, and the work of making it.
    boxes: Vec<[f64; 4]>,
    outlines: Option<Arc<Scene>>,
    outlining: Option<Background<Scene>>,
    boxes_canvas: Canvas,
}

impl MapView {
    #[cfg(test)]
    pub fn is_drawing(&self) -> bool {
        self.outlining.is_some()
            || self.main.is_drawing()
            || self.boxes_canvas.is_drawing()
            || self.locator.is_drawing()
    }

    pub fn show_layer(&mut self, ui: &mut Ui, state: &mut State) {
        let has_coordinates = state.selected_layer().is_some_and(|state| !state.lacks_coordinates());
        let Some(focus) = state.focus().filter(|_| has_coordinates) else { return super::nothing_to_show(ui, state) };
        let Some(scene) = &focus.scene.clone() else {
            return kit::placeholder(ui, "This layer has no geometry. Its rows are in the Table view.");
        };
        if focus.estimate.rows == 0 && focus.estimate.first_bad.is_some() {
            return super::nothing_to_show(ui, state);
        }
        let facts = facts(state, focus, scene);
        Panel::bottom("map facts").frame(Frame::new().inner_margin(Margin::symmetric(PAD, 7))).show(ui, |ui| {
            ui.spacing_mut().interact_size.y = 0.0;
            let swap = |ui: &mut Ui, (): &mut ()| {
                if let Some([x, y]) = state.x_and_y()
                    && kit::link(ui, "Swap X and Y")
                        .on_hover_text(format!("They are read from '{x}' and '{y}'."))
                        .clicked()
                {
                    state.swap_x_and_y();
                }
            };
            kit::split_row(ui, 16.0, &mut (), swap, |ui, ()| drop(kit::line(ui, kit::muted(ui, facts))));
        });
        let (rect, response) = ui.allocate_exact_size(ui.available_size(), Sense::click_and_drag());
        response.widget_info(|| WidgetInfo::labeled(Role::Image, true, "Map of the layer"));
        self.picked.take_if(|(of, ..)| !Arc::ptr_eq(of, scene));
        self.moved.take_if(|(_, extent)| *extent != scene.extent);
        let extent = if scene.extent.is_empty() { geometry::Rect::from_bounds(WORLD) } else { scene.extent };
        let fitted = Camera::fitting(&extent, scene.in_degrees, doubles(rect.shrink2(vec2(SIDE_MARGIN, 0.0)).size()));
        let mut camera = self.moved.map_or(fitted, |(camera, _)| camera);
        steer(ui, &response, &mut camera);
        let pointer = response.interact_pointer_pos().unwrap_or(rect.center());
        if response.clicked() {
            let shape = scene.shape_at(camera.place(doubles(pointer - rect.center())), 6.0 / camera.scale);
            self.picked = shape.map(|shape| (scene.clone(), shape, scene.values(shape)));
        }
        self.main.paint(
            ui,
            rect,
            std::slice::from_ref(scene),
            camera,
            self.picked.as_ref().map(|(_, shape, _)| *shape),
            &state.wake,
        );
        if response.has_focus() {
            ui.painter().rect_stroke(rect, 0, Stroke::new(2.0, palette(ui).accent), StrokeKind::Inside);
        }
        if scene.in_degrees {
            self.locator.show(ui, rect, scene, [&fitted, &camera], &state.wake);
        }
        zoom_buttons(ui, rect, &mut camera, fitted);
        self.moved = (camera != fitted).then_some((camera, scene.extent));
        self.values(ui, rect);
    }

    fn values(&mut self, ui: &mut Ui, map: Rect) {
        let Some((_, _, values)) = &self.picked else { return };
        let (area, mut close) =
            (Rect::from_min_size(map.min + vec2(10.0, 10.0), vec2(270.0, map.height() - 120.0)), false);
        kit::card(&mut ui.new_child(UiBuilder::new().max_rect(area)), |ui| {
            ui.spacing_mut().item_spacing.y = 3.0;
            kit::split_row(
                ui,
                20.0,
                &mut (),
                |ui, ()| close = kit::icon_button(ui, icons::X, "Close the values").clicked(),
                |ui, ()| kit::caption(ui, "Values"),
            );
            egui::ScrollArea::vertical().show_rows(ui, 18.0, values.len(), |ui, rows| {
                for (name, value) in &values[rows] {
                    ui.columns_const(|[left, right]| {
                        kit::line(left, kit::muted(left, name));
                        kit::line(
                            right,
                            value.as_ref().map_or_else(|| kit::muted(right, "null").italics(), egui::RichText::new),
                        );
                    });
                }
            });
        });
        self.picked.take_if(|_| close);
    }

    /// A still map of row groups' boxes, over `rows` if those are at hand.
    pub fn show_boxes(&mut self, ui: &mut Ui, groups: &RowGroups, rows: Option<&Arc<Scene>>, wake: &Wake) {
        const MOST_BOXES: usize = 2000;
        let boxes = &groups.boxes[..groups.boxes.len().min(MOST_BOXES)];
        if self.boxes != boxes {
            let (boxes, crs) = (boxes.to_vec(), groups.crs.clone());
            (self.boxes, self.outlines) = (boxes.clone(), None);
            self.outlining = Some(Background::start(wake, move |_| Ok(Scene::of_boxes(&boxes, crs.as_ref()))));
        }
        self.outlines = poll(&mut self.outlining).and_then(Result::ok).map(Arc::new).or(self.outlines.take());
        let (rect, _) = ui.allocate_exact_size(
            vec2(ui.available_width(), (ui.available_width() * 0.45).clamp(200.0, 420.0)),
            Sense::hover(),
        );
        if let Some(outlines) = &self.outlines {
            let camera = Camera::fitting(&outlines.extent, outlines.in_degrees, doubles(rect.size()));
            let rows = rows.filter(|rows| rows.in_degrees == outlines.in_degrees);
            let scenes: Vec<Arc<Scene>> = rows.into_iter().chain([outlines]).cloned().collect();
            self.boxes_canvas.paint(ui, rect, &scenes, camera, None, wake);
        }
        ui.painter().rect_stroke(rect, 0, Stroke::new(1.0, palette(ui).line), StrokeKind::Outside);
        let name = geoparquet_writer::run::address::name(&groups.output);
        let caption = format!("Each box is a row group of {name}. Less overlap means quicker queries by area.");
        kit::paragraph(ui, kit::muted(ui, caption).size(SMALL));
    }
}

/// The line under the map.
fn facts(state: &State, focus: &Focus, scene: &Scene) -> String {
    let (estimate, kinds) = (&focus.estimate, scene.kinds.names().join(", "));
    let crs = estimate.output.schema.geometries[0].crs.as_ref().map_or_else(|| unknown_crs(scene), crs_text);
    let exact =
        estimate.complete || state.selected_layer().and_then(|layer| layer.rows()) == Some((estimate.rows, true));
    let rows = if exact {
        counted(estimate.rows, "row")
    } else {
        format!("about {}", counted(super::sidebar::rounded(estimate.rows), "row"))
    };
    let sampled = (!estimate.complete).then(|| format!("{} drawn", grouped(scene.shapes.len() as u64)));
    let misplaced =
        (scene.misplaced > 0).then(|| format!("{} not on Earth in this CRS", grouped(scene.misplaced as u64)));
    let first = [kinds, rows].into_iter().filter(|fact| !fact.is_empty());
    first.chain(misplaced).chain(sampled).chain([crs]).collect::<Vec<_>>().join("  ·  ")
}

/// Pans by dragging or the arrow keys, and zooms by the wheel, a pinch, or + and -.
fn steer(ui: &Ui, map: &Response, camera: &mut Camera) {
    if map.dragged() {
        camera.pan(doubles(map.drag_delta()));
    }
    if let Some(pointer) = map.hover_pos() {
        let factor = ui.input(|input| input.zoom_delta() * (input.smooth_scroll_delta().y / 200.0).exp());
        if factor != 1.0 {
            camera.zoom(factor.into(), doubles(pointer - map.rect.center()));
        }
    }
    if map.has_focus() {
        ui.memory_mut(|memory| {
            memory.set_focus_lock_filter(
                map.id,
                egui::EventFilter { horizontal_arrows: true, vertical_arrows: true, ..Default::default() },
            )
        });
        let presses = |key| ui.input(|input| if input.modifiers.command { 0.0 } else { input.num_presses(key) as f64 });
        let (right, down, closer) = (
            presses(Key::ArrowLeft) - presses(Key::ArrowRight),
            presses(Key::ArrowUp) - presses(Key::ArrowDown),
            presses(Key::Plus) + presses(Key::Equals) - presses(Key::Minus),
        );
        if [right, down, closer] != [0.0; 3] {
            camera.pan([60.0 * right, 60.0 * down]);
            camera.zoom(1.5f64.powf(closer), [0.0; 2]);
        }
    }
}

fn zoom_buttons(ui: &mut Ui, map: Rect, camera: &mut Camera, fitted: Camera) {
    let mut corner = ui.new_child(
        UiBuilder::new().max_rect(Align2::RIGHT_TOP.align_size_within_rect(vec2(30.0, 84.0), map.shrink(10.0))),
    );
    Frame::new()
        .fill(palette(ui).surface)
        .stroke(Stroke::new(1.0, palette(ui).line))
        .corner_radius(RADIUS + 2)
        .inner_margin(2)
        .show(&mut corner, |ui| {
            ui.spacing_mut().item_spacing.y = 2.0;
            for (glyph, name, factor) in [(icons::PLUS, "Zoom in", 2.0), (icons::MINUS, "Zoom out", 0.5)] {
                if kit::icon_button(ui, glyph, name).clicked() {
                    camera.zoom(factor, [0.0; 2]);
                }
            }
            if kit::icon_button(ui, icons::MAXIMIZE, "Show the whole layer").clicked() {
                *camera = fitted;
            }
        });
}

pub fn crs_text(crs: &Crs) -> String {
    crs.code().map_or(crs.name().into(), |code| format!("{code} {}", crs.name()))
}

/// The range of the coordinates tells degrees from metres, and so helps to name the CRS.
fn unknown_crs(scene: &Scene) -> String {
    scene.extent.bounds().map_or("Unknown CRS".into(), |sides| format!("Unknown CRS: {}", ranges(sides, 1)))
}

pub fn ranges([west, south, east, north]: [f64; 4], decimals: usize) -> String {
    format!("X {west:.decimals$} to {east:.decimals$}, Y {south:.decimals$} to {north:.decimals$}")
}
