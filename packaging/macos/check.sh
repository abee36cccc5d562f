#!/usr/bin/env bash
# Type-checks the code for macOS, on Linux. Linking it would need Apple's SDK.
set -euo pipefail
source "$(dirname "$0")/../common.sh"
need_rust
need_conda "$TOOLS/rust-macos" rust=1.96.0 rust-std-aarch64-apple-darwin=1.96.0
need_python "$TOOLS/zig" 'ziglang==0.15.*'
mkdir -p "$TARGET/macos"
# Zig has the headers of macOS for the crates with C in them, and its own name for the target.
cat > "$TARGET/macos/cc" <<SCRIPT
#!/usr/bin/env bash
exec "$TOOLS/zig/bin/python" -m ziglang cc "\${@/#--target=*/-w}" -target aarch64-macos
SCRIPT
chmod +x "$TARGET/macos/cc"
PATH=$TOOLS/rust-macos/bin:$PATH CC_aarch64_apple_darwin=$TARGET/macos/cc CRATE_CC_NO_DEFAULTS=1 \
  GDAL_LIB_DIR=$TARGET/macos GDAL_VERSION=3.12.0 GDAL_DYNAMIC=1 \
  cargo check --locked --target aarch64-apple-darwin --target-dir "$TARGET/macos"
