//! XML for the readers that look into it: its encoding, a walk over all of it, and one element as a small tree.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;

use encoding_rs::Encoding;
use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, Event};
use quick_xml::{Reader, Writer, XmlVersion};

use super::Input;
use super::table::{encoding_of, transcoded};
use crate::job::ReadOptions;
use crate::run::limits::XML_DEPTH;
use crate::run::{IoContext, Result};

/// The encoding that a byte-order mark, the user or the document itself names, if that is not UTF-8.
pub fn declared_encoding(input: &Input, options: &ReadOptions) -> Result<Option<&'static Encoding>> {
    let head = input.head(200)?;
    let own = match Reader::from_str(String::from_utf8_lossy(&head).trim_start()).read_event() {
        Ok(Event::Decl(declaration)) if options.encoding.is_none() => {
            declaration.encoding().and_then(|label| Encoding::for_label(label.ok()?.as_bytes()))
        }
        _ => None,
    };
    // Text that says UTF-16 and could be read so far without a mark is not UTF-16.
    let own = own.filter(|own| own.is_ascii_compatible() && *own != encoding_rs::UTF_8);
    Ok(encoding_of(input, options)?.0.or(own))
}

/// Calls `visit` with each event, and with the local names of the element that it belongs to and of those around it.
/// Gives the reason if the document cannot be read to its end.
fn events(
    input: &Input,
    options: &ReadOptions,
    mut visit: impl FnMut(Event, &[String]) -> Result<()>,
) -> Result<Option<String>> {
    let mut reader = Reader::from_reader(BufReader::new(transcoded(input, declared_encoding(input, options)?)?));
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut path) = (Vec::new(), Vec::new());
    while path.len() <= XML_DEPTH {
        buffer.clear();
        let event = match reader.read_event_into(&mut buffer) {
            Ok(Event::Eof) => return Ok(None),
            Ok(event) => event,
            Err(cause) => return Ok(Some(invalid(cause))),
        };
        if let Event::Start(tag) = &event {
            path.push(tag.local_name().as_ref().into());
        }
        let closes = matches!(event, Event::End(_));
        visit(event, &path)?;
        path.pop_if(|_| closes);
    }
    Ok(Some(too_deep()))
}

fn invalid(cause: quick_xml::Error) -> String {
    format!("it is not valid XML: {cause}")
}

fn too_deep() -> String {
    format!("its elements nest deeper than the limit of {XML_DEPTH} levels")
}

/// Calls `visit` with the local names of each element and of those around it, and its tag, as far as the document can
/// be read.
pub fn walk(input: &Input, options: &ReadOptions, mut visit: impl FnMut(&[String], &BytesStart)) -> Result<()> {
    let on_start = |event: Event, path: &[String]| {
        if let Event::Start(tag) = event {
            visit(path, &tag);
        }
        Ok(())
    };
    events(input, options, on_start).map(drop)
}

/// Writes the document to `copy` in UTF-8. `rename` sees the names that [`walk`] shows, and may give an element another name.
pub fn copy_renaming(
    input: &Input,
    options: &ReadOptions,
    copy: &Path,
    mut rename: impl FnMut(&[String]) -> Option<String>,
) -> Result<()> {
    let mut writer = Writer::new(BufWriter::new(File::create(copy).writing(copy)?));
    let mut new_names = Vec::new();
    let flaw = events(input, options, |event, path| {
        let event = match event {
            Event::Decl(_) => Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)),
            Event::Start(mut tag) => {
                new_names.push(rename(path).inspect(|name| _ = tag.set_name(name)));
                Event::Start(tag)
            }
            Event::End(tag) => Event::End(new_names.pop().flatten().map_or(tag, BytesEnd::new)),
            event => event,
        };
        writer.write_event(event).writing(copy)
    })?;
    flaw.map_or_else(|| writer.into_inner().flush().writing(copy), |cause| Err(input.failed(cause)))
}

/// Reads the tags of a text that is in memory.
pub struct Tags<'a> {
    text: &'a str,
    reader: Reader<&'a [u8]>,
    /// Where the last tag begins.
    pub start: usize,
}

pub enum Tag<'a> {
    Open(BytesStart<'a>),
    Close,
}

