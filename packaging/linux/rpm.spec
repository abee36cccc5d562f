# The files are final, and the bundled libraries are no business of other packages.
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w6T0.xzdio
%global _rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm

Name: @NAME@
Version: @VERSION@
Release: 1
Summary: Converter from vector data to GeoParquet
License: MIT OR Apache-2.0
AutoReqProv: no
Requires: glibc >= @GLIBC@, ca-certificates
Requires: libX11.so.6()(64bit), libX11-xcb.so.1()(64bit), libXcursor.so.1()(64bit), libXi.so.6()(64bit)
Requires: libxkbcommon-x11.so.0()(64bit), libfontconfig.so.1()(64bit), libGL.so.1()(64bit), libEGL.so.1()(64bit)
Recommends: (xdg-desktop-portal or zenity)

%description
@SUMMARY@.
It has its own GDAL and PROJ.

%install
cp -a "@ROOT@/usr" %{buildroot}

%files
/usr/bin/*
/usr/lib/@NAME@
@FILES@
