//! The desktop's choice of light or dark on Linux, which X11 does not pass on.

use eframe::egui::{Context, Theme};
use zbus::blocking::{Connection, Proxy};
use zbus::zvariant::OwnedValue;

const SETTING: (&str, &str) = ("org.freedesktop.appearance", "color-scheme");
const PREFERS_DARK: u32 = 1;

/// Follows the desktop portal's setting from now on. Without a portal the window stays light.
pub fn follow_theme(context: Context) {
    let apply = move |value: OwnedValue| {
        let theme = if value.downcast_ref() == Ok(PREFERS_DARK) { Theme::Dark } else { Theme::Light };
        context.options_mut(|options| options.fallback_theme = theme);
        context.request_repaint();
    };
    let follow = move || -> zbus::Result<()> {
        let (bus, portal) = (Connection::session()?, "org.freedesktop.portal.Desktop");
        let settings = Proxy::new(&bus, portal, "/org/freedesktop/portal/desktop", "org.freedesktop.portal.Settings")?;
        let mut changes = settings.receive_signal_with_args("SettingChanged", &[(0, SETTING.0), (1, SETTING.1)])?;
        apply(settings.call("Read", &SETTING)?);
        changes.try_for_each(|change| {
            change.body().deserialize::<(String, String, OwnedValue)>().map(|(.., to)| apply(to))
        })
    };
    std::thread::spawn(move || follow().unwrap_or_else(|cause| log::info!("the desktop's theme is unknown: {cause}")));
}
