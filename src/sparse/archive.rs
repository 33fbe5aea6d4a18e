//! The members of a sparse matrix, as SciPy's `save_npz` writes them and `load_npz` reads them.

use std::io::{Read, Seek, Write};

use ndarray::s;

use super::indices::with_indices;
use super::{Indices, SparseMatrix, SparseParts, validate};
use crate::element::{ByteString, Element, WritableElement};
use crate::engine::plan::Cast;
use crate::error::{Error, ReadNpyError, ReadNpzError, WriteNpzError, error, shorten};
use crate::format::Kind;
use crate::npy::NpyReader;
use crate::npz::{FromNpz, NpzReader, NpzWriter, ToNpz};

/// The reader's cast applies to the values alone.
impl<A: Element> FromNpz for SparseMatrix<A> {
    fn from_npz<R: Read + Seek>(npz: &NpzReader<R>) -> Result<Self, ReadNpzError> {
        let refuse = |error: Error| ReadNpzError::from(error.at(&npz.place(None)));
        if !npz.contains("format") {
            return Err(refuse(error!(
                Name,
                "this is no sparse matrix: no member is named \"format\""
            )));
        }
        let array = |name| npz.array(name).map(|npy| npy.cast(Cast::Checked));
        let indices = |name| Ok::<_, ReadNpzError>(read_indices(array(name)?)?);
        let shape: Vec<u64> = array("shape")?.read()?;
        let shape = shape.into_iter().map(usize::try_from).collect::<Result<Vec<_>, _>>();
        let shape =
            shape.map_err(|_| refuse(error!(Shape, "the shape is too large for this machine")))?;
        validate::check_shape(&shape).map_err(refuse)?;
        let parts = match npz.read::<String>("format")?.as_str() {
            "csr" => SparseParts::Csr {
                indptr: indices("indptr")?,
                indices: indices("indices")?,
                data: npz.read("data")?,
            },
            "csc" => SparseParts::Csc {
                indptr: indices("indptr")?,
                indices: indices("indices")?,
                data: npz.read("data")?,
            },
            "bsr" => SparseParts::Bsr {
                indptr: indices("indptr")?,
                indices: indices("indices")?,
                data: npz.read("data")?,
            },
            "dia" => SparseParts::Dia { offsets: indices("offsets")?, data: npz.read("data")? },
            "coo" if npz.contains("coords") => {
                let mut all = array("coords")?;
                let axes =
                    all.header().shape().first().map_or(0, |&axes| axes.min(shape.len() + 1));
                let coords = (0..axes).map(|axis| read_indices(all.by_ref().slice(s![axis, ..])));
                let coords = coords.collect::<Result<_, _>>()?;
                // Slices check no CRC.
                npz.with_index("coords", |index| npz.verify(index))?;
                SparseParts::Coo { coords, data: npz.read("data")? }
            }
            "coo" => SparseParts::Coo {
                coords: vec![indices("row")?, indices("col")?],
                data: npz.read("data")?,
            },
            other => {
                return Err(refuse(error!(
                    Value,
                    "SciPy saves no sparse format {:?}",
                    shorten(other)
                )));
            }
        };
        validate::check(&shape, &parts)
            .map_err(|error| refuse(error.with_prefix("the sparse matrix is damaged: ")))?;
        let is_array =
            shape.len() != 2 || (npz.contains("_is_array") && array("_is_array")?.read()?);
        Ok(Self { shape, parts, is_array })
    }
}

fn read_indices<R: Read>(mut npy: NpyReader<R>) -> Result<Indices, ReadNpyError> {
    let dtype = npy.header().dtype();
    if dtype.kind() == Kind::Int && dtype.item_size() <= 4 {
        npy.read().map(Indices::I32)
    } else {
        npy.read().map(Indices::I64)
    }
}

impl<A: WritableElement> ToNpz for SparseMatrix<A> {
    fn to_npz<W: Write>(&self, npz: &mut NpzWriter<W>) -> Result<(), WriteNpzError> {
        // In an update, SciPy would take these from the matrix that was there before. It looks at
        // `coords` only in that format, and in any other the name may be the caller's own.
        let is_coo = matches!(self.parts, SparseParts::Coo { .. });
        let archive = npz.parts().1;
        for file_name in ["_is_array.npy"].into_iter().chain(is_coo.then_some("coords.npy")) {
            archive
                .check_name(file_name)
                .and_then(|()| archive.remove(file_name))
                .map_err(WriteNpzError::from)?;
        }
        let mut add =
            |name, indices: &Indices| with_indices!(indices, |values| npz.add_array(name, values));
        match &self.parts {
            SparseParts::Csr { indptr, indices, .. }
            | SparseParts::Csc { indptr, indices, .. }
            | SparseParts::Bsr { indptr, indices, .. } => {
                add("indices", indices).and_then(|()| add("indptr", indptr))
            }
            SparseParts::Dia { offsets, .. } => add("offsets", offsets),
            SparseParts::Coo { coords, .. } => match &coords[..] {
                [row, column] => add("row", row).and_then(|()| add("col", column)),
                coords => write_coords(npz, coords),
            },
        }?;
        npz.add_array("format", &ByteString::from(self.parts.format().as_bytes().to_vec()))?;
        npz.add_array("shape", &self.shape.iter().map(|&len| len as i64).collect::<Vec<_>>())?;
        match &self.parts {
            SparseParts::Csr { data, .. }
            | SparseParts::Csc { data, .. }
            | SparseParts::Coo { data, .. } => npz.add_array("data", data),
            SparseParts::Dia { data, .. } => npz.add_array("data", data),
            SparseParts::Bsr { data, .. } => npz.add_array("data", data),
        }?;
        if self.is_array { npz.add_array("_is_array", &true) } else { Ok(()) }
    }
}

/// One 2-d member, with a row for each axis.
fn write_coords<W: Write>(npz: &mut NpzWriter<W>, coords: &[Indices]) -> Result<(), WriteNpzError> {
    let shape = [coords.len(), coords[0].len()];
    let narrow =
        coords.iter().map(|axis| if let Indices::I32(values) = axis { Some(values) } else { None });
    if let Some(rows) = narrow.collect::<Option<Vec<_>>>() {
        let mut member = npz.start_array::<i32>("coords", &shape)?;
        rows.into_iter().try_for_each(|row| member.push(row))?;
        return member.finish();
    }
    let mut member = npz.start_array::<i64>("coords", &shape)?;
    coords.iter().try_for_each(|axis| member.push(&axis.iter().collect::<Vec<_>>()))?;
    member.finish()
}
