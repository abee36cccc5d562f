//! The values of a placemark or an overlay.

use std::borrow::Cow;

use super::super::xml::Element;
use super::geometry::is_shape;
use crate::values::Dialect;

/// The columns that every layer has, named and ordered as GDAL and QGIS show them.
pub const STANDARD_COLUMNS: [(&str, Dialect); 12] = [
    ("id", Dialect::Text),
    ("Name", Dialect::Text),
    ("description", Dialect::Text),
    ("timestamp", Dialect::Timestamp),
    ("begin", Dialect::Timestamp),
    ("end", Dialect::Timestamp),
    ("altitudeMode", Dialect::Text),
    ("tessellate", Dialect::Int32),
    ("extrude", Dialect::Int32),
    ("visibility", Dialect::Int32),
    ("drawOrder", Dialect::Int32),
    ("icon", Dialect::Text),
];

/// These only say how a viewer should draw it.
const PRESENTATION: [&str; 8] =
    ["Style", "StyleMap", "LookAt", "Camera", "Region", "open", "balloonVisibility", "ViewVolume"];

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// An element of KML itself.
    Own,
    /// The author's extended data.
    Data,
    /// A value for each point of a track.
    Track,
}

#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub origin: Origin,
    pub name: &'a str,
}

/// A value, which the first pass need not decode.
pub enum Value<'a> {
    Plain(&'a str),
    Text(Element<'a>),
    /// `true` and `false` are 1 and 0.
    Flag(Element<'a>),
    List(&'a [Element<'a>]),
}

impl Value<'_> {
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Plain(text) => (*text).into(),
            Self::Text(element) => element.text(),
            Self::Flag(element) => if matches!(element.text().trim(), "1" | "true") { "1" } else { "0" }.into(),
            Self::List(items) => {
                let texts: Vec<_> = items.iter().map(|item| item.text().trim().to_string()).collect();
                let is_number = |text: &String| text.parse::<serde_json::Number>().is_ok();
                let as_numbers = texts.iter().all(|text| text.is_empty() || is_number(text));
                let item = |text: String| match (text.is_empty(), as_numbers) {
                    (true, _) => "null".into(),
                    (_, true) => text,
                    _ => serde_json::Value::from(text).to_string(),
                };
                format!("[{}]", texts.into_iter().map(item).collect::<Vec<_>>().join(",")).into()
            }
        }
    }
}

type Visit<'v> = &'v mut dyn FnMut(Key, Value);

fn own(name: &str) -> Key<'_> {
    Key { origin: Origin::Own, name }
}

/// Calls `visit` with each value.
pub fn values(placemark: Element, visit: Visit) {
    placemark.attribute("id").iter().for_each(|id| visit(own("id"), Value::Plain(id)));
    let mut timed = false;
    for child in placemark.children() {
        match child.name() {
            "name" => visit(own("Name"), Value::Text(child)),
            "Snippet" => visit(own("snippet"), Value::Text(child)),
            "TimeStamp" | "TimeSpan" => child.children().for_each(|time| {
                timed |= child.name() == "TimeSpan";
                visit(own(if time.name() == "when" { "timestamp" } else { time.name() }), Value::Text(time))
            }),
            "Icon" => child.all("href").for_each(|href| visit(own("icon"), Value::Text(href))),
            "LatLonBox" => child.all("rotation").for_each(|angle| visit(own("rotation"), Value::Text(angle))),
            "ExtendedData" => extended_data(child, visit),
            name if name == "visibility" || PRESENTATION.contains(&name) || is_shape(child) => {}
            name => visit(own(name), Value::Text(child)),
        }
    }
    let mut shapes = Vec::new();
    simple_shapes(placemark, &mut shapes);
    let setting = |name| shapes.iter().find_map(|shape| shape.child(name));
    setting("altitudeMode").into_iter().for_each(|mode| visit(own("altitudeMode"), Value::Text(mode)));
    // GDAL's values for a flag that is not stated, which queries written against its output expect.
    let flags = [
        ("tessellate", setting("tessellate"), "-1"),
        ("extrude", setting("extrude"), "0"),
        ("visibility", placemark.child("visibility"), "-1"),
    ];
    for (name, flag, unstated) in flags.into_iter().filter(|(name, ..)| *name == "visibility" || !shapes.is_empty()) {
        visit(own(name), flag.map_or(Value::Plain(unstated), Value::Flag));
    }
    shapes.retain(|shape| shape.name() == "Track");
    if !shapes.is_empty() {
        tracks(&shapes, timed, visit);
    }
}

fn extended_data(data: Element, visit: Visit) {
    for item in data.children() {
        let value = match item.name() {
            "SchemaData" => {
                extended_data(item, visit);
                continue;
            }
            "Data" => item.child("value"),
            _ => Some(item),
        };
        let name = item.attribute("name").filter(|_| item.name().ends_with("Data"));
        let key = Key { origin: Origin::Data, name: name.as_deref().unwrap_or(item.name()) };
        value.into_iter().for_each(|value| visit(key, Value::Text(value)));
    }
}

fn simple_shapes<'a>(parent: Element<'a>, found: &mut Vec<Element<'a>>) {
    for shape in parent.children().filter(|child| is_shape(*child)) {
        if shape.name().starts_with("Multi") { simple_shapes(shape, found) } else { found.push(shape) }
    }
}

/// The times and measurements along tracks, as lists with an item for each point.
fn tracks(tracks: &[Element], timed: bool, visit: Visit) {
    let mut lists: Vec<(String, Vec<Element>)> = Vec::new();
    for track in tracks {
        let arrays = track.all("ExtendedData").flat_map(Element::children).flat_map(|data| data.all("SimpleArrayData"));
        let named = arrays.map(|array| (array.attribute("name").unwrap_or_default(), array.all("value")));
        for (name, items) in ["when", "angles"].map(|name| (name.into(), track.all(name))).into_iter().chain(named) {
            match lists.iter_mut().find(|(known, _)| *known == name) {
                Some((_, list)) => list.extend(items),
                None => lists.push((name.into(), items.collect())),
            }
        }
    }
    if let (Some((first, last)), false) = (lists[0].1.first().zip(lists[0].1.last()), timed) {
        visit(own("begin"), Value::Text(*first));
        visit(own("end"), Value::Text(*last));
    }
    for (name, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
        visit(Key { origin: Origin::Track, name }, Value::List(items));
    }
}
