<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>@APP_ID@</id>
  <name>@TITLE@</name>
  <summary>Convert vector data to GeoParquet</summary>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT OR Apache-2.0</project_license>
  <description>
    <p>
      Turns Shapefiles, GeoPackages, GeoJSON, tables, databases and any other vector data that GDAL reads into
      GeoParquet: one file, or a sorted and partitioned dataset. Its command line, gpw, repeats any job in a script.
    </p>
  </description>
  <launchable type="desktop-id">@APP_ID@.desktop</launchable>
  <provides>
    <binary>@NAME@</binary>
    <binary>gpw</binary>
  </provides>
  <content_rating type="oars-1.1"/>
  <releases>
    <release version="@VERSION@" date="@TODAY@"/>
  </releases>
</component>
