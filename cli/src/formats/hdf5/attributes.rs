//! The attributes of an HDF5 object, as JSON.

use anyhow::{Context, bail};
use hdf5_reader::io::Cursor;
use hdf5_reader::messages::dataspace::{self, DataspaceType};
use hdf5_reader::messages::{
    MSG_ATTRIBUTE, MSG_ATTRIBUTE_INFO, MSG_DATASPACE, MSG_DATATYPE, attribute_info,
};
use serde_json::{Value, json};

use super::datatype::{Datatype, until_nul};
use super::file::{Object, SHARED};
use super::{Tree, lengths};
use crate::error::catch_panic;
use crate::formats::foreign::Contents;
use crate::formats::scalar::{Class, Scalar};
use crate::{Result, terminal};

pub struct Attribute {
    pub name: String,
    pub value: Value,
    /// The type and the bytes of the value, if it is numbers.
    pub numbers: Option<(Scalar, Vec<u8>)>,
}

impl Tree {
    /// `contents` gets a note for each attribute that cannot be read.
    pub fn attributes(
        &self,
        path: &str,
        object: &Object,
        contents: &mut Contents,
    ) -> Vec<Attribute> {
        let mut attributes = Vec::new();
        match catch_panic(|| self.attribute_messages(object)) {
            Err(error) => {
                let why = terminal::message(&error);
                contents.note(path, format!("its attributes are damaged, and are left out: {why}"));
            }
            Ok(messages) => {
                for message in messages {
                    match catch_panic(|| self.attribute(&message)) {
                        Ok(attribute) => attributes.push(attribute),
                        Err(error) => contents.note(path, terminal::message(&error)),
                    }
                }
            }
        }
        attributes
    }

    fn attribute_messages(&self, object: &Object) -> Result<Vec<Vec<u8>>> {
        let file = &self.file;
        let own = object.messages.iter().filter(|message| message.kind == MSG_ATTRIBUTE);
        let own = own.map(|own| file.resolve(MSG_ATTRIBUTE, own.flags & SHARED != 0, &own.body));
        let mut messages = own.collect::<Result<Vec<_>>>()?;
        if let Some(info) = object.find(MSG_ATTRIBUTE_INFO) {
            let info = file.space.parse(attribute_info::parse, &info.body)?;
            let (heap, index) = (info.fractal_heap_address, info.btree_name_index_address);
            messages.extend(file.dense_messages(MSG_ATTRIBUTE, heap, index)?);
        }
        Ok(messages)
    }

    fn attribute(&self, message: &[u8]) -> Result<Attribute> {
        let Parts { flags, name, datatype, dataspace, data } =
            Parts::split(message).context("a damaged attribute is left out")?;
        let name = String::from_utf8_lossy(until_nul(name)).into_owned();
        let read = || -> Result<_> {
            let file = &self.file;
            let datatype =
                Datatype::parse(&file.resolve(MSG_DATATYPE, flags & 1 != 0, datatype)?)?;
            let dataspace = file.resolve(MSG_DATASPACE, flags & 2 != 0, dataspace)?;
            let dataspace = file.space.parse(dataspace::parse, &dataspace)?;
            if dataspace.dataspace_type == DataspaceType::Null {
                return Ok((Value::Null, None));
            }
            let shape = lengths(&dataspace.dims)?;
            let len = shape.iter().try_fold(datatype.size(), |len, &more| len.checked_mul(more));
            let mut data = len.and_then(|len| data.get(..len)).context("it is cut short")?.to_vec();
            datatype.normalize(&mut data);
            let value = self.nested(&datatype, &shape, &data)?;
            Ok(match datatype {
                Datatype::Number(scalar) => (value, Some((scalar, data))),
                _ => (value, None),
            })
        };
        let (value, numbers) =
            read().with_context(|| format!("the attribute {name:?} is left out"))?;
        Ok(Attribute { name, value, numbers })
    }

    /// Items as lists within lists, one level for each axis.
    fn nested(&self, datatype: &Datatype, shape: &[usize], bytes: &[u8]) -> Result<Value> {
        self.file.charge(size_of::<Value>())?;
        match shape {
            [] => self.item(datatype, bytes),
            _ if bytes.is_empty() => Ok(json!([])),
            [len, rest @ ..] => {
                let rows = bytes.chunks_exact(bytes.len() / len);
                rows.map(|row| self.nested(datatype, rest, row)).collect()
            }
        }
    }

    fn item(&self, datatype: &Datatype, bytes: &[u8]) -> Result<Value> {
        let text = |bytes: &[u8]| json!(String::from_utf8_lossy(bytes).trim_end_matches('\0'));
        Ok(match datatype {
            Datatype::Number(scalar) | Datatype::Bits { scalar, .. } => scalar.to_json(bytes),
            Datatype::BrainFloat(stored) => {
                let single = (stored.bits(bytes) as u32) << 16;
                Scalar::native(Class::Float, 4).to_json(&single.to_ne_bytes())
            }
            Datatype::Bool => json!(bytes != [0]),
            Datatype::Complex(part) => {
                let (real, imaginary) = bytes.split_at(part.size);
                json!({ "real": part.to_json(real), "imag": part.to_json(imaginary) })
            }
            Datatype::Text { size, .. } => {
                self.file.charge(*size)?;
                text(bytes)
            }
            Datatype::HeapText { .. } => text(&self.file.heap_item(bytes, 1)?),
            Datatype::Opaque { .. } => self.nested(&BYTE, &[bytes.len()], bytes)?,
            Datatype::Record { fields, .. } => {
                let values = fields.iter().map(|field| {
                    self.file.charge(field.name.len())?;
                    Ok((&*field.name, self.nested(&field.datatype, &[], &bytes[field.range()])?))
                });
                values.collect::<Result<_>>()?
            }
            Datatype::Array { shape, item, .. } => self.nested(item, shape, bytes)?,
            Datatype::Sequence { item, .. } => {
                let mut items = self.file.heap_item(bytes, item.size())?;
                item.normalize(&mut items);
                self.nested(item, &[items.len() / item.size()], &items)?
            }
            Datatype::Reference { .. } => json!(self.path_of(bytes)?),
            Datatype::Unreadable { what, .. } => bail!("HDF5 {what} cannot be read"),
        })
    }
}

const BYTE: Datatype = Datatype::Number(Scalar::big_endian(Class::Unsigned, 1));

struct Parts<'a> {
    /// Whether the datatype and the dataspace are shared.
    flags: u8,
    name: &'a [u8],
    datatype: &'a [u8],
    dataspace: &'a [u8],
    data: &'a [u8],
}

impl<'a> Parts<'a> {
    fn split(message: &'a [u8]) -> Result<Self> {
        let mut cursor = Cursor::new(message);
        let (version, flags) = (cursor.read_u8()?, cursor.read_u8()?);
        let lens = [cursor.read_u16_le()?, cursor.read_u16_le()?, cursor.read_u16_le()?];
        let (flags, alignment) = if version == 1 { (0, 8) } else { (flags, 1) };
        // The third version adds the encoding of the name.
        cursor.skip(usize::from(version >= 3))?;
        let [name, datatype, dataspace] =
            lens.map(|len| cursor.read_bytes(usize::from(len).next_multiple_of(alignment)));
        let data = cursor.slice_from(cursor.position())?;
        Ok(Self { flags, name: name?, datatype: datatype?, dataspace: dataspace?, data })
    }
}