impl<'a> Tags<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut reader = Reader::from_str(text);
        (reader.config_mut().expand_empty_elements, reader.config_mut().allow_dangling_amp) = (true, true);
        Self { text, reader, start: 0 }
    }

    /// Where the last tag ends.
    pub fn end(&self) -> usize {
        self.reader.buffer_position() as usize
    }

    pub fn next_tag(&mut self) -> Result<Option<Tag<'a>>, String> {
        loop {
            self.start = self.end();
            return Ok(match self.reader.read_event().map_err(invalid)? {
                Event::Start(tag) => Some(Tag::Open(tag)),
                Event::End(_) => Some(Tag::Close),
                Event::Eof => None,
                _ => continue,
            });
        }
    }

    /// Reads the rest of the element that `tag` has just opened into `tree`.
    pub fn element<'t>(&mut self, tag: BytesStart<'a>, tree: &'t mut Tree<'a>) -> Result<Element<'t>, String> {
        let mut next = Tag::Open(tag);
        tree.nodes.clear();
        tree.open.clear();
        loop {
            if let Tag::Open(tag) = next {
                tree.open.push((tree.nodes.len(), self.end()));
                tree.nodes.push(Node { tag, inside: "", size: 1 });
            } else if let Some((index, from)) = tree.open.pop() {
                (tree.nodes[index].inside, tree.nodes[index].size) =
                    (&self.text[from..self.start], tree.nodes.len() - index);
            }
            match tree.open.len() {
                0 => return Ok(Element(&tree.nodes)),
                1..=XML_DEPTH => next = self.next_tag()?.ok_or("the file is cut off")?,
                _ => return Err(too_deep()),
            }
        }
    }
}

/// Room for one element with all that is inside it, to be used again for the next.
#[derive(Default)]
pub struct Tree<'a> {
    nodes: Vec<Node<'a>>,
    /// The nodes that are not yet closed, each with the place where its content begins.
    open: Vec<(usize, usize)>,
}

struct Node<'a> {
    tag: BytesStart<'a>,
    inside: &'a str,
    /// Itself and the nodes inside it, which follow it.
    size: usize,
}

#[derive(Clone, Copy)]
pub struct Element<'t>(&'t [Node<'t>]);

impl<'t> Element<'t> {
    /// Without its namespace's prefix.
    pub fn name(self) -> &'t str {
        self.0[0].tag.local_name().into_inner()
    }

    pub fn attribute(self, name: &str) -> Option<Cow<'t, str>> {
        let found = self.0[0].tag.try_get_attribute(name).ok()??;
        Some(found.normalized_value(XmlVersion::Implicit1_0).unwrap_or(found.value))
    }

    pub fn children(self) -> impl Iterator<Item = Self> + Clone {
        let mut rest = &self.0[1..];
        std::iter::from_fn(move || rest.split_off(..rest.first()?.size).map(Self))
    }

    pub fn all(self, name: &'static str) -> impl Iterator<Item = Self> + Clone {
        self.children().filter(move |child| child.name() == name)
    }

    pub fn child(self, name: &'static str) -> Option<Self> {
        self.all(name).next()
    }

    /// Its content as it is written.
    pub fn markup(self) -> &'t str {
        self.0[0].inside
    }

    /// Its text, or its markup if it holds elements. An entity that XML does not define stays as it is written.
    pub fn text(self) -> Cow<'t, str> {
        if self.0.len() > 1 || memchr::memchr3(b'&', b'<', b'\r', self.markup().as_bytes()).is_none() {
            return self.markup().into();
        }
        let (mut reader, mut text) = (Tags::new(self.markup()).reader, String::new());
        loop {
            match reader.read_event() {
                Ok(Event::Text(part)) => text.push_str(&part.xml10_content()),
                Ok(Event::CData(part)) => text.push_str(&part.xml10_content()),
                Ok(Event::GeneralRef(name)) => {
                    let written = format!("&{};", name.as_ref());
                    text.push_str(quick_xml::escape::unescape(&written).as_deref().unwrap_or(&written));
                }
                Ok(Event::Eof) | Err(_) => return text.into(),
                Ok(_) => {}
            }
        }
    }
}
