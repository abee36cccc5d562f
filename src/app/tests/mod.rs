//! The window, driven through its accessible labels as a screen reader would.

mod commands;
mod cures;
mod flows;
mod layers;
mod queue;
mod snapshots;
mod stored;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use eframe::egui::accesskit::Role;
use eframe::egui::{Key, Modifiers};
use egui_kittest::kittest::{NodeT, Queryable};
use egui_kittest::{Harness, Node};

use crate::look::tokens::SMALLEST_WINDOW;
use crate::state::{Places, State};
use crate::views::Window;

const STOPS: &str = "name,kind,opened,lon,lat\nQuay,ferry,2024-01-05,4.9,52.4\nPark,tram,2024-02-11,4.8,52.3\nDam,tram,2024-02-20,4.7,52.2\n";

fn places(folder: &Path) -> Places {
    Places { config: folder.join("config"), cache: folder.join("cache"), documents: folder.into(), has_dialogs: false }
}

fn points(rows: usize) -> String {
    (0..rows).fold("name,lon,lat\n".into(), |text, row| text + &format!("p{row},{}.5,4.5\n", row % 90))
}

/// Writes a file, and gives its path.
fn file(folder: &Path, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    std::fs::write(folder.join(name), bytes).unwrap();
    folder.join(name)
}

/// The rows of a file or dataset, which must be valid.
fn rows_in(path: impl AsRef<Path>) -> u64 {
    let validation = geoparquet_writer::validate(path.as_ref(), &Default::default(), &Default::default()).unwrap();
    assert!(validation.is_valid());
    validation.rows
}

struct User {
    harness: Harness<'static, Window>,
}

impl User {
    fn opens(folder: &Path, sources: &[PathBuf]) -> Self {
        let builder = Harness::builder().with_size(SMALLEST_WINDOW).allow_missing_glyphs();
        let mut user = Self {
            harness: builder
                .with_render_cursor(false)
                .build_eframe(|creation| Window::new(&creation.egui_ctx, places(folder), sources.into())),
        };
        user.waits();
        user
    }

    fn state(&mut self) -> &mut State {
        &mut self.harness.state_mut().state
    }

    /// Steps until `done` has held for a few frames in a row.
    fn waits_until(&mut self, done: impl Fn(&Window) -> bool) -> &mut Self {
        let (deadline, mut frames) = (Instant::now() + Duration::from_secs(120), 0);
        while frames < 3 {
            assert!(Instant::now() < deadline, "the window never came to rest");
            self.harness.step();
            frames = if done(self.harness.state()) { frames + 1 } else { 0 };
            std::thread::sleep(Duration::from_millis(if frames == 0 { 15 } else { 0 }));
        }
        self
    }

    fn waits(&mut self) -> &mut Self {
        self.waits_until(|window| window.state.is_settled() && !window.state.queue.is_busy())
    }

    /// The last control of that name, which is a dialog's or a list's where there are two.
    fn control<'a>(&'a self, label: &'a str) -> Node<'a> {
        let is_control = |node: &Node| node.accesskit_node().role() != Role::Label;
        self.harness
            .query_all_by_label(label)
            .rfind(is_control)
            .unwrap_or_else(|| panic!("there is no control '{label}'"))
    }

    fn clicks(&mut self, label: &str) -> &mut Self {
        self.control(label).click_accesskit();
        self.waits()
    }

    fn chooses(&mut self, list: &str, item: &str) -> &mut Self {
        self.clicks(list).clicks(item)
    }

    /// Replaces a field's text.
    fn types(&mut self, label: &str, text: &str) -> &mut Self {
        self.control(label).focus();
        self.harness.step();
        self.harness.key_press_modifiers(Modifiers::COMMAND, Key::A);
        self.harness.step();
        self.control(label).type_text(text);
        self.waits()
    }

    fn presses(&mut self, modifiers: Modifiers, key: Key) -> &mut Self {
        self.harness.key_press_modifiers(modifiers, key);
        self.waits()
    }

    #[track_caller]
    fn sees(&mut self, text: &str) -> &mut Self {
        assert!(
            self.harness.query_all_by_label_contains(text).next().is_some(),
            "'{text}' is not shown: {:#?}",
            self.harness.root()
        );
        self
    }

    fn can(&self, label: &str) -> bool {
        !self.control(label).accesskit_node().is_disabled()
    }
}
