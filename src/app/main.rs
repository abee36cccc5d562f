//! The window: `state` decides, `views` draw with the widgets of `look`, and `map` makes the map's pictures.
#![cfg_attr(windows, windows_subsystem = "windows")]

mod logging;
mod look;
mod map;
mod notices;
mod state;
#[cfg(test)]
mod tests;
mod views;

use std::path::PathBuf;
use std::process::ExitCode;

use eframe::egui::ViewportBuilder;

use self::look::tokens::{SMALLEST_WINDOW, USUAL_WINDOW};
use self::state::Places;
use self::state::remembered::Remembered;
use self::views::Window;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub const TITLE: &str = "GeoParquet Writer";
pub const ICON: &[u8] = include_bytes!("../../icons/geoparquet-writer.png");
const USAGE: &str = "Usage: geoparquet-writer [SOURCE...]\n\nOpens the window with these sources, or a saved job, loaded. The command line is gpw.";

fn main() -> ExitCode {
    let sources: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    match sources.first().and_then(|first| first.to_str()) {
        Some("-h" | "--help") => println!("{USAGE}"),
        Some("-V" | "--version") => println!("geoparquet-writer {}", env!("CARGO_PKG_VERSION")),
        _ => return open(sources),
    }
    ExitCode::SUCCESS
}

fn open(sources: Vec<PathBuf>) -> ExitCode {
    let places = places();
    logging::start(&places.cache);
    let log = logging::file(&places.cache);
    let size = Remembered::load(&places.config)
        .0
        .window_size
        .filter(|size| size.iter().all(|side| (100.0..20_000.0).contains(side)));
    let viewport = ViewportBuilder::default()
        .with_app_id(env!("CARGO_PKG_NAME"))
        .with_inner_size(size.unwrap_or(USUAL_WINDOW))
        .with_min_inner_size(SMALLEST_WINDOW);
    let options = eframe::NativeOptions {
        viewport: viewport.with_icon(eframe::icon_data::from_png_bytes(ICON).unwrap_or_default()),
        // The window has no gradients to smooth, and without a graphics card each pixel's work is taken from the job.
        dithering: false,
        event_loop_builder: Some(Box::new(prefer_x11)),
        ..Default::default()
    };
    let create: eframe::AppCreator = Box::new(|creation| {
        let window = Window::new(&creation.egui_ctx, places, sources);
        #[cfg(target_os = "linux")]
        look::desktop::follow_theme(creation.egui_ctx.clone());
        Ok(Box::new(window))
    });
    let run = || {
        eframe::run_native(TITLE, options, create).map_err(|cause| geoparquet_writer::Error::Usage(cause.to_string()))
    };
    let Err(cause) = geoparquet_writer::run::guarded(run) else { return ExitCode::SUCCESS };
    log::error!("no window: {cause}");
    let text = format!(
        "The window cannot be shown: {cause}\n\nIt needs a display and OpenGL 2.0, which a graphics driver or Mesa's software renderer provides. \
         The command line needs neither, and does every job:\n\n    gpw convert SOURCE OUTPUT\n\nThe log is in {}.",
        log.display()
    );
    eprintln!("{text}");
    if cfg!(not(target_os = "linux"))
        || ["DISPLAY", "WAYLAND_DISPLAY"].iter().any(|name| std::env::var_os(name).is_some())
    {
        rfd::MessageDialog::new().set_level(rfd::MessageLevel::Error).set_title(TITLE).set_description(text).show();
    }
    ExitCode::FAILURE
}

fn places() -> Places {
    let fallback = || std::env::temp_dir().join(env!("CARGO_PKG_NAME"));
    let user = directories::UserDirs::new();
    Places {
        config: geoparquet_writer::job::config_folder().unwrap_or_else(|_| fallback()),
        cache: geoparquet_writer::job::cache_folder(),
        documents: user.as_ref().map_or_else(fallback, |user| user.document_dir().unwrap_or(user.home_dir()).into()),
        has_dialogs: true,
    }
}

/// Dropping files does not work on Wayland, so XWayland is used where there is one.
fn prefer_x11<T>(builder: &mut winit::event_loop::EventLoopBuilder<T>) {
    #[cfg(target_os = "linux")]
    if std::env::var_os("DISPLAY").is_some_and(|display| !display.is_empty()) {
        winit::platform::x11::EventLoopBuilderExtX11::with_x11(builder);
    }
    let _used_on_linux_only = builder;
}
