#!/usr/bin/env bash
# Makes the .tar.xz, the .deb and the .rpm. Given a folder with both programs, it builds nothing and makes the first only.
set -euo pipefail
programs=${1:+$(realpath "$1")}
source "$(dirname "$0")/../common.sh"
GPW_GDAL=conda need_gdal
need_packages tarball
[[ -n $programs ]] || cargo build --release --locked

machine=$(uname -m) work=$TARGET/package/linux
bundle=$work/$NAME-$VERSION share=$work/$NAME-$VERSION/share
fresh_folder "$work"
mkdir -p "$bundle"/{bin,lib}
install --strip --target-directory "$bundle/bin" "${programs:-$TARGET/release}"/{gpw,"$NAME"}
ldd "$bundle/bin/gpw" | sed -n 's/.* => \(.*\) (0x.*/\1/p' | grep -F "$CONDA_GDAL/" | xargs -d '\n' cp -L -t "$bundle/lib"
[[ -n $(find "$bundle/lib" -name 'libgdal*') ]] || fail "the programs were not built against conda-forge's GDAL"
# The older kind of search path wins over an LD_LIBRARY_PATH that leads to another GDAL.
patchelf --force-rpath --set-rpath "\$ORIGIN/../lib" "$bundle"/bin/*
add_data_and_notices "$bundle" "$CONDA_GDAL"/share/{gdal,proj} \
  --target "$machine-unknown-linux-gnu" --conda "$CONDA_GDAL" --libraries "$bundle/lib"

put() { install -D --mode 644 /dev/stdin "$share/$1"; }
MEDIA_TYPES=$(for_file_types 'MEDIA;' | tr -d '\n') fill packaging/linux/app.desktop | put "applications/$APP_ID.desktop"
TODAY=$(date +%F) fill packaging/linux/app.metainfo.xml | put "metainfo/$APP_ID.metainfo.xml"
TYPES=$(for_file_types '  <mime-type type="MEDIA"><comment>KIND</comment><glob pattern="*.SUFFIX"/></mime-type>' | grep -E 'shp|gpkg|fgb|parquet') \
  fill packaging/linux/mime.xml | put "mime/packages/$APP_ID.xml"
put "icons/hicolor/256x256/apps/$NAME.png" < "icons/$NAME.png"
put "icons/hicolor/scalable/apps/$NAME.svg" < "icons/$NAME.svg"
"$bundle/bin/gpw" completions bash | put bash-completion/completions/gpw
"$bundle/bin/gpw" completions zsh | put zsh/vendor-completions/_gpw
"$bundle/bin/gpw" completions fish | put fish/vendor_completions.d/gpw.fish
"$bundle/bin/gpw" manual "$share/man/man1"
gzip --best --no-name "$share"/man/man1/*
chmod -R u=rwX,go=rX "$bundle"
tar --create --owner 0 --group 0 --directory "$work" "$NAME-$VERSION" \
  | xz --threads 0 ${programs:+-0} > "$DIST/$NAME-$VERSION-linux-$machine.tar.xz"
[[ -z $programs ]] || exit 0

need_packages installers
export ROOT=$work/root
mkdir -p "$ROOT"/usr/{bin,lib} "$share/doc/$NAME"
mv "$share" "$ROOT/usr/share"
mv "$bundle" "$ROOT/usr/lib/$NAME"
# A chroot may lack /proc, and a program there cannot find its own folder.
patchelf --force-rpath --set-rpath "/usr/lib/$NAME/lib" "$ROOT/usr/lib/$NAME"/bin/*
ln --symbolic --relative "$ROOT/usr/lib/$NAME"/bin/* "$ROOT/usr/bin"
ln --symbolic --relative "$ROOT/usr/lib/$NAME/NOTICES.txt" "$ROOT/usr/share/doc/$NAME/copyright"
GLIBC=$(objdump --private-headers "$ROOT/usr/lib/$NAME"/{bin,lib}/* | grep -oP 'GLIBC_\K[0-9.]+' | sort --version-sort | tail -n 1)
export GLIBC

FILES=$(find "$ROOT/usr/share" ! -type d -printf '/usr/share/%P\n') fill packaging/linux/rpm.spec > "$work/rpm.spec"
rpmbuild --quiet -bb --define "_topdir $work/rpm" --define "_rpmdir $DIST" "$work/rpm.spec"

architecture=$(dpkg --print-architecture)
install -d --mode 755 "$ROOT/DEBIAN"
ARCHITECTURE=$architecture KILOBYTES=$(du -sk "$ROOT" | cut -f 1) fill packaging/linux/deb.control > "$ROOT/DEBIAN/control"
dpkg-deb --root-owner-group -Zxz --build "$ROOT" "$DIST/${NAME}_${VERSION}_$architecture.deb"
