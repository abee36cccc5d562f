#!/usr/bin/env bash
# Makes the .app and the .dmg, on a Mac.
# MACOS_IDENTITY names a Developer ID certificate in the keychain, and MACOS_NOTARY_PROFILE a profile of notarytool.
set -euo pipefail
source "$(dirname "$0")/../common.sh"
[[ $(uname) == Darwin ]] || fail "the .dmg needs a Mac; elsewhere, ./dev check macos type-checks the code for one"
GPW_GDAL=conda need_gdal
export MACOSX_DEPLOYMENT_TARGET=11.0
RUSTFLAGS="-C link-arg=-Wl,-headerpad_max_install_names" cargo build --release --locked

work=$TARGET/package/macos
app="$work/$TITLE.app" dmg=$DIST/$NAME-$VERSION-macos-$(uname -m).dmg
fresh_folder "$work"
mkdir -p "$app"/Contents/{MacOS,Frameworks,Resources}

# conda-forge's libraries name each other through @rpath, and search their own folder.
add_libraries_of() {
  local library
  for library in $(otool -L "$1" | sed -n 's|^[[:space:]]*@rpath/\([^ ]*\) .*|\1|p'); do
    [[ -e $app/Contents/Frameworks/$library ]] && continue
    cp -L "$GDAL_LIB_DIR/$library" "$app/Contents/Frameworks"
    add_libraries_of "$GDAL_LIB_DIR/$library"
  done
}
for program in gpw "$NAME"; do
  cp "$TARGET/release/$program" "$app/Contents/MacOS"
  add_libraries_of "$app/Contents/MacOS/$program"
  install_name_tool -rpath "$GDAL_LIB_DIR" @executable_path/../Frameworks "$app/Contents/MacOS/$program"
done
add_data_and_notices "$app/Contents/Resources" "$CONDA_GDAL"/share/{gdal,proj} \
  --target "$(rustc --print host-tuple)" --conda "$CONDA_GDAL" --libraries "$app/Contents/Frameworks"
sips --setProperty format icns "icons/$NAME.png" --out "$app/Contents/Resources/$NAME.icns" > /dev/null
fill packaging/macos/Info.plist > "$app/Contents/Info.plist"
plutil -lint "$app/Contents/Info.plist"

# Apple's processors run nothing unsigned, so without an identity the signature is a local one.
signing=(--force --sign "${MACOS_IDENTITY:--}")
[[ -z ${MACOS_IDENTITY:-} ]] || signing+=(--timestamp --options runtime)
codesign "${signing[@]}" "$app"/Contents/Frameworks/* "$app/Contents/MacOS/gpw"
codesign "${signing[@]}" "$app"
"$app/Contents/MacOS/gpw" inspect assets/countries.geojson > /dev/null

ln -s /Applications "$work/Applications"
hdiutil create -ov -format ULMO -volname "$TITLE" -srcfolder "$work" "$dmg"
[[ -z ${MACOS_IDENTITY:-} ]] || codesign "${signing[@]}" "$dmg"
if [[ -n ${MACOS_NOTARY_PROFILE:-} ]]; then
  xcrun notarytool submit "$dmg" --keychain-profile "$MACOS_NOTARY_PROFILE" --wait
  xcrun stapler staple "$dmg"
fi
