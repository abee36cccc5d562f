//! Every colour, size and font of the window.

use std::sync::Arc;

use eframe::egui::{
    self, Color32, CornerRadius, FontData, FontDefinitions, FontFamily, FontId, Margin, Shadow, Stroke, TextStyle,
    Theme, Ui, vec2,
};

use crate::map::Colours;

pub const GAP: f32 = 8.0;
pub const PAD: i8 = 12;
pub const RADIUS: u8 = 6;
/// The height of a field or a button.
pub const CONTROL: f32 = 28.0;
/// The width of the labels beside fields.
pub const LABEL: f32 = 124.0;
pub const ROW: f32 = 26.0;
pub const ANIMATION_SECONDS: f32 = 0.15;

pub const SMALL: f32 = 11.5;
pub const BODY: f32 = 13.0;
pub const TITLE: f32 = 16.0;
pub const DISPLAY: f32 = 22.0;

pub const SMALLEST_WINDOW: [f32; 2] = [1024.0, 680.0];
pub const USUAL_WINDOW: [f32; 2] = [1280.0, 800.0];

pub struct Palette {
    /// Behind the side panels and bars.
    pub chrome: Color32,
    /// Behind the main view, cards and dialogs.
    pub surface: Color32,
    pub field: Color32,
    pub hover: Color32,
    pub line: Color32,
    pub field_line: Color32,
    pub text: Color32,
    pub muted: Color32,
    pub accent: Color32,
    pub on_accent: Color32,
    pub accent_wash: Color32,
    pub good: Color32,
    pub warning: Color32,
    pub warning_wash: Color32,
    pub danger: Color32,
    pub danger_wash: Color32,
    pub map: Colours,
}

const fn rgb(hex: u32) -> [u8; 3] {
    [(hex >> 16) as u8, (hex >> 8) as u8, hex as u8]
}

const fn colour(hex: u32) -> Color32 {
    Color32::from_rgb(rgb(hex)[0], rgb(hex)[1], rgb(hex)[2])
}

const LIGHT: Palette = Palette {
    chrome: colour(0xF4F6F8),
    surface: colour(0xFFFFFF),
    field: colour(0xFFFFFF),
    hover: colour(0xE8ECF0),
    line: colour(0xDFE3E8),
    field_line: colour(0xC4CBD4),
    text: colour(0x18202A),
    muted: colour(0x5C6776),
    accent: colour(0x0B7682),
    on_accent: colour(0xFFFFFF),
    accent_wash: colour(0xDAEEF0),
    good: colour(0x1B7F45),
    warning: colour(0x986200),
    warning_wash: colour(0xFFF6E0),
    danger: colour(0xBE2F2A),
    danger_wash: colour(0xFDEDEB),
    map: Colours {
        sea: rgb(0xDDE8F0),
        land: rgb(0xF8F8F5),
        border: rgb(0xC3CBD2),
        highlight: rgb(0xE5007A),
        series: &[
            rgb(0x0B7682),
            rgb(0xE07B12),
            rgb(0x6A55C8),
            rgb(0x3E9A35),
            rgb(0xCF3F55),
            rgb(0x2470D6),
            rgb(0xA68A00),
            rgb(0xB848AE),
            rgb(0x8A5A3A),
            rgb(0x56677A),
        ],
    },
};

const DARK: Palette = Palette {
    chrome: colour(0x171B21),
    surface: colour(0x1E232B),
    field: colour(0x262C36),
    hover: colour(0x2F3743),
    line: colour(0x2E3540),
    field_line: colour(0x434C5A),
    text: colour(0xE6EAF0),
    muted: colour(0x9BA6B5),
    accent: colour(0x45BFCB),
    on_accent: colour(0x08272B),
    accent_wash: colour(0x1C3C43),
    good: colour(0x5CCB8A),
    warning: colour(0xF0BC55),
    warning_wash: colour(0x372F1C),
    danger: colour(0xFF8880),
    danger_wash: colour(0x3D2426),
    map: Colours {
        sea: rgb(0x141A22),
        land: rgb(0x252C36),
        border: rgb(0x3C4654),
        highlight: rgb(0xFF5FB4),
        series: &[
            rgb(0x45BFCB),
            rgb(0xFFA64D),
            rgb(0xA593F5),
            rgb(0x7AD16F),
            rgb(0xFF7D8F),
            rgb(0x66A6FF),
            rgb(0xE3CB4A),
            rgb(0xE58BDC),
            rgb(0xCFA07E),
            rgb(0xA9B8C9),
        ],
    },
};

pub fn palette(ui: &Ui) -> &'static Palette {
    if ui.visuals().dark_mode { &DARK } else { &LIGHT }
}

impl Palette {
    /// The colour of a partition, on the map and in lists.
    pub fn series(&self, index: usize) -> Color32 {
        let [red, green, blue] = self.map.series[index % self.map.series.len()];
        Color32::from_rgb(red, green, blue)
    }
}

