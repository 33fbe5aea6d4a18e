//! Handing the bytes of an HDF5 chunk to the crate that undoes each of its filters.

use std::io::Read;

use anyhow::{Context, bail, ensure};
use bzip2::bufread::BzDecoder;
use hdf5_reader::FilterRegistry;
use hdf5_reader::filters::{
    FILTER_DEFLATE, FILTER_FLETCHER32, FILTER_LZ4, FILTER_NBIT, FILTER_SCALEOFFSET, FILTER_SHUFFLE,
    FILTER_SZIP,
};
use hdf5_reader::messages::filter_pipeline::FilterDescription;
use ruzstd::decoding::StreamingDecoder;

use crate::Result;

const FILTER_BZIP2: u16 = 307;
const FILTER_LZF: u16 = 32000;
const FILTER_ZSTD: u16 = 32015;

/// Fails unless the filter can be undone.
pub fn check(filter: &FilterDescription) -> Result<()> {
    let name = match filter.id {
        FILTER_DEFLATE | FILTER_SHUFFLE | FILTER_FLETCHER32 | FILTER_SZIP | FILTER_NBIT
        | FILTER_SCALEOFFSET | FILTER_BZIP2 | FILTER_LZF | FILTER_LZ4 | FILTER_ZSTD => {
            return Ok(());
        }
        305 => "LZO".into(),
        32001 => "Blosc".into(),
        32008 => "bitshuffle".into(),
        32013 => "ZFP".into(),
        32020 => "VBZ".into(),
        32026 => "Blosc2".into(),
        id => format!("number {id}"),
    };
    bail!("data that is compressed with the HDF5 filter {name} cannot be read")
}

/// The result has at most `limit` bytes.
pub fn undo(
    filter: &FilterDescription,
    bytes: &[u8],
    item_size: usize,
    limit: usize,
) -> Result<Vec<u8>> {
    match filter.id {
        // Three bytes of LZF make 264 at the most.
        FILTER_LZF => {
            lzf::decompress(bytes, limit.min(88 * bytes.len())).ok().context("it is not valid LZF")
        }
        FILTER_BZIP2 => read_all(BzDecoder::new(bytes), limit, "bzip2"),
        FILTER_ZSTD => {
            let decoder = StreamingDecoder::new(bytes).ok().context("it is not valid Zstandard")?;
            read_all(decoder, limit, "Zstandard")
        }
        _ => {
            // Shuffling has the size of an item as its parameter.
            let own_size = filter.client_data.first().filter(|_| filter.id == FILTER_SHUFFLE);
            let size = own_size.map_or(item_size, |&size| size as usize);
            Ok(FilterRegistry::new().apply_with_limit(filter, bytes, size, Some(limit))?)
        }
    }
}

fn read_all(decoder: impl Read, limit: usize, method: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = decoder.take(limit as u64 + 1).read_to_end(&mut bytes);
    ensure!(read.is_ok_and(|len| len <= limit), "it is not valid {method}");
    Ok(bytes)
}
