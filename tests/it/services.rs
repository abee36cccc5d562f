//! Files on the web and paged feature services, on the loopback address.

use std::ops::Range;

use serde_json::{Value, json};

use crate::support::servers::{Request, answer, serve};
use crate::support::{Desk, STOPS};

const ROWS: usize = 25;
const PAGE: usize = 10;

/// The rows of the page that a request asks for by its parameter `offset`.
fn page(request: &Request, offset: &str) -> Range<usize> {
    let start = request.parameter(offset).map_or(0, |offset| offset.parse().unwrap());
    start..ROWS.min(start + PAGE)
}

/// How a service behaves on its third page.
fn third_page(request: &Request, rows: &Range<usize>) -> Option<&'static str> {
    ["error", "status", "empty", "cut"]
        .into_iter()
        .find(|way| rows.start == 2 * PAGE && request.url().path().contains(way))
}

fn reply(request: &Request, rows: &Range<usize>, with: impl Fn(Range<usize>) -> String, error: &str) -> Vec<u8> {
    match third_page(request, rows) {
        None => answer(200, with(rows.clone())),
        Some("error") => answer(200, error),
        Some("status") => answer(404, ""),
        Some("empty") => answer(200, with(0..0)),
        Some(_) => answer(200, &with(rows.clone())[..400]),
    }
}

