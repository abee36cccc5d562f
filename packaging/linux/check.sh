#!/usr/bin/env bash
# Checks the three Linux downloads. The .deb is installed in a bare Debian, where an ordinary user runs it.
set -euo pipefail
source "$(dirname "$0")/../checks.sh"
need_packages installers linux-checks
deb=$DIST/${NAME}_${VERSION}_$(dpkg --print-architecture).deb rpm=$DIST/$NAME-$VERSION-1.$(uname -m).rpm root=$work/debian
expect_small "$deb" "$rpm" "$DIST/$NAME-$VERSION"-linux-*.tar.xz
packaging/linux/check-tarball.sh

# shellcheck source=/dev/null
as_root debootstrap --variant=minbase "$(source /etc/os-release && echo "$VERSION_CODENAME")" "$root" > /dev/null
as_root cp "$deb" "$root/tmp/ours.deb"
as_root chroot "$root" sh -c 'apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends /tmp/ours.deb' > /dev/null
[[ $(as_root chroot "$root" dpkg --list) != *gdal* ]] || fail "the bare system has a GDAL"
as_root chroot "$root" useradd --create-home --uid 1234 analyst
as_root install --owner 1234 "$work"/britain.* "$root/home/analyst"
start_display
as_analyst() { as_root chroot --userspec 1234:1234 "$root" env --ignore-environment --chdir /home/analyst HOME=/home/analyst PATH=/usr/bin DISPLAY="$DISPLAY" "$@"; }
as_analyst gpw convert --quiet britain.shp by-gpw.parquet
convert_in_window deb "$root/home/analyst/britain.parquet" as_analyst "$NAME" britain.shp
expect_britain as_analyst gpw by-gpw.parquet
expect_britain as_analyst gpw britain.parquet

desktop-file-validate "$root/usr/share/applications/$APP_ID.desktop"
appstreamcli validate --no-net "$root/usr/share/metainfo/$APP_ID.metainfo.xml"
diff <(rpm --query --list --package "$rpm" | grep '\.' | sort) <(dpkg-deb --fsys-tarfile "$deb" | tar --list | cut -c 2- | sed 's,/$,,' | grep '\.' | grep -v '\.d$' | sort)
say "the .deb works, and the .rpm has the same files"
