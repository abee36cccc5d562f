//! The first pass over a document: its folders, where their placemarks are, and which columns those fill.

use std::ops::Range;

use ahash::AHashMap;

use super::super::reader::{Form, RawField};
use super::super::xml::{Element, Tag, Tags, Tree};
use super::placemark::{self, Key, Origin, STANDARD_COLUMNS};
use crate::run::limits;
use crate::values::Dialect;

#[derive(Default)]
pub struct Outline {
    pub folders: Vec<Folder>,
    /// The addresses of its network links.
    pub links: Vec<String>,
}

pub struct Folder {
    pub name: Option<String>,
    /// Whether no other folder holds it.
    pub is_root: bool,
    pub placemarks: Vec<Range<usize>>,
    pub columns: Columns,
    /// The schemas that its placemarks name.
    schemas: Vec<String>,
}

#[derive(Default)]
pub struct Columns {
    pub fields: Vec<RawField>,
    /// For each origin, the columns of each name. There are several where one placemark repeats a name.
    by_name: [AHashMap<String, Vec<usize>>; 3],
    /// For each column, the number of the last placemark that filled it.
    filled_by: Vec<usize>,
}

struct Schema {
    names: Vec<String>,
    fields: Vec<RawField>,
}

impl Outline {
    /// An error comes with its place in the text.
    pub fn of(text: &str) -> Result<Self, (usize, String)> {
        let (mut outline, mut tags) = (Self::default(), Tags::new(text));
        outline.read(&mut tags).map_err(|cause| (tags.start, cause)).map(|()| outline)
    }

    fn read(&mut self, tags: &mut Tags) -> Result<(), String> {
        let (mut tree, mut schemas, mut own_placemarks) = (Tree::default(), Vec::new(), Vec::new());
        // For each open element: the folder that it is in or is, and whether it is that folder.
        let mut open = vec![(0, false)];
        self.folders.push(Folder::new(true));
        while let Some(tag) = tags.next_tag()? {
            let Tag::Open(tag) = tag else {
                open.pop();
                continue;
            };
            let ((folder, directly), start) = (open[open.len() - 1], tags.start);
            match tag.local_name().as_ref() {
                "Document" | "Folder" => {
                    open.push((self.folders.len(), true));
                    self.folders.push(Folder::new(folder == 0));
                }
                "name" if directly => {
                    let name = tags.element(tag, &mut tree)?.text();
                    self.folders[folder].name = Some(name.trim().into()).filter(|name: &String| !name.is_empty());
                }
                "Schema" => {
                    let element = tags.element(tag, &mut tree)?;
                    // In KML 2.0 a schema makes a kind of placemark with a tag of its own.
                    own_placemarks.extend(element.attribute("parent").and(element.attribute("name")).map(String::from));
                    schemas.push(Schema::of(element));
                }
                "NetworkLink" => {
                    let link = tags.element(tag, &mut tree)?;
                    self.links
                        .extend(link.children().filter_map(|part| Some(part.child("href")?.text().trim().into())));
                }
                name if ["Placemark", "GroundOverlay", "PhotoOverlay"].contains(&name)
                    || own_placemarks.iter().any(|own| own == name) =>
                {
                    let element = tags.element(tag, &mut tree)?;
                    self.folders[folder].add(element, start..tags.end())?;
                }
                _ => open.push((folder, false)),
            }
            if open.len() > limits::XML_DEPTH {
                return Err(format!("its elements nest deeper than the limit of {} levels", limits::XML_DEPTH));
            }
        }
        if open.len() > 1 {
            return Err("the file is cut off".into());
        }
        // The first stands for what lies outside any folder.
        if self.folders[0].placemarks.is_empty() && self.folders.len() > 1 {
            self.folders.remove(0);
        }
        self.folders.iter_mut().for_each(|folder| folder.declare(&schemas));
        Ok(())
    }
}

impl Schema {
    fn of(element: Element) -> Self {
        let field = |field: Element| {
            let dialect = match field.attribute("type").unwrap_or_default().trim_start_matches("xsd:") {
                "int" | "short" | "ushort" => Dialect::Int32,
                "uint" => Dialect::Int64,
                "float" | "double" => Dialect::Double,
                "bool" | "boolean" => Dialect::Boolean,
                _ => Dialect::Text,
            };
            let alias = field.child("displayName").map(Element::text).unwrap_or_default();
            Some(RawField::new(field.attribute("name")?, Form::Text(dialect)).described(&alias, ""))
        };
        Self {
            names: ["id", "name"].iter().filter_map(|key| element.attribute(key).map(String::from)).collect(),
            fields: element.all("SimpleField").filter_map(field).collect(),
        }
    }
}

impl Folder {
    fn new(is_root: bool) -> Self {
        let mut columns = Columns::default();
        for (name, dialect) in STANDARD_COLUMNS {
            columns.add(Key { origin: Origin::Own, name }, dialect);
        }
        Self { name: None, is_root, placemarks: Vec::new(), columns, schemas: Vec::new() }
    }

    fn add(&mut self, placemark: Element, place: Range<usize>) -> Result<(), String> {
        self.placemarks.push(place);
        let (columns, number) = (&mut self.columns, self.placemarks.len());
        placemark::values(placemark, &mut |key, _| {
            if columns.fields.len() <= limits::COLUMNS {
                let free = columns.of(key).iter().copied().find(|column| columns.filled_by[*column] != number);
                let dialect = if key.origin == Origin::Track { Dialect::Json } else { Dialect::Text };
                let column = free.unwrap_or_else(|| columns.add(key, dialect));
                columns.filled_by[column] = number;
            }
        });
        let typed = placemark.all("ExtendedData").flat_map(|data| data.all("SchemaData"));
        for address in typed.filter_map(|data| data.attribute("schemaUrl")) {
            let name = address.rsplit('#').next().unwrap_or_default();
            if !self.schemas.iter().any(|known| known == name) {
                self.schemas.push(name.into());
            }
        }
        let too_wide = columns.fields.len().max(self.schemas.len()) > limits::COLUMNS;
        if too_wide { Err(format!("it is past the limit of {} columns", limits::COLUMNS)) } else { Ok(()) }
    }

    /// Gives the columns the types that their schemas declare, and adds those that no placemark fills.
    fn declare(&mut self, schemas: &[Schema]) {
        let used = schemas.iter().filter(|schema| schema.names.iter().any(|name| self.schemas.contains(name)));
        let mut declared = AHashMap::new();
        for field in used.flat_map(|schema| &schema.fields) {
            let key = Key { origin: Origin::Data, name: &field.name };
            let column = self.columns.of(key).first().copied().unwrap_or_else(|| self.columns.add(key, Dialect::Text));
            let agreed = *declared
                .entry(column)
                .and_modify(|form| *form = if *form == field.dialect() { *form } else { Dialect::Text })
                .or_insert(field.dialect());
            self.columns.fields[column] = RawField { form: Form::Text(agreed), ..field.clone() };
        }
    }
}

impl Columns {
    pub fn of(&self, key: Key) -> &[usize] {
        self.by_name[key.origin as usize].get(key.name).map_or(&[], Vec::as_slice)
    }

    fn add(&mut self, key: Key, dialect: Dialect) -> usize {
        self.by_name[key.origin as usize].entry(key.name.into()).or_default().push(self.fields.len());
        self.fields.push(RawField::new(if key.name.is_empty() { "data" } else { key.name }, Form::Text(dialect)));
        self.filled_by.push(0);
        self.fields.len() - 1
    }
}
