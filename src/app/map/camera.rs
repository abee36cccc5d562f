//! Which part of a scene is in view.

use geoparquet_writer::geometry::Rect;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Camera {
    pub centre: [f64; 2],
    /// Points for each unit of y.
    pub scale: f64,
    /// The width of a unit of x against one of y, which keeps shapes true away from the equator.
    pub squeeze: f64,
}

impl Camera {
    /// A view of all of `extent`, with a margin, in an area of `size` points.
    pub fn fitting(extent: &Rect, in_degrees: bool, size: [f64; 2]) -> Self {
        const FILLED: f64 = 0.9;
        let centre = extent.centre().unwrap_or_default();
        let is_regional = in_degrees && extent.ymax - extent.ymin < 100.0;
        let squeeze = if is_regional { centre[1].to_radians().cos().max(0.2) } else { 1.0 };
        let scale =
            (size[0] / ((extent.xmax - extent.xmin) * squeeze)).min(size[1] / (extent.ymax - extent.ymin)) * FILLED;
        // A single point has no size to fit.
        Self { centre, scale: if scale.is_finite() && scale > 0.0 { scale } else { size[1] / 20.0 }, squeeze }
    }

    /// A place's offset from the middle of the view, in points, with y downward.
    #[inline]
    pub fn offset(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        [(x - self.centre[0]) * self.scale * self.squeeze, (self.centre[1] - y) * self.scale]
    }

    pub fn place(&self, [right, down]: [f64; 2]) -> [f64; 2] {
        [self.centre[0] + right / (self.scale * self.squeeze), self.centre[1] - down / self.scale]
    }

    pub fn view(&self, size: [f64; 2]) -> Rect {
        let ([xmin, ymax], [xmax, ymin]) =
            (self.place([-size[0] / 2.0, -size[1] / 2.0]), self.place([size[0] / 2.0, size[1] / 2.0]));
        Rect { xmin, ymin, xmax, ymax }
    }

    pub fn pan(&mut self, [right, down]: [f64; 2]) {
        self.centre = self.place([-right, -down]);
    }

    /// Zooms, keeping the place at `offset` where it is.
    pub fn zoom(&mut self, factor: f64, offset: [f64; 2]) {
        self.centre = self.place(offset);
        self.scale = (self.scale * factor).clamp(1e-9, 1e10);
        self.pan(offset);
    }
}
