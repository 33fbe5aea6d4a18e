//! safetensors: the length of a JSON header, that header, and then each tensor in C order.

use std::io::Write;

use anyhow::{Context, anyhow, bail};
use ndnpy::{ByteOrder, DType, Header};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde_json::json;

use super::foreign::{Contents, Foreign};
use crate::Result;
use ndnpy::Window;

/// The format's own limit.
const MAX_HEADER_LEN: u64 = 100_000_000;

const DTYPES: [(Dtype, &str); 16] = [
    (Dtype::BOOL, "b1"),
    (Dtype::U8, "u1"),
    (Dtype::I8, "i1"),
    (Dtype::U16, "u2"),
    (Dtype::I16, "i2"),
    (Dtype::U32, "u4"),
    (Dtype::I32, "i4"),
    (Dtype::U64, "u8"),
    (Dtype::I64, "i8"),
    (Dtype::F8_E4M3, "float8_e4m3fn"),
    (Dtype::F8_E5M2, "float8_e5m2"),
    (Dtype::F16, "f2"),
    (Dtype::BF16, "bfloat16"),
    (Dtype::F32, "f4"),
    (Dtype::F64, "f8"),
    (Dtype::C64, "c8"),
];

fn dtypes() -> impl Iterator<Item = (Dtype, DType)> {
    let parse = |text: &str| Some(text.parse::<DType>().ok()?.with_byte_order(ByteOrder::Little));
    DTYPES.into_iter().filter_map(move |(theirs, ours)| Some((theirs, parse(ours)?)))
}

pub fn read(file: &Window) -> Result<Contents> {
    let mut header_len = [0; 8];
    ndnpy::ReadAt::fill_at(file, &mut header_len, 0)?;
    let header_len = u64::from_le_bytes(header_len);
    if header_len > MAX_HEADER_LEN {
        bail!("this is no safetensors file: its header would be over 100 MB");
    }
    // This also checks that the tensors follow each other, and that each has the size of its shape.
    let metadata: Metadata = serde_json::from_slice(&file.read_range(8, header_len)?)
        .map_err(|error| anyhow!("the safetensors header is damaged: {error}"))?;
    let data = file.part(8 + header_len, metadata.data_len() as u64)?;
    if let extra @ 1.. = file.len() - 8 - header_len - data.len() {
        bail!("the file is damaged: {extra} bytes follow the last tensor");
    }
    let mut tensors: Vec<_> = metadata.tensors().into_iter().collect();
    tensors.sort_by(|a, b| (a.1.data_offsets, &a.0).cmp(&(b.1.data_offsets, &b.0)));
    let arrays = tensors.into_iter().map(|(name, info)| (name, tensor(&data, info)));
    let mut contents = Contents::from(arrays.collect::<Vec<_>>());
    let mut pairs: Vec<_> = metadata.metadata().iter().flatten().collect();
    pairs.sort();
    contents.describe("", pairs.iter().map(|&(key, text)| (key.clone(), json!(text))).collect());
    Ok(contents)
}

fn tensor(data: &Window, info: &TensorInfo) -> Result<Foreign> {
    let Some((_, dtype)) = dtypes().find(|(theirs, _)| *theirs == info.dtype) else {
        bail!("the safetensors dtype {} cannot be read", info.dtype);
    };
    let (start, end) = info.data_offsets;
    let data = data.part(start as u64, (end - start) as u64)?;
    Foreign::new(&dtype, &info.shape, move || Ok(data.clone()))
}

/// A tensor that is yet to be written.
pub struct Tensor {
    name: String,
    info: TensorInfo,
    len: usize,
}

impl Tensor {
    /// The array with this header, stored as `dtype`.
    pub fn new(name: String, header: &Header, dtype: &DType) -> Result<Self> {
        if name == "__metadata__" {
            bail!("safetensors keeps this name for itself");
        }
        let little = dtype.with_byte_order(ByteOrder::Little);
        let Some((theirs, _)) = dtypes().find(|(_, ours)| *ours == little) else {
            let advice = "use `--dtype` or `--assume`, or choose others with `--member`";
            bail!("safetensors has no dtype for {dtype}; {advice}");
        };
        let info = TensorInfo { dtype: theirs, shape: header.shape().into(), data_offsets: (0, 0) };
        let len = header
            .item_count()
            .checked_mul(dtype.item_size())
            .context("the tensor is too large")?;
        Ok(Self { name, info, len })
    }
}

/// Writes the header, and then has `write_data` write the little-endian items of each tensor.
pub fn write<T>(
    mut tensors: Vec<(Tensor, T)>,
    out: &mut dyn Write,
    mut write_data: impl FnMut(T, &mut dyn Write) -> Result<()>,
) -> Result<()> {
    let mut names = std::collections::HashSet::new();
    if let Some((tensor, _)) = tensors.iter().find(|(tensor, _)| !names.insert(&tensor.name)) {
        bail!("two arrays have the name {:?}", tensor.name);
    }
    // The widest items go first, so that every tensor is aligned. The reference writer does the same.
    tensors.sort_by(|(a, _), (b, _)| (b.info.dtype, &a.name).cmp(&(a.info.dtype, &b.name)));
    let (mut infos, mut end) = (Vec::new(), 0usize);
    for (tensor, _) in &tensors {
        let data_offsets = (end, end.checked_add(tensor.len).context("the tensors are too large")?);
        infos.push((tensor.name.clone(), TensorInfo { data_offsets, ..tensor.info.clone() }));
        end = data_offsets.1;
    }
    let mut header = serde_json::to_vec(&Metadata::new(None, infos)?)?;
    header.resize(header.len().next_multiple_of(8), b' ');
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(&header)?;
    tensors.into_iter().try_for_each(|(_, source)| write_data(source, out))
}
