#!/usr/bin/env bash
# Makes the per-user installer and the portable zip.
set -euo pipefail
source "$(dirname "$0")/../common.sh"
source packaging/windows/toolchain.sh
cargo_for_windows build

work=$TARGET/package/windows
bundle=$work/$NAME-$VERSION
fresh_folder "$work"
mkdir "$bundle"
CONDA_OVERRIDE_WIN=10 need_conda "$TOOLS/vc-runtime" --platform win-64 --no-deps vc14_runtime
cp "$TARGET/windows/$WINDOWS"/release/{gpw,"$NAME"}.exe "$WHEEL"/pyogrio.libs/*.dll "$TOOLS"/vc-runtime/vcruntime140{,_1}.dll "$bundle"
"$(command -v x86_64-w64-mingw32-strip || echo strip)" "$bundle"/*.exe

# The wheel says nothing of its libraries, so their licences come from conda-forge's packages of the same projects.
packages=()
for library in "$WHEEL"/pyogrio.libs/*.dll; do
  stem=$(basename "$library" .dll | sed -E 's/-[0-9a-f]{32}$//')
  package=$(awk -v stem="$stem" '$1 == stem { print $2 }' packaging/windows/libraries.tsv)
  [[ -n $package ]] || fail "packaging/windows/libraries.tsv lacks $stem"
  [[ $package == vc14_runtime ]] || packages+=("$package")
done
need_conda "$TOOLS/licences-$WHEEL_VERSION" --no-deps "${packages[@]}"
add_data_and_notices "$bundle" "$WHEEL"/pyogrio/{gdal,proj}_data --target "$WINDOWS" --conda "$TOOLS/vc-runtime" \
  --like "$TOOLS/licences-$WHEEL_VERSION" "pyogrio $WHEEL_VERSION, https://github.com/geopandas/pyogrio, whose ci folder pins the version"

download=$DIST/$NAME-$VERSION-windows-x86_64
rm -f "$download.zip"
cp packaging/windows/*.ns? "icons/$NAME.ico" "$work"
for_file_types '!insertmacro EACH .SUFFIX' > "$work/file-types.nsh"
cd "$work"
python3 -m zipfile --create "$download.zip" "$NAME-$VERSION"
# The uninstaller removes these and nothing else, in case the folder is one that holds other things.
find "$bundle" -depth -mindepth 1 \( -type d -printf "RMDir \"\$INSTDIR/%P\"\n" -o -printf "Delete \"\$INSTDIR/%P\"\n" \) | tr / "\\\\" > removals.nsh
makensis -V2 -WX "-DNAME=$NAME" "-DTITLE=$TITLE" "-DVERSION=$VERSION" installer.nsi
mv installer.out "$download-setup.exe"
