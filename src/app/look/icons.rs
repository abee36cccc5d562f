//! The Lucide icons that `assets/fonts/lucide.ttf` is cut down to.

pub const CHECK: &str = "\u{e06c}";
pub const CHEVRON_DOWN: &str = "\u{e06d}";
pub const CHEVRON_RIGHT: &str = "\u{e06f}";
pub const CIRCLE_ALERT: &str = "\u{e077}";
pub const CIRCLE_CHECK: &str = "\u{e226}";
pub const CIRCLE_SLASH: &str = "\u{e402}";
pub const CLOCK: &str = "\u{e087}";
pub const COPY: &str = "\u{e09e}";
pub const FILE: &str = "\u{e0c0}";
pub const FILE_DOWN: &str = "\u{e318}";
pub const FOLDER: &str = "\u{e0d7}";
pub const FOLDER_OPEN: &str = "\u{e247}";
pub const INFO: &str = "\u{e0f9}";
pub const LAYERS: &str = "\u{e529}";
pub const MAXIMIZE: &str = "\u{e112}";
pub const MINUS: &str = "\u{e11c}";
pub const PENCIL: &str = "\u{e1f9}";
pub const PLAY: &str = "\u{e13c}";
pub const PLUS: &str = "\u{e13d}";
pub const SEARCH: &str = "\u{e151}";
pub const TERMINAL: &str = "\u{e181}";
pub const TRASH: &str = "\u{e18e}";
pub const TRIANGLE_ALERT: &str = "\u{e193}";
pub const UPLOAD: &str = "\u{e19e}";
pub const X: &str = "\u{e1b2}";
