//! The empty window, and the veil over it while files are dragged.

use eframe::egui::{
    self, Align, Align2, Id, LayerId, Layout, Order, RichText, Stroke, StrokeKind, TextureHandle, Ui, UiBuilder, vec2,
};

use crate::look::kit;
use crate::look::tokens::{DISPLAY, palette, strong_font};
use crate::state::State;
use crate::state::commands::Command;

const RECENT_SHOWN: usize = 4;
const OTHER_WAYS: [(&str, Command); 3] = [
    ("Open a folder…", Command::AddFolder),
    ("URL or database…", Command::AddUrl),
    ("Try the sample", Command::OpenSample),
];

pub fn show(ui: &mut Ui, state: &mut State, logo: &TextureHandle) {
    let (colours, recent) =
        (palette(ui), state.remembered.recent.iter().take(RECENT_SHOWN).cloned().collect::<Vec<_>>());
    let zone = ui.max_rect().shrink(24.0);
    ui.painter().rect(zone, 16, colours.chrome, Stroke::new(1.0, colours.line), StrokeKind::Inside);
    let height = 270.0 + if recent.is_empty() { 0.0 } else { 50.0 + 24.0 * recent.len() as f32 };
    ui.scope_builder(UiBuilder::new().max_rect(egui::Rect::from_center_size(zone.center(), vec2(520.0, height))).layout(Layout::top_down(Align::Center)), |ui| {
        ui.add(egui::Image::new((logo.id(), vec2(84.0, 84.0))).alt_text(crate::TITLE));
        ui.add_space(8.0);
        let appends = state.is_on("append") && state.destination.chosen;
        ui.label(RichText::new(if appends { "Drop the files to append" } else { "Drop a file here" }).font(strong_font(DISPLAY + 4.0)));
        let about = match appends {
            true => format!("Their rows will be added to the dataset {}.", state.destination.text),
            false => "Shapefile, GeoPackage, GeoJSON, CSV, Excel, File Geodatabase, KML and more, also zipped or by the folder.".into(),
        };
        kit::paragraph(ui, kit::muted(ui, about));
        ui.add_space(12.0);
        let buttons = Id::unique("welcome buttons");
        let width = ui.data(|data| data.get_temp(buttons)).unwrap_or(360.0);
        let row = ui.allocate_ui_with_layout(vec2(width, 28.0), Layout::left_to_right(Align::Center), |ui| {
            let open = kit::primary(ui, "Open…");
            if open.clicked() {
                state.run(Command::AddFiles);
            }
            for (text, command) in OTHER_WAYS {
                if kit::button(ui, text).clicked() {
                    state.run(command);
                }
            }
            ui.min_rect().width()
        });
        ui.data_mut(|data| data.insert_temp(buttons, row.inner));
        if appends && kit::link(ui, "Do not append").clicked() {
            state.switch("append", false);
            state.destination = Default::default();
        } else if !recent.is_empty() {
            ui.add_space(20.0);
            kit::caption(ui, "Recent");
        }
        for path in recent {
            if kit::link(ui, &geoparquet_writer::run::address::name(&path)).on_hover_text(path.display().to_string()).clicked() {
                state.run(Command::AddRecent(path));
            }
        }
    });
}

pub fn drop_target(ui: &Ui) {
    if ui.input(|input| !input.raw.hovered_files.is_empty()) {
        let (painter, rect, colours) = (
            ui.ctx().layer_painter(LayerId::new(Order::Foreground, Id::unique("drop"))),
            ui.ctx().content_rect().shrink(8.0),
            palette(ui),
        );
        painter.rect(
            rect,
            16,
            colours.accent_wash.gamma_multiply(0.92),
            Stroke::new(2.0, colours.accent),
            StrokeKind::Inside,
        );
        painter.text(rect.center(), Align2::CENTER_CENTER, "Drop to open", strong_font(DISPLAY + 4.0), colours.accent);
    }
}
