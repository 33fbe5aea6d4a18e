//! What kind of output a name asks for.

use std::fs::File;
use std::path::Path;

use crate::Result;
use crate::input::{is_standard_stream, starts_as_archive};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Format {
    Npy,
    Npz,
    Folder,
}

/// Extensions that promise a format which the command does not write. Others, such as `bin`, `dat`
/// or `tmp`, promise nothing.
const OTHER_FORMATS: &str = "\
    csv tsv tab txt text json jsonl ndjson yaml yml toml xml html md xls xlsx ods \
    parquet pq arrow arrows feather ipc orc avro sqlite db dta sav rds rdata mtx \
    h5 hdf hdf5 h5ad he5 mat nc nc4 cdf zarr fits nii nrrd mha vtk ply jld2 asdf raw \
    pkl pickle joblib pt pth ckpt safetensors gguf onnx pb tfrecord keras msgpack \
    png jpg jpeg gif bmp tif tiff webp exr pgm ppm svg pdf wav flac mp3 ogg mp4 \
    gz gzip bz2 xz lzma zst zstd lz4 br 7z rar tar tgz";

impl Format {
    pub fn of(output: &Path) -> Result<Self> {
        let name = output.to_string_lossy().to_lowercase();
        if is_standard_stream(output) {
            return Ok(Self::Npy);
        }
        if output.is_dir() || name.ends_with(std::path::is_separator) {
            return Ok(Self::Folder);
        }
        match name.rsplit_once('.').map_or("", |(_, extension)| extension) {
            "npy" => Ok(Self::Npy),
            "npz" | "zip" => Ok(Self::Npz),
            extension if OTHER_FORMATS.split(' ').any(|other| other == extension) => Err(format!(
                "{}: `convert` does not write .{extension} files; use .npy or .npz, or keep this \
                 name with `--format npy` or `--format npz`",
                output.display()
            )
            .into()),
            _ if is_archive(output) => Ok(Self::Npz),
            _ => Ok(Self::Npy),
        }
    }
}

fn is_archive(path: &Path) -> bool {
    // Opening a FIFO to look at it would block.
    path.is_file()
        && File::open(path)
            .and_then(|file| starts_as_archive(file, &mut Vec::new()))
            .unwrap_or(false)
}