pub fn strong_font(size: f32) -> FontId {
    FontId::new(size, FontFamily::Name("strong".into()))
}

pub fn install(context: &egui::Context) {
    let mut fonts = FontDefinitions::default();
    let own: [(&str, &[u8]); 3] = [
        ("regular", include_bytes!("../../../assets/fonts/Inter-Regular.otf")),
        ("strong", include_bytes!("../../../assets/fonts/Inter-SemiBold.otf")),
        ("icons", include_bytes!("../../../assets/fonts/lucide.ttf")),
    ];
    // The icons stand on the baseline, above the middle of the text beside them.
    let tweak =
        |name| egui::FontTweak { y_offset_factor: if name == "icons" { 0.13 } else { 0.0 }, ..Default::default() };
    fonts
        .font_data
        .extend(own.map(|(name, bytes)| (name.into(), Arc::new(FontData::from_static(bytes).tweak(tweak(name))))));
    let fallbacks = fonts.families.remove(&FontFamily::Proportional).unwrap_or_default();
    for (family, first) in [(FontFamily::Proportional, "regular"), (strong_font(BODY).family, "strong")] {
        fonts.families.insert(family, [first.into(), "icons".into()].into_iter().chain(fallbacks.clone()).collect());
    }
    context.set_fonts(fonts);
    // X11 does not say which theme the system has.
    context.options_mut(|options| options.fallback_theme = Theme::Light);
    for (theme, palette) in [(Theme::Light, &LIGHT), (Theme::Dark, &DARK)] {
        context.style_mut_of(theme, |style| apply(style, palette));
    }
}

fn apply(style: &mut egui::Style, palette: &Palette) {
    let sizes = [
        (TextStyle::Small, FontId::proportional(SMALL)),
        (TextStyle::Body, FontId::proportional(BODY)),
        (TextStyle::Button, FontId::proportional(BODY)),
    ];
    style.text_styles.extend(
        sizes
            .into_iter()
            .chain([(TextStyle::Heading, strong_font(TITLE)), (TextStyle::Monospace, FontId::monospace(12.0))]),
    );
    style.interaction.selectable_labels = false;
    let spacing = &mut style.spacing;
    (spacing.item_spacing, spacing.button_padding, spacing.interact_size) =
        (vec2(GAP, GAP), vec2(10.0, 5.0), vec2(CONTROL, CONTROL));
    (spacing.menu_margin, spacing.window_margin, spacing.tooltip_width, spacing.combo_height) =
        (Margin::same(6), Margin::same(20), 340.0, 360.0);
    // Always in sight, so that nobody takes cut-off content for all of it.
    spacing.scroll = egui::style::ScrollStyle {
        foreground_color: true,
        dormant_handle_opacity: 0.4,
        active_handle_opacity: 0.4,
        interact_handle_opacity: 0.6,
        floating_width: 4.0,
        ..egui::style::ScrollStyle::thin()
    };
    let visuals = &mut style.visuals;
    (visuals.panel_fill, visuals.window_fill, visuals.extreme_bg_color, visuals.faint_bg_color) =
        (palette.chrome, palette.surface, palette.chrome, palette.chrome);
    (visuals.text_edit_bg_color, visuals.weak_text_color, visuals.hyperlink_color) =
        (Some(palette.field), Some(palette.muted), palette.accent);
    (visuals.selection.bg_fill, visuals.selection.stroke, visuals.window_stroke) =
        (palette.accent_wash, Stroke::new(1.5, palette.accent), Stroke::new(1.0, palette.line));
    (visuals.window_corner_radius, visuals.menu_corner_radius) =
        (CornerRadius::same(2 * RADIUS), CornerRadius::same(RADIUS + 2));
    visuals.popup_shadow = Shadow { offset: [0, 4], blur: 16, spread: 0, color: Color32::from_black_alpha(40) };
    // A blinking cursor would keep an idle window drawing.
    visuals.text_cursor.blink = false;
    visuals.text_cursor.stroke.color = palette.accent;
    let widgets = &mut visuals.widgets;
    let states = [
        (&mut widgets.noninteractive, palette.surface, palette.line),
        (&mut widgets.inactive, palette.field, palette.field_line),
        (&mut widgets.hovered, palette.hover, palette.field_line),
        (&mut widgets.open, palette.hover, palette.field_line),
        // Also the look of keyboard focus.
        (&mut widgets.active, palette.accent_wash, palette.accent),
    ];
    for (widget, fill, line) in states {
        (widget.bg_fill, widget.weak_bg_fill, widget.bg_stroke, widget.fg_stroke) =
            (fill, fill, Stroke::new(1.0, line), Stroke::new(1.0, palette.text));
        (widget.corner_radius, widget.expansion) = (CornerRadius::same(RADIUS), 0.0);
    }
}
