#!/usr/bin/env bash
# Takes the manual's pictures from the real window, on a virtual display.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/setup.sh
need_packages pictures
project=$PWD
# The folder's name is in the pictures.
work=/tmp/maps
mkdir "$work"
trap 'kill $(jobs -p); rm -rf "$work"' EXIT
Xvfb -displayfd 3 -nolisten tcp -noreset -screen 0 1280x800x24 3> "$work/display" &
until [[ -s $work/display ]]; do sleep 0.1; done
DISPLAY=:$(< "$work/display")
export DISPLAY XDG_CONFIG_HOME=$work/config XDG_CACHE_HOME=$work/cache
mkdir -p "$XDG_CONFIG_HOME/geoparquet-writer"
printf 'format = 1\ntheme = "light"\nwindow-size = [1280.0, 800.0]\n[options]\n' > "$XDG_CONFIG_HOME/geoparquet-writer/settings.toml"
cd "$work"

open() {
  "$project/target/release/geoparquet-writer" "$1" &
  xdotool search --sync --onlyvisible --name "GeoParquet Writer" windowfocus
  sleep 2
}
picture() { xdotool mousemove 600 18 && sleep 1.5 && import -window root -strip "$project/docs/pictures/$1.png"; }

cp "$project/assets/countries.geojson" .
printf 'format = 1\nsources = ["countries.geojson"]\noutput = "countries"\n[options]\ncompression = "zstd"\npartition-by = ["continent"]\n' > job.toml
open job.toml
picture window
xdotool key ctrl+4 && picture output
xdotool key ctrl+Return && picture result
xdotool key ctrl+q && wait $!

awk 'BEGIN { srand(1); print "stop,x,y"; for (n = 1; n <= 900; n++) printf "%d,%d,%d\n", n, 5e5 + (rand() + rand()) * 3e4, 16e4 + (rand() + rand()) * 2e4 }' > stops.csv
open stops.csv
xdotool mousemove 600 135 sleep 0.3 click 1 type "british"
picture cure
