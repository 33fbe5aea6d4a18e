//! What kind of output a name asks for.

use std::path::Path;

use anyhow::{Result, anyhow};

use crate::location::{extension, is_standard_stream};
use crate::replace::{Written, has_format};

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
    h5 hdf hdf5 h5ad he5 mat nc nc4 cdf zarr fits grib grib2 grb nii nrrd mha vtk ply jld2 asdf raw \
    pkl pickle joblib pt pth ckpt gguf onnx pb tfrecord keras msgpack \
    png jpg jpeg gif bmp tif tiff webp exr pgm ppm svg pdf wav flac mp3 ogg mp4 \
    gz gzip bz2 xz lzma zst zstd lz4 br 7z rar tar tgz";

impl Format {
    pub fn is_numpys(self) -> bool {
        matches!(self, Self::Npy | Self::Npz | Self::Folder)
    }

    /// Whether it has room for other files beside arrays.
    pub fn holds_files(self) -> bool {
        matches!(self, Self::Npz | Self::Folder)
    }

    pub fn holds_one_array(self) -> bool {
        matches!(self, Self::Npy | Self::Csv | Self::Tsv)
    }

    /// `None` for a folder.
    pub fn written(self) -> Option<Written> {
        match self {
            Self::Npy => Some(Written::Npy),
            Self::Npz => Some(Written::Npz),
            Self::Safetensors => Some(Written::Safetensors),
            Self::Csv | Self::Tsv => Some(Written::Table),
            Self::Folder => None,
        }
    }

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
            // Opening a FIFO to look at it would block.
            _ if output.is_file() && has_format(output, Written::Npz).unwrap_or(false) => {
                Ok(Self::Npz)
            }
            _ => Ok(Self::Npy),
        }
    }
}
