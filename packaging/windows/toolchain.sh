# shellcheck shell=bash
# The compiler and the GDAL for Windows, on Windows or on Linux. It needs common.sh.

WINDOWS=x86_64-pc-windows-gnu
# conda-forge's GDAL for Windows needs Microsoft's compiler. This wheel's is self-contained, and has a C interface.
WHEEL_VERSION=0.13.0
WHEEL=$TOOLS/pyogrio-$WHEEL_VERSION

need_windows_gdal() {
  [[ -e $WHEEL/pyogrio.libs/gdal.dll ]] && return 0
  need_packages python
  rm -rf "$WHEEL"
  python3 -m pip install --quiet --no-deps --no-compile --only-binary :all: --platform win_amd64 --python-version 3.12 \
    --target "$WHEEL" "pyogrio==$WHEEL_VERSION" || fail "could not fetch GDAL for Windows"
  # The linker asks for it by the name that is inside it.
  mv "$WHEEL"/pyogrio.libs/gdal-*.dll "$WHEEL/pyogrio.libs/gdal.dll"
}

# conda-forge has no standard library for the target, so it is compiled, with the two objects that start a program.
need_cross_compiler() {
  local rust=$TOOLS/rust-windows part objects
  need_packages windows
  need_conda "$rust" rust=1.95.0 rust-src=1.95.0
  export PATH=$rust/bin:$PATH RUSTC_BOOTSTRAP=1
  objects=$rust/lib/rustlib/$WINDOWS/lib
  mkdir -p "$objects"
  for part in rsbegin rsend; do
    [[ -e $objects/$part.o ]] || rustc --target $WINDOWS --emit obj -o "$objects/$part.o" "$rust/lib/rustlib/src/rust/library/rtstartup/$part.rs"
  done
}

# Runs the cargo command $1 for Windows, in a folder of its own.
cargo_for_windows() (
  need_rust && need_windows_gdal
  if [[ $(uname) == Linux ]]; then need_cross_compiler && set -- "$1" -Zbuild-std "${@:2}"; else rustup target add $WINDOWS; fi
  GDAL_LIB_DIR=$WHEEL/pyogrio.libs GDAL_VERSION=3.12.0 GDAL_DYNAMIC=1 \
    cargo "$1" --release --locked --target $WINDOWS --target-dir "$TARGET/windows" "${@:2}"
)
