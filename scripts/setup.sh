# shellcheck shell=bash
# Finds or installs what building needs. `dev` and the other scripts source this.

TOOLS=${GPW_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/geoparquet-writer}
CONDA_GDAL=$TOOLS/gdal-3.12

say() { echo "dev: $*" >&2; }
fail() { say "$*" && exit 1; }
has() { command -v "$1" > /dev/null; }
as_root() { if [[ $(id -u) == 0 ]]; then "$@"; else sudo "$@"; fi; }

package_manager() {
  if [[ $(uname) == Darwin ]]; then echo brew; elif has apt-get; then echo apt; elif has dnf; then echo dnf; else echo none; fi
}

# The packages for one purpose, by their names in this system's package manager.
packages_for() {
  case $1:$(package_manager) in
    compiler:apt) echo build-essential pkg-config ;;
    compiler:dnf) echo gcc pkgconf-pkg-config ;;
    compiler:brew) echo pkgconf ;;
    gdal:apt) echo libgdal-dev ;;
    gdal:dnf) echo gdal-devel ;;
    gdal:brew) echo gdal ;;
    bindgen:apt) echo libclang-dev ;;
    bindgen:dnf) echo clang-devel ;;
    window:apt) echo libx11-6 libx11-xcb1 libxcursor1 libxi6 libxkbcommon-x11-0 libfontconfig1 libgl1 libegl1 libgl1-mesa-dri ;;
    window:dnf) echo libX11 libX11-xcb libXcursor libXi libxkbcommon-x11 fontconfig libglvnd-glx libglvnd-egl mesa-dri-drivers ;;
    tests:apt) echo xvfb xdotool mesa-vulkan-drivers ;;
    tests:dnf) echo xorg-x11-server-Xvfb xdotool mesa-vulkan-drivers ;;
    servers:apt) echo postgresql postgresql-postgis ;;
    servers:dnf) echo postgresql-server postgis ;;
    servers:brew) echo postgresql postgis ;;
    python:apt) python3 -c 'import ensurepip' 2> /dev/null || echo python3-venv ;;
    python:dnf | python:brew) has python3 || echo python3 ;;
    java:apt) has java || echo default-jre-headless ;;
    java:dnf) has java || echo java-17-openjdk-headless ;;
    tarball:apt) echo patchelf xz-utils ;;
    tarball:dnf) echo patchelf xz perl-interpreter ;;
    installers:apt) echo rpm ;;
    installers:dnf) echo rpm-build dpkg ;;
    linux-checks:apt) echo debootstrap desktop-file-utils appstream ;;
    windows:apt) echo gcc-mingw-w64-x86-64-win32 nsis ;;
    wine:apt) echo wine wine64 ;;
    lint:apt | lint:brew) echo shellcheck ;;
    lint:dnf) echo ShellCheck ;;
    ogr2ogr:apt) echo gdal-bin ;;
    ogr2ogr:dnf) echo gdal ;;
    pictures:apt) echo imagemagick ;;
    pictures:dnf) echo ImageMagick ;;
  esac
}

is_installed() {
  case $(package_manager) in
    apt) [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1" 2> /dev/null) == installed* ]] ;;
    dnf) rpm --quiet --query --whatprovides "$1" ;;
    brew) brew list --versions "$1" > /dev/null ;;
  esac
}

# Installs those of the named packages that are missing.
install_packages() {
  local package missing=()
  for package in "$@"; do is_installed "$package" || missing+=("$package"); done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  case $(package_manager) in
    apt) as_root apt-get update -qq && as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" ;;
    dnf) as_root dnf install --assumeyes "${missing[@]}" ;;
    brew) brew install "${missing[@]}" ;;
  esac >&2 || fail "could not install ${missing[*]}"
}

need_packages() {
  local purpose packages
  read -ra packages <<< "$(for purpose in "$@"; do packages_for "$purpose"; done | tr '\n' ' ')"
  install_packages ${packages[@]+"${packages[@]}"}
}

# Makes the conda-forge environment in folder $1 from the other arguments, unless it is there.
need_conda() {
  [[ -e $1/.complete ]] && return 0
  has micromamba || fail "this needs micromamba: https://mamba.readthedocs.io"
  say "installing ${*:2} from conda-forge into $1"
  rm -rf "$1"
  micromamba create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2 || fail "could not install ${*:2}"
  touch "$1/.complete"
}

# Makes the Python environment in folder $1 from the other arguments, unless it is there.
need_python() {
  [[ $(cat "$1/.complete" 2> /dev/null) == "${*:2}" ]] && return 0
  need_packages python
  say "installing ${*:2} from PyPI into $1"
  { python3 -m venv --clear "$1" && "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"; } >&2 || fail "could not install ${*:2}"
  echo "${*:2}" > "$1/.complete"
}

# Puts the programs of the servers that the tests start on the PATH. Without micromamba, moto stands in for MinIO.
need_servers() {
  local folder
  need_packages servers
  need_python "$TOOLS/moto" 'moto[s3,glue]==5.2.*' flask flask-cors
  if has micromamba; then need_conda "$TOOLS/minio" minio-server; fi
  for folder in /usr/lib/postgresql/*/bin "$TOOLS/moto/bin" "$TOOLS/minio/bin"; do PATH=$PATH:$folder; done
}

need_rust() {
  has cargo || PATH=$HOME/.cargo/bin:$PATH
  has cargo || fail "this needs Rust 1.95 or later: https://rustup.rs"
  need_packages compiler
}

# Sets the variables that tell cargo which GDAL to link.
need_gdal() {
  need_rust
  export GDAL_FEATURES=
  if [[ ${GPW_GDAL:-$(has micromamba && echo conda)} == conda ]]; then
    need_conda "$CONDA_GDAL" libgdal-core=3.12
    export GDAL_LIB_DIR=$CONDA_GDAL/lib GDAL_VERSION=3.12.0 GDAL_DYNAMIC=1
    return
  fi
  unset GDAL_LIB_DIR GDAL_VERSION GDAL_DYNAMIC
  pkg-config --exists gdal 2> /dev/null || need_packages gdal
  pkg-config --atleast-version=3.6 gdal || fail "this needs GDAL 3.6 or later, or micromamba to fetch one"
  if pkg-config --atleast-version=3.13 gdal; then
    need_packages bindgen
    GDAL_FEATURES=bindgen
  fi
}

# Sets OGR2OGR to the one that comes with the GDAL in use, unless it is already set.
need_ogr2ogr() {
  if [[ -n ${GDAL_LIB_DIR:-} ]]; then
    export OGR2OGR=${OGR2OGR:-$CONDA_GDAL/bin/ogr2ogr} PROJ_DATA=$CONDA_GDAL/share/proj GDAL_DATA=$CONDA_GDAL/share/gdal
  else
    has ogr2ogr || need_packages ogr2ogr
    export OGR2OGR=${OGR2OGR:-ogr2ogr}
  fi
}

# Sets OGR2OGR to a recent one that writes Parquet, unless it is already set.
need_ogr2ogr_with_parquet() {
  [[ -n ${OGR2OGR:-} ]] && return 0
  need_conda "$TOOLS/gdal-parquet" libgdal-core=3.13 libgdal-arrow-parquet
  export OGR2OGR=$TOOLS/gdal-parquet/bin/ogr2ogr
}
