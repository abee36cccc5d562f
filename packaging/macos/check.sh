#!/usr/bin/env bash
# Type-checks the Rust code for macOS, on Linux. Compiling the C in other crates, or linking, would need Apple's SDK.
set -euo pipefail
source "$(dirname "$0")/../common.sh"
need_rust
need_conda "$TOOLS/rust-macos" rust=1.96.0 rust-std-aarch64-apple-darwin=1.96.0
mkdir -p "$TARGET/macos"
# Nothing is linked, so the crates with C in them are given a compiler that leaves empty files.
cat > "$TARGET/macos/cc" <<'SCRIPT'
#!/usr/bin/env bash
[[ " $* " == *" -c "* ]] || exec cc "$@"
for ((; $#; )); do [[ $1 == -o ]] && touch "$2"; shift; done
SCRIPT
chmod +x "$TARGET/macos/cc"
PATH=$TOOLS/rust-macos/bin:$PATH CC_aarch64_apple_darwin=$TARGET/macos/cc CRATE_CC_NO_DEFAULTS=1 \
  GDAL_LIB_DIR=$TARGET/macos GDAL_VERSION=3.12.0 GDAL_DYNAMIC=1 \
  cargo check --locked --target aarch64-apple-darwin --target-dir "$TARGET/macos"
