#!/usr/bin/env bash
# Fuzzes each parser for $1 seconds, or only the suffixes that follow. Findings go to fuzz/artifacts/.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/setup.sh
has cargo-fuzz || { say "installing cargo-fuzz" && cargo install cargo-fuzz --locked; }
need_ogr2ogr
seconds=${1:-120}
shift || true
(($#)) || set -- csv geojson topojson json kml shp dbf fgb gpkg where
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Writes a small, whole source as a.$1 in folder $2.
seed() {
  case $1 in
    csv) printf 'Title\nname;day;n;lon;lat\n"a;""b""";01.02.2024;1,5;4,9;52°24′N\nc;2024-03-01T10:00Z;NA;;\n' > "$2/a.csv" ;;
    where) echo "NOT (a IN (1, 'x') OR \"b c\" LIKE '%d_') AND e BETWEEN -1.5 AND 2 AND f IS NULL" > "$2/a.where" ;;
    topojson) echo '{"type":"Topology","arcs":[[[0,0],[1,0],[0,1],[0,0]]],"objects":{"a":{"type":"Polygon","arcs":[[-1]],"id":1}}}' > "$2/a.topojson" ;;
    json) echo '{"fields":[{"name":"d","type":"esriFieldTypeDate"}],"spatialReference":{"wkid":3857},"features":[{"attributes":{"d":1},"geometry":{"rings":[[[0,0],[0,1,2],[1,0],[0,0]]]}}]}' > "$2/a.json" ;;
    kml) "$OGR2OGR" -where "name IN ('Fiji', 'Lesotho')" "$2/a.kml" assets/countries.geojson 2> /dev/null ;;
    *) "$OGR2OGR" -where "name IN ('Fiji', 'Lesotho')" -nlt MULTIPOLYGON -lco SPATIAL_INDEX=NO "$2/a.${1/dbf/shp}" assets/countries.geojson 2> /dev/null ;;
  esac
}

cargo fuzz build --sanitizer none parsers
target=fuzz/target/$(rustc --print host-tuple)/release/parsers
status=0
for suffix in "$@"; do
  mkdir -p "$work/$suffix" "fuzz/corpus/$suffix" fuzz/artifacts
  seed "$suffix" "$work/$suffix"
  cp "$work/$suffix/a.$suffix" "fuzz/corpus/$suffix/seed"
  say "fuzzing $suffix"
  LD_LIBRARY_PATH=${GDAL_LIB_DIR:-} GPW_FUZZ_FILE=$work/$suffix/a.$suffix "$target" "fuzz/corpus/$suffix" \
    -max_total_time="$seconds" -timeout=20 -verbosity=0 -print_final_stats=1 -artifact_prefix="fuzz/artifacts/$suffix-" || status=1
done
exit "$status"
