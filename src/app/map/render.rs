//! Drawing scenes into pixels.

use geoparquet_writer::geometry::wkb;
use tiny_skia::{Color, FillRule, Paint, PathBuilder, Pixmap, Stroke, Transform};

use super::scene::Shape;
use super::{Camera, Scene, world};

/// The outline is good to about ten kilometres, and would mislead in a view narrower than this many degrees.
pub const OUTLINE_FROM: f64 = 2.5;
/// A shape smaller than this many points is drawn as a dot.
const DOT_BELOW: f64 = 3.0;

/// Red, green and blue.
#[derive(Clone, Copy, PartialEq)]
pub struct Colours {
    pub sea: [u8; 3],
    pub land: [u8; 3],
    pub border: [u8; 3],
    pub highlight: [u8; 3],
    /// For partitions, in turn.
    pub series: &'static [[u8; 3]],
}

/// What to draw, and how.
#[derive(Clone, Copy, PartialEq)]
pub struct Picture {
    pub camera: Camera,
    pub pixels: [u32; 2],
    pub pixels_per_point: f32,
    pub colours: Colours,
    /// A shape of the first scene.
    pub highlighted: Option<usize>,
}

struct Canvas {
    pixmap: Pixmap,
    picture: Picture,
}

/// The scenes, over the world if they are on it, as RGBA. `None` if `stop` says so first.
pub fn render(scenes: &[&Scene], on_world: bool, picture: Picture, stop: &dyn Fn() -> bool) -> Option<Vec<u8>> {
    let mut canvas = Canvas { pixmap: Pixmap::new(picture.pixels[0], picture.pixels[1])?, picture };
    let (view, colours) = (
        picture.camera.view(picture.pixels.map(|pixels| f64::from(pixels) / f64::from(picture.pixels_per_point))),
        picture.colours,
    );
    let shows_world = on_world && view.ymax - view.ymin > OUTLINE_FROM;
    let on_sea = shows_world || on_world && world::country_near(picture.camera.centre).is_none();
    canvas.pixmap.fill(colour(if on_sea { colours.sea } else { colours.land }, 255));
    for country in world::outline().shapes.iter().filter(|country| shows_world && country.rect.touches(&view)) {
        canvas.shape(world::outline(), country, colour(colours.land, 255), colour(colours.border, 255), 0.8);
    }
    for scene in scenes {
        let visible: Vec<&Shape> = scene.shapes.iter().filter(|shape| shape.rect.touches(&view)).collect();
        let radius = [(300, 3.5), (5000, 2.2)]
            .into_iter()
            .find(|(most, _)| visible.len() < *most)
            .map_or(1.0, |(_, radius)| radius);
        for shape in visible {
            if stop() {
                return None;
            }
            let rgb = colours.series[shape.folder % colours.series.len()];
            canvas.shape_or_dot(
                scene,
                shape,
                rgb,
                radius,
                if scenes.len() > 1 || scene.shapes.len() < 2000 { 1.2 } else { 0.8 },
            );
        }
    }
    if let Some((scene, shape)) =
        scenes.first().zip(picture.highlighted).and_then(|(scene, at)| Some((scene, scene.shapes.get(at)?)))
    {
        canvas.shape_or_dot(scene, shape, colours.highlight, 5.0, 2.0);
    }
    Some(canvas.pixmap.take())
}

fn colour([red, green, blue]: [u8; 3], alpha: u8) -> Color {
    Color::from_rgba8(red, green, blue, alpha)
}

fn paint(colour: Color) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color(colour);
    paint
}

impl Canvas {
    #[inline]
    fn pixel(&self, place: [f64; 2]) -> [f32; 2] {
        let offset = self.picture.camera.offset(place);
        // Far beyond the picture a point's exact place no longer matters, and must fit the rasteriser's numbers.
        [0, 1].map(|axis| {
            (offset[axis] * f64::from(self.picture.pixels_per_point) + f64::from(self.picture.pixels[axis]) / 2.0)
                .clamp(-1e7, 1e7) as f32
        })
    }

    fn shape_or_dot(&mut self, scene: &Scene, shape: &Shape, rgb: [u8; 3], radius: f32, width: f32) {
        let size =
            (shape.rect.xmax - shape.rect.xmin).max(shape.rect.ymax - shape.rect.ymin) * self.picture.camera.scale;
        if size < DOT_BELOW {
            return shape.rect.centre().into_iter().for_each(|centre| self.dot(centre, rgb, radius));
        }
        self.shape(scene, shape, colour(rgb, 80), colour(rgb, 255), width);
        let points = scene.runs[shape.runs.clone()]
            .iter()
            .filter(|(base, _)| *base == wkb::POINT)
            .flat_map(|(_, points)| &scene.points[points.clone()]);
        points.for_each(|point| self.dot(*point, rgb, radius));
    }

    /// Blends the pixels itself, which for a hundred thousand dots is far quicker than a path for each.
    fn dot(&mut self, place: [f64; 2], rgb: [u8; 3], radius: f32) {
        const OPACITY: f32 = 0.85;
        let ([x, y], radius, [width, height]) =
            (self.pixel(place), radius * self.picture.pixels_per_point, self.picture.pixels);
        let span =
            |middle: f32, limit: u32| (middle - radius - 0.5) as u32..((middle + radius + 1.5) as u32).min(limit);
        for (row, column) in span(y, height).flat_map(|row| span(x, width).map(move |column| (row, column))) {
            let distance = ((column as f32 + 0.5 - x).powi(2) + (row as f32 + 0.5 - y).powi(2)).sqrt();
            let (cover, at) =
                ((radius + 0.5 - distance).clamp(0.0, 1.0) * OPACITY, 4 * (row * width + column) as usize);
            self.pixmap.data_mut()[at..at + 3]
                .iter_mut()
                .zip(rgb)
                .for_each(|(old, new)| *old = (f32::from(*old) * (1.0 - cover) + f32::from(new) * cover) as u8);
        }
    }

    fn shape(&mut self, scene: &Scene, shape: &Shape, fill: Color, line: Color, width: f32) {
        for kind in [wkb::POLYGON, wkb::LINE] {
            let mut path = PathBuilder::new();
            for (_, points) in
                scene.runs[shape.runs.clone()].iter().filter(|(base, points)| *base == kind && !points.is_empty())
            {
                let mut last = self.pixel(scene.points[points.start]);
                path.move_to(last[0], last[1]);
                for next in scene.points[points.clone()].iter().map(|point| self.pixel(*point)) {
                    if (next[0] - last[0]).abs() + (next[1] - last[1]).abs() > 0.7 {
                        path.line_to(next[0], next[1]);
                        last = next;
                    }
                }
                if kind == wkb::POLYGON {
                    path.close();
                }
            }
            let Some(path) = path.finish() else { continue };
            if kind == wkb::POLYGON {
                self.pixmap.fill_path(&path, &paint(fill), FillRule::EvenOdd, Transform::identity(), None);
            }
            // Up to one pixel wide, a line takes the rasteriser's quick route.
            let width = if path.len() > 5000 || width < 1.0 { 1.0 } else { width * self.picture.pixels_per_point };
            self.pixmap.stroke_path(
                &path,
                &paint(line),
                &Stroke { width, line_join: tiny_skia::LineJoin::Round, ..Stroke::default() },
                Transform::identity(),
                None,
            );
        }
    }
}
