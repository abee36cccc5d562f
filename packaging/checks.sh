# shellcheck shell=bash
# What the checks of the installers share. Sourcing it makes the folder $work, which holds a projected Shapefile.

source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
GPW_GDAL=conda need_gdal
need_packages window tests pictures
work=$(mktemp --directory)
chmod 777 "$work"
clean_up() { jobs -p | xargs --no-run-if-empty kill 2> /dev/null; as_root rm -rf --one-file-system "$work"; }
trap 'clean_up || true' EXIT
(need_ogr2ogr && "$OGR2OGR" -where "name = 'United Kingdom'" -t_srs EPSG:27700 "$work/britain.shp" assets/countries.geojson)

# Proves with the gpw that is all arguments but the last that the last is the Shapefile, converted.
expect_britain() {
  "${@:1:$#-1}" validate --quiet "${!#}" > /dev/null
  [[ $("${@:1:$#-1}" inspect "${!#}") == *EPSG:27700* ]] || fail "${!#} has the wrong CRS"
}

start_display() {
  Xvfb -displayfd 3 -nolisten tcp -noreset -screen 0 1400x900x24 3> "$work/display" &
  until [[ -s $work/display ]]; do sleep 0.1; done
  DISPLAY=:$(< "$work/display")
  export DISPLAY
}

# Starts the window by the command after $2, presses Convert until file $2 is there, and leaves the picture $1.png.
convert_in_window() {
  "${@:3}" &
  local window=$! tries=120
  press() { xdotool search --onlyvisible --name "$TITLE" windowfocus key --window 0 "$1" 2> /dev/null || true; }
  until [[ -e $2 ]]; do
    ((tries--)) || fail "the window wrote nothing"
    press ctrl+Return && sleep 0.5
  done
  sleep 1 && mkdir -p "$TARGET/package" && import -window root "$TARGET/package/$1.png"
  press ctrl+q && wait $window
}

expect_small() {
  [[ -z $(find "$@" -size +97656k) ]] || fail "a download is over 100 MB"
}
