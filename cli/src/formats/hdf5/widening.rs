//! Items that take more room in an array than in the file: strings that lie in a heap, references,
//! which become the paths that they lead to, and `bfloat16`, which h5py gives as `f4`.

use std::ops::Range;

use anyhow::Context;
use ndnpy::DType;

use super::Tree;
use super::datatype::{Datatype, until_nul};
use crate::Result;
use crate::formats::dtypes;
use crate::formats::scalar::Scalar;

/// How to make the items of a dataset, or one part of each.
pub struct Widening {
    pub dtype: DType,
    pub step: Step,
}

pub enum Step {
    Copy,
    BrainFloat(Scalar),
    /// The text of each item.
    Strings(Vec<String>),
    /// The same, if one is not UTF-8. The encoding is then unknown, so the bytes are kept.
    Bytes(Vec<Vec<u8>>),
    /// Each field, and its place in a stored item.
    Record(Vec<(Range<usize>, Widening)>),
    Array {
        count: usize,
        item: Box<Widening>,
    },
}

impl Widening {
    /// The longest text decides the dtype, so a type with texts needs all the stored `items`.
    pub fn new(tree: &Tree, datatype: &Datatype, items: &[u8]) -> Result<Self> {
        let each = items.chunks_exact(datatype.size());
        match datatype {
            _ if !datatype.widens() => Ok(Self { dtype: datatype.dtype()?, step: Step::Copy }),
            &Datatype::BrainFloat(stored) => {
                Ok(Self { dtype: DType::of::<f32>(), step: Step::BrainFloat(stored) })
            }
            Datatype::Record { fields, .. } => {
                let mut parts = Vec::new();
                for field in fields {
                    let own = each.clone().filter(|_| field.datatype.has_texts());
                    let own: Vec<u8> = own.flat_map(|item| &item[field.range()]).copied().collect();
                    let part = Self::new(tree, &field.datatype, &own);
                    parts.push((field.range(), part.context(format!("field {:?}", field.name))?));
                }
                let named = fields.iter().zip(&parts);
                let dtype = dtypes::record(named.map(|(one, (_, part))| (&*one.name, &part.dtype)));
                Ok(Self { dtype: dtype?, step: Step::Record(parts) })
            }
            Datatype::Array { shape, item, .. } => {
                let (count, item) = (shape.iter().product(), Self::new(tree, item, items)?);
                let dtype = dtypes::subarray(&item.dtype, shape)?;
                Ok(Self { dtype, step: Step::Array { count, item: Box::new(item) } })
            }
            _ => {
                tree.file.charge(each.len().saturating_mul(size_of::<String>()))?;
                Self::of_texts(each.map(|item| text(tree, datatype, item)).collect::<Result<_>>()?)
            }
        }
    }

    fn of_texts(texts: Vec<Vec<u8>>) -> Result<Self> {
        if texts.iter().any(|text| str::from_utf8(text).is_err()) {
            let width = texts.iter().map(Vec::len).fold(1, usize::max);
            return Ok(Self { dtype: format!("S{width}").parse()?, step: Step::Bytes(texts) });
        }
        let strings: Vec<String> = texts.into_iter().flat_map(String::from_utf8).collect();
        let width = strings.iter().map(|text| text.chars().count()).fold(1, usize::max);
        Ok(Self { dtype: format!("<U{width}").parse()?, step: Step::Strings(strings) })
    }

    /// Makes the item that has this index among all, in a zeroed buffer.
    pub fn write(&self, index: usize, stored: &[u8], mut out: &mut [u8]) {
        match &self.step {
            Step::Copy => out.copy_from_slice(stored),
            Step::BrainFloat(scalar) => {
                out.copy_from_slice(&((scalar.bits(stored) as u32) << 16).to_ne_bytes());
            }
            Step::Strings(strings) => dtypes::encode_text(strings[index].chars(), out),
            Step::Bytes(texts) => out[..texts[index].len()].copy_from_slice(&texts[index]),
            Step::Record(fields) => {
                for (place, field) in fields {
                    let (own, rest) = out.split_at_mut(field.dtype.item_size());
                    field.write(index, &stored[place.clone()], own);
                    out = rest;
                }
            }
            Step::Array { count, item } => {
                let stored = stored.chunks_exact(stored.len() / count);
                let pairs = stored.zip(out.chunks_exact_mut(item.dtype.item_size()));
                for (number, (stored, out)) in pairs.enumerate() {
                    item.write(index * count + number, stored, out);
                }
            }
        }
    }
}

fn text(tree: &Tree, datatype: &Datatype, item: &[u8]) -> Result<Vec<u8>> {
    match datatype {
        Datatype::HeapText { .. } => Ok(until_nul(&tree.file.heap_item(item, 1)?).to_vec()),
        // A reference that was never set leads nowhere.
        _ if item.iter().all(|&byte| byte == 0) => Ok(Vec::new()),
        _ => {
            let path = tree.path_of(item)?.context("it refers to an HDF5 object without a path")?;
            Ok(if path.is_empty() { "/" } else { path }.into())
        }
    }
}
