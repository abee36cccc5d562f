#!/usr/bin/env bash
# Runs the tarball from a path with spaces, among another GIS's variables, and then with parts of it missing.
set -euo pipefail
source "$(dirname "$0")/../checks.sh"
mkdir "$work/my programs" "$work/empty"
tar --extract --strip-components 1 --directory "$work/my programs" --file "$DIST/$NAME-$VERSION-linux-$(uname -m).tar.xz"
start_display
cd "$work"
[[ $(ldd "my programs/bin/gpw") != *"$CONDA_GDAL"* ]] || fail "a library comes from outside the bundle"
export HOME=$work XDG_CONFIG_HOME=$work XDG_CACHE_HOME=$work {PROJ_LIB,PROJ_DATA,GDAL_DATA,GDAL_DRIVER_PATH}="$work/empty"
gpw="my programs/bin/gpw"

"$gpw" convert --quiet britain.shp by-gpw.parquet
convert_in_window tarball britain.parquet "my programs/bin/$NAME" britain.shp
expect_britain "$gpw" by-gpw.parquet
expect_britain "$gpw" britain.parquet

for part in gdal proj/proj.db; do
  mv "my programs/geodata/$part" aside
  [[ $("$gpw" convert britain.shp broken.parquet 2>&1) == *"installation is broken"* && ! -e broken.parquet ]] \
    || fail "an install without $part does not say so"
  mv aside "my programs/geodata/$part"
done
say "the tarball works"
