//! The members of a sparse matrix, as SciPy's `save_npz` writes them and `load_npz` reads them.

use std::io::{Read, Seek, Write};

use ndarray::s;

use super::indices::with_indices;
use super::{Indices, SparseMatrix, SparseParts, validate};
use crate::element::{ByteString, Element, WritableElement};
use crate::engine::plan::Cast;
use crate::error::{ReadNpzError, Result, WriteNpzError, error, shorten};
use crate::format::Kind;
use crate::npy::{AnyArray, Dataset, Input};
use crate::npz::{NpzReader, NpzWriter};
use crate::structs::{FromNpz, ToNpz};

/// The reader's cast applies to the values alone.
impl<A: Element> FromNpz for SparseMatrix<A> {
    fn from_npz<R: Read + Seek>(npz: &NpzReader<R>) -> Result<Self, ReadNpzError> {
        let member = |name: &str| Ok(npz.array(name)?);
        Ok(Self::from_members(&|name| npz.contains(name), &member)
            .map_err(|error| error.at(&npz.place(None)))?)
    }
}

impl<A: Element> SparseMatrix<A> {
    pub(super) fn from_members<I: Input + ?Sized>(
        has: &dyn Fn(&str) -> bool,
        member: &dyn Fn(&str) -> Result<Dataset<I>>,
    ) -> Result<Self> {
        if !has("format") {
            return Err(error!(Name, "this is no sparse matrix: no member is named \"format\""));
        }
        let checked = |name| member(name).map(|array| array.cast(Cast::Checked));
        let indices = |name| read_indices(&checked(name)?);
        let shape = read_shape(&checked("shape")?)?;
        let data = || member("data");
        let parts = match checked("format")?.read::<String>()?.as_str() {
            "csr" => SparseParts::Csr {
                indptr: indices("indptr")?,
                indices: indices("indices")?,
                data: data()?.read()?,
            },
            "csc" => SparseParts::Csc {
                indptr: indices("indptr")?,
                indices: indices("indices")?,
                data: data()?.read()?,
            },
            "bsr" => SparseParts::Bsr {
                indptr: indices("indptr")?,
                indices: indices("indices")?,
                data: data()?.read()?,
            },
            "dia" => SparseParts::Dia { offsets: indices("offsets")?, data: data()?.read()? },
            "coo" if has("coords") => {
                // It is read whole, since slices would check no CRC.
                let all: AnyArray = checked("coords")?.read()?;
                let all = all.reader().cast(Cast::Checked);
                let axes = 0..all.len().min(shape.len() + 1);
                let coords = axes.map(|axis| read_indices(&all.clone().slice(s![axis, ..])));
                SparseParts::Coo { coords: coords.collect::<Result<_>>()?, data: data()?.read()? }
            }
            "coo" => SparseParts::Coo {
                coords: vec![indices("row")?, indices("col")?],
                data: data()?.read()?,
            },
            other => {
                return Err(error!(Value, "SciPy saves no sparse format {:?}", shorten(other)));
            }
        };
        validate::check(&shape, &parts)
            .map_err(|error| error.with_prefix("the sparse matrix is damaged: "))?;
        let is_array = shape.len() != 2 || (has("_is_array") && checked("_is_array")?.read()?);
        Ok(Self { shape, parts, is_array })
    }
}

pub(super) fn read_shape(member: &Dataset<impl Input + ?Sized>) -> Result<Vec<usize>> {
    let lens = member.read::<Vec<u64>>()?.into_iter().map(usize::try_from);
    let shape: Vec<usize> = lens
        .collect::<Result<_, _>>()
        .map_err(|_| error!(Shape, "the shape is too large for this machine"))?;
    validate::check_shape(&shape).map(|()| shape)
}

fn read_indices(member: &Dataset<impl Input + ?Sized>) -> Result<Indices> {
    let dtype = member.dtype();
    if dtype.kind() == Kind::Int && dtype.item_size() <= 4 {
        Ok(Indices::I32(member.read()?))
    } else {
        Ok(Indices::I64(member.read()?))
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
