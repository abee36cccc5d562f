# shellcheck shell=bash
# What the scripts of all platforms share. Sourcing it moves to the project's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
source scripts/setup.sh

export NAME=geoparquet-writer TITLE="GeoParquet Writer" APP_ID=app.geoparquet_writer.GeoParquetWriter
manifest_field() { sed -n "s/^$1 = \"\(.*\)\"$/\1/p" Cargo.toml | head -n 1; }
VERSION=$(manifest_field version) SUMMARY=$(manifest_field description)
export VERSION SUMMARY
export TARGET=${CARGO_TARGET_DIR:-$PWD/target} DIST=${GPW_DIST:-$PWD/dist}
mkdir -p "$DIST"

fresh_folder() { rm -rf "$1" && mkdir -p "$1"; }

# Prints template $1 with each @VARIABLE@ filled in from the environment.
fill() { perl -pe 's/@([A-Z_]+)@/$ENV{$1} \/\/ die "$1 is not set"/ge' "$1"; }

# Prints the pattern $1 for each format under "Open with", with SUFFIX, MEDIA and KIND filled in.
for_file_types() {
  local suffix media kind line
  while IFS=$'\t' read -r suffix media kind; do
    line=${1//SUFFIX/$suffix} && line=${line//MEDIA/$media} && printf '%s\n' "${line//KIND/$kind}"
  done < packaging/file-types.tsv
}

# Fills the bundle's folder $1 with GDAL's data from $2, PROJ's from $3, and the licences. The rest is for notices.py.
add_data_and_notices() {
  mkdir -p "$1/geodata"
  cp -RL "$2" "$1/geodata/gdal"
  cp -RL "$3" "$1/geodata/proj"
  cp LICENSE-MIT LICENSE-APACHE "$1"
  need_packages python
  python3 packaging/notices.py "$1/NOTICES.txt" "${@:4}"
}
