//! What kind of output a name asks for.

use std::path::Path;

use anyhow::anyhow;

use crate::Result;
use crate::formats::{extension, is_archive, is_standard_stream};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Npy,
    Npz,
    Folder,
    Safetensors,
    Csv,
    Tsv,
}

/// Extensions that promise a format which the command does not write. Others, such as `bin`, `dat`
/// or `tmp`, promise nothing.
const OTHER_FORMATS: &str = "\
    tab txt text json jsonl ndjson yaml yml toml xml html md xls xlsx ods \
    parquet pq arrow arrows feather ipc orc avro sqlite db dta sav rds rdata mtx \
    h5 hdf hdf5 h5ad he5 mat nc nc4 cdf zarr fits nii nrrd mha vtk ply jld2 asdf raw \
    pkl pickle joblib pt pth ckpt gguf onnx pb tfrecord keras msgpack \
    png jpg jpeg gif bmp tif tiff webp exr pgm ppm svg pdf wav flac mp3 ogg mp4 \
    gz gzip bz2 xz lzma zst zstd lz4 br 7z rar tar tgz";

impl Format {
    pub fn of(output: &Path) -> Result<Self> {
        if is_standard_stream(output) {
            return Ok(Self::Npy);
        }
        if output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator) {
            return Ok(Self::Folder);
        }
        match &*extension(output) {
            "npy" => Ok(Self::Npy),
            "npz" | "zip" => Ok(Self::Npz),
            "safetensors" => Ok(Self::Safetensors),
            "csv" => Ok(Self::Csv),
            "tsv" => Ok(Self::Tsv),
            extension if OTHER_FORMATS.split(' ').any(|other| other == extension) => Err(anyhow!(
                "{}: `npy` does not write .{extension} files; use .npy, .npz, .safetensors, .csv \
                 or .tsv, or keep this name with `--format npy` or `--format npz`",
                output.display()
            )),
            _ if is_archive(output) => Ok(Self::Npz),
            _ => Ok(Self::Npy),
        }
    }
}
