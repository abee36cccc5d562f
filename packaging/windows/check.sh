#!/usr/bin/env bash
# Installs, runs, upgrades and uninstalls the Windows installer under Wine, and runs the tests there.
set -euo pipefail
source "$(dirname "$0")/../checks.sh"
source packaging/windows/toolchain.sh
need_packages windows wine
download=$DIST/$NAME-$VERSION-windows-x86_64
expect_small "$download.zip" "$download-setup.exe"
start_display
# Wine's own copies of the C++ runtime would hide that the bundle lacks them.
export WINEPREFIX=$work/wine WINEDEBUG=-all LC_ALL=C.UTF-8 WINEDLLOVERRIDES='vcruntime140,vcruntime140_1=n;mscoree,mshtml,winemenubuilder.exe='
wine wineboot --init 2> /dev/null
wine winecfg -v win10
# Rust's standard library needs this part of Windows 10, which Wine 8 lacks.
[[ -e $WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll ]] \
  || x86_64-w64-mingw32-gcc -shared -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" -x c - -ladvapi32 <<'C'
unsigned char SystemFunction036(void *buffer, unsigned long length);
__declspec(dllexport) int ProcessPrng(void *buffer, unsigned long long length) { return SystemFunction036(buffer, length); }
C

user=$WINEPREFIX/drive_c/users/$(id --user --name)
folder="$user/AppData/Local/Programs/$TITLE"
user_path() { wine reg query 'HKCU\Environment' /v Path | tr -d '\r' | sed -n 's/.*_SZ *//p'; }
long_path="$(printf 'C:\\tools\\%04d;' {1..200})%USERPROFILE%\\bin"
wine reg add 'HKCU\Environment' /v Path /t REG_EXPAND_SZ /d "$long_path" > /dev/null
wine "$download-setup.exe" /S /PATH
wine "$folder/gpw.exe" preset save Mine --compression zstd
wine "$download-setup.exe" /S
[[ $(user_path) == "$long_path;$(wine winepath --windows "$folder" | tr -d '\r')" ]] || fail "the PATH is wrong after an upgrade"
[[ -n $(find "$user" -name "$TITLE.lnk") ]] || fail "there is no Start menu entry"
[[ $(wine reg query 'HKCU\Software\Classes\.gpkg\OpenWithProgids') == *GeoParquetWriter* ]] || fail "there is no Open with"

(
  cd "$work"
  export {PROJ_LIB,PROJ_DATA,GDAL_DATA,GDAL_DRIVER_PATH}='C:\windows'
  wine "$folder/gpw.exe" convert --quiet britain.shp by-gpw.parquet --preset Mine
  convert_in_window windows britain.parquet wine "$folder/$NAME.exe" britain.shp
  python3 -m zipfile --extract "$download.zip" portable
  expect_britain wine "portable/$NAME-$VERSION/gpw.exe" by-gpw.parquet
  expect_britain wine "$folder/gpw.exe" britain.parquet
)

# The tests and the gpw that they start find GDAL and its data as an installed program does.
for place in release release/deps; do cp -R "$folder"/{geodata,*.dll} "$TARGET/windows/$WINDOWS/$place"; done
CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine cargo_for_windows test --test it -- "$@"

wine "$folder/uninstall.exe" /S
wineserver --wait
[[ ! -e $folder && -z $(find "$user" -name "$TITLE.lnk") ]] || fail "the uninstaller left files"
[[ $(user_path) == "$long_path" && $(< "$WINEPREFIX/user.reg") != *GeoParquetWriter* ]] || fail "the uninstaller left settings"
[[ -n $(find "$user" -name Mine.preset.toml) ]] || fail "the uninstaller took the presets"
say "the installer works under Wine"