fn arcgis(request: &Request) -> Vec<u8> {
    let (path, mut rows) = (request.url().path().to_string(), page(request, "resultOffset"));
    // Where rows are being deleted, offsets would pass over some.
    if path.contains("edited") {
        let after = request.parameter("where").and_then(|filter| filter.split_once("n > ")?.1.parse::<usize>().ok());
        let start = after.map_or(rows.start + rows.start / PAGE, |last| last + 1);
        rows = start..ROWS.min(start + PAGE);
    }
    let features = |rows: Range<usize>| {
        let feature =
            |n| json!({ "attributes": { "n": n, "seen": 1_700_000_000_123u64 }, "geometry": { "x": n, "y": 2.5 } });
        let fields =
            json!([{ "name": "n", "type": "esriFieldTypeOID" }, { "name": "seen", "type": "esriFieldTypeDate" }]);
        json!({
            "geometryType": "esriGeometryPoint", "spatialReference": { "wkid": 27700 }, "fields": fields,
            "exceededTransferLimit": rows.len() == PAGE || path.contains("endless"), "features": rows.map(feature).collect::<Value>(),
        })
        .to_string()
    };
    match request.parameter("token").as_deref() {
        Some("s3cr3t") if path.ends_with("Server") => answer(200, r#"{"layers": [{"id": 0, "name": "Stops"}]}"#),
        Some("s3cr3t") if path.ends_with("/0") => answer(200, r#"{"name": "Stops"}"#),
        Some("s3cr3t") if request.parameter("returnCountOnly").is_some() => {
            answer(200, json!({ "count": ROWS }).to_string())
        }
        Some("s3cr3t") => reply(request, &rows, features, r#"{"error": {"code": 500, "message": "Bad token s3cr3t"}}"#),
        _ => answer(200, r#"{"error": {"code": 499, "message": "Token Required"}}"#),
    }
}

fn ogc_api(request: &Request) -> Vec<u8> {
    let features = |rows: Range<usize>| {
        let feature = |n| {
            // A column that no earlier page has.
            let properties = if n == ROWS - 1 { json!({ "n": n, "late": "yes" }) } else { json!({ "n": n }) };
            json!({ "type": "Feature", "properties": properties, "geometry": { "type": "Point", "coordinates": [n, 2.5] } })
        };
        let links = Vec::from_iter(
            (rows.end < ROWS).then(|| json!({ "rel": "next", "href": format!("items?offset={}", rows.end) })),
        );
        json!({ "type": "FeatureCollection", "numberMatched": ROWS, "links": links, "features": rows.map(feature).collect::<Value>() })
            .to_string()
    };
    match request.url().path().rsplit('/').next().unwrap() {
        "items" => reply(request, &page(request, "offset"), features, "<html>Sorry</html>"),
        "collections" => answer(200, r#"{"collections": [{"id": "stops"}]}"#),
        _ => answer(200, r#"{"links": [{"rel": "data", "href": "whole/collections"}]}"#),
    }
}

fn wfs(request: &Request) -> Vec<u8> {
    const SPACES: &str = r#"xmlns:wfs="http://www.opengis.net/wfs/2.0" xmlns:gml="http://www.opengis.net/gml/3.2" xmlns:ows="http://www.opengis.net/ows/1.1" xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns:m="urn:maps""#;
    let members = |rows: Range<usize>| {
        let point =
            |n| format!(r#"<gml:Point srsName="urn:ogc:def:crs:EPSG::27700"><gml:pos>{n} 2.5</gml:pos></gml:Point>"#);
        let member = |n| {
            format!(
                r#"<wfs:member><m:stops gml:id="s.{n}"><m:n>{n}</m:n><m:at>{}</m:at></m:stops></wfs:member>"#,
                point(n)
            )
        };
        let (count, members) = (rows.len(), rows.map(member).collect::<String>());
        format!(
            r#"<wfs:FeatureCollection {SPACES} numberMatched="{ROWS}" numberReturned="{count}">{members}</wfs:FeatureCollection>"#
        )
    };
    let constraint = |name, value| {
        format!(r#"<ows:Constraint name="{name}"><ows:DefaultValue>{value}</ows:DefaultValue></ows:Constraint>"#)
    };
    let (paging, limit) =
        (constraint("ImplementsResultPaging", "TRUE".into()), constraint("CountDefault", PAGE.to_string()));
    let text = match request.parameter("request").unwrap().as_str() {
        "GetCapabilities" => format!(
            r#"<wfs:WFS_Capabilities version="2.0.0" {SPACES}><ows:OperationsMetadata><ows:Operation name="GetFeature">{limit}</ows:Operation>{paging}</ows:OperationsMetadata>
            <wfs:FeatureTypeList><wfs:FeatureType><wfs:Name>m:stops</wfs:Name><wfs:DefaultCRS>urn:ogc:def:crs:EPSG::27700</wfs:DefaultCRS></wfs:FeatureType></wfs:FeatureTypeList></wfs:WFS_Capabilities>"#
        ),
        "DescribeFeatureType" => format!(
            r#"<xs:schema {SPACES} targetNamespace="urn:maps"><xs:element name="stops" type="m:stopsType" substitutionGroup="gml:AbstractFeature"/>
            <xs:complexType name="stopsType"><xs:complexContent><xs:extension base="gml:AbstractFeatureType"><xs:sequence><xs:element name="n" type="xs:int"/>
            <xs:element name="at" type="gml:PointPropertyType"/></xs:sequence></xs:extension></xs:complexContent></xs:complexType></xs:schema>"#
        ),
        _ if request.parameter("resultType").is_some() => members(0..0),
        _ => {
            return reply(
                request,
                &page(request, "startIndex"),
                members,
                "<ows:ExceptionReport>Out of memory</ows:ExceptionReport>",
            );
        }
    };
    answer(200, text)
}

#[test]
fn a_service_gives_every_row_or_fails_the_job() {
    let (desk, all) = (Desk::new(), (0..ROWS).map(|n| n.to_string()).collect::<Vec<_>>());
    let (arcgis, ogc_api, wfs) = (serve(arcgis), serve(ogc_api), serve(wfs));
    for url in [
        format!("{arcgis}/whole/FeatureServer?token=s3cr3t"),
        format!("{arcgis}/whole/FeatureServer/0/query?where=1%3D1&token=s3cr3t"),
        format!("{arcgis}/edited/FeatureServer/0?token=s3cr3t"),
        format!("{ogc_api}/whole/collections/stops?api_key=s3cr3t"),
        format!("{ogc_api}/whole"),
        format!("{wfs}/whole?service=WFS&authkey=s3cr3t"),
    ] {
        let table = desk.convert(&format!("'{url}' --json"));
        assert_eq!((table.column("n"), table.wkt()[24].as_str()), (all.clone(), "POINT (24.0 2.5)"), "{url}");
        assert_eq!(table.geometry()["crs"]["id"]["code"] == 27700, !url.starts_with(&ogc_api), "{url}");
        assert_eq!(table.names().contains(&"late".into()), url.starts_with(&ogc_api));
        assert!(!table.printed.contains("s3cr3t"));
        for way in
            ["error", "status", "empty", "cut"].into_iter().filter(|_| url.contains('?') && url.contains("whole"))
        {
            let said = desk.refuses(&format!("convert '{}' out.parquet", url.replace("whole", way)), &[]);
            assert!(!said.contains("s3cr3t"), "{said}");
        }
    }
    desk.refuses(
        &format!("convert '{arcgis}/edited-endless/FeatureServer/0?token=s3cr3t' out.parquet"),
        &["same page"],
    );
    desk.refuses(&format!("convert {arcgis}/whole/FeatureServer/0 out.parquet"), &["Token Required"]);
}

#[test]
fn a_file_on_the_web_converts_like_one_on_the_disk() {
    let desk = Desk::new();
    let server = serve(|request| match request.url().path() {
        "/stops.csv" => answer(200, STOPS),
        "/export" => {
            String::from_utf8(answer(200, STOPS)).unwrap().replacen("\r\n", "\r\ncontent-type: text/csv\r\n", 1).into()
        }
        "/short.csv" => Some(answer(200, STOPS)).map(|whole| whole[..whole.len() - 29].into()).unwrap(),
        "/login.csv" => answer(200, "<!DOCTYPE html>\n<p>Who are you?"),
        "/moved.csv" => b"HTTP/1.0 302 Moved\r\nlocation: /referred.csv\r\n\r\n".into(),
        "/referred.csv" if request.header("referer").is_none() => answer(200, STOPS),
        _ => answer(404, ""),
    });
    desk.refuses(&format!("convert {server}/login.csv out.parquet --no-geometry"), &["web page"]);
    for name in ["stops.csv?sig=1", "export", "moved.csv?token=1"] {
        desk.convert(&format!("{server}/{name}")).assert_same(&desk.convert("stops.csv"), name);
    }
    desk.refuses(&format!("convert {server}/gone.csv out.parquet"), &["404"]);
    desk.refuses(&format!("convert {server}/short.csv out.parquet"), &["short.csv"]);
}

#[test]
fn an_empty_page_is_not_the_last() {
    let server = serve(|request| {
        let number: usize = request.parameter("page").map_or(0, |page| page.parse().unwrap());
        let feature = ([0, 2].contains(&number)).then(|| json!({ "type": "Feature", "properties": { "n": number } }));
        let links = json!([
            { "rel": "next", "type": "text/html", "href": "?page=html" },
            { "rel": "next", "href": format!("?page={}", number + 1) },
        ]);
        answer(
            200,
            json!({ "type": "FeatureCollection", "features": Vec::from_iter(feature), "links": links }).to_string(),
        )
    });
    assert_eq!(Desk::new().convert(&format!("{server}/collections/stops")).column("n"), ["0", "2"]);
}

#[test]
fn a_downloaded_layer_s_own_options_know_it_by_its_address() {
    let server = serve(|_| answer(200, "name,lon,lat\nCafé,4.9,52.4\n"));
    let table = Desk::new().convert(&format!("{server}/data/a.csv --layer-option data/a.csv:encoding=windows-1252"));
    assert_eq!(table.column("name"), ["CafÃ©"]);
}
