//! One set of columns for the layers of one output.

use std::collections::HashMap;

use arrow_schema::{DataType, Field, TimeUnit};

use super::Projection;
use crate::geometry::{Crs, GeometryColumn};
use crate::run::{Error, NoteKind, Notes, Result};
use crate::values::cast::{map_types, widened};
use crate::values::names::folded;
use crate::values::type_name;

/// The union of the layers' attributes and geometries. `as_text` names the columns that no number type can hold.
pub fn union(
    layers: &[Projection],
    as_text: &[String],
    notes: &mut Notes,
) -> Result<(Vec<Field>, Vec<GeometryColumn>)> {
    let (mut fields, mut places, mut geometries) = (Vec::<Field>::new(), HashMap::new(), Vec::<GeometryColumn>::new());
    let columns = || layers.iter().flat_map(|layer| &layer.columns);
    // A column that is empty in one layer says nothing against its type in the others.
    let told = |column: &super::projection::Derived| {
        if column.blank { DataType::Null } else { column.field.data_type().clone() }
    };
    for column in columns() {
        let at = *places.entry(folded(column.field.name())).or_insert_with(|| {
            fields.push(column.field.clone().with_data_type(DataType::Null));
            fields.len() - 1
        });
        let wider = if as_text.contains(fields[at].name()) {
            DataType::Utf8
        } else {
            widened(fields[at].data_type(), &told(column))
        };
        fields[at].set_data_type(wider);
    }
    for column in columns() {
        let field = &mut fields[places[&folded(column.field.name())]];
        if *field.data_type() == DataType::Null {
            field.set_data_type(column.field.data_type().clone());
        } else if ![field.data_type(), &DataType::Null].contains(&&told(column)) {
            notes.state(retyped(field, column.field.data_type()));
        }
    }
    for (own, geometry) in
        layers.iter().flat_map(|layer| layer.geometries.iter().map(|geometry| &geometry.output).enumerate())
    {
        match geometries
            .iter()
            .enumerate()
            .find(|(at, known)| if own == 0 { *at == 0 } else { *at > 0 && known.name == geometry.name })
        {
            None => geometries.push(geometry.clone()),
            Some((_, known)) if !Crs::agree(known.crs.as_ref(), geometry.crs.as_ref()) => {
                return Err(Error::CrsDiffers {
                    first: Crs::label(known.crs.as_ref()),
                    second: Crs::label(geometry.crs.as_ref()),
                });
            }
            Some((_, known)) if known.edges != geometry.edges => {
                return Err(Error::Usage("layers with planar and spherical edges cannot be merged".into()));
            }
            Some(_) => {}
        }
    }
    Ok((fields, geometries))
}

fn retyped(field: &Field, from: &DataType) -> NoteKind {
    NoteKind::Retyped { column: field.name().clone(), from: type_name(from), to: type_name(field.data_type()) }
}

/// The nearest type that readers of Parquet 1.0 know.
pub(super) fn old_type(data_type: &DataType) -> DataType {
    map_types(data_type, &|inner| match inner {
        DataType::UInt32 => DataType::Int64,
        DataType::Float16 => DataType::Float32,
        DataType::Timestamp(TimeUnit::Nanosecond, zone) => DataType::Timestamp(TimeUnit::Microsecond, zone),
        DataType::Time64(TimeUnit::Nanosecond) => DataType::Time64(TimeUnit::Microsecond),
        other => other,
    })
}

pub fn for_old_readers(fields: &mut [Field], notes: &mut Notes) {
    for field in fields.iter_mut().filter(|field| old_type(field.data_type()) != *field.data_type()) {
        let before = field.data_type().clone();
        field.set_data_type(old_type(&before));
        // A coarser time has the same name, and a note of its own where a value is cut.
        if type_name(&before) != type_name(field.data_type()) {
            notes.state(retyped(field, &before));
        }
    }
}
