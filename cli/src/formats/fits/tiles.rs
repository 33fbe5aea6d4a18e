//! A FITS image that is stored as a table of compressed tiles.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use fitskit::bintable::BinCellValue;
use fitskit::tile_compress::{CompressedImage, CompressionType, TileGeometry};
use fitskit::{BinTable, HeaderValue};

use super::header::Header;
use super::image;
use crate::Result;
use crate::error::catch_panic;
use crate::formats::foreign::Foreign;
use crate::formats::scalar::Class;
use crate::options::OpenOptions;
use ndnpy::Window;

const DAMAGED: &str = "its compressed FITS tiles are damaged";

pub fn array(header: &Header, data: Window, options: &OpenOptions) -> Result<Foreign> {
    let (scalar, shape) = (header.scalar("ZBITPIX")?, header.shape("ZNAXIS")?);
    let method = header.text("ZCMPTYPE").unwrap_or_default();
    let Ok(method) = CompressionType::parse(method) else {
        bail!("FITS tiles that are compressed with {method:?} cannot be read");
    };
    let columns: Vec<String> = super::columns(header, |_| Ok(()))?
        .into_iter()
        .map(|(name, ())| name.to_uppercase())
        .collect();
    let has_column = |name: &str| columns.iter().any(|column| column == name);
    let is_quantized = has_column("ZSCALE") && header.text("ZQUANTIZ") != Some("NONE");
    let is_bytewise = matches!(
        method,
        CompressionType::Gzip1 | CompressionType::Gzip2 | CompressionType::NoCompress
    );

    let mut cards = fitskit::Header { keywords: header.cards.clone() };
    let mut set = |key, value: usize| cards.set(key, HeaderValue::Integer(value as i64), None);
    let unreadable = match scalar.class {
        _ if has_column("NULL_PIXEL_MASK") => Some("a mask of missing pixels"),
        _ if header.number("ZSCALE")?.is_some() => Some("one scale for all tiles"),
        Class::Float if is_quantized && is_bytewise && scalar.size == 8 => {
            Some("doubles that are quantized but not coded with Rice or HCOMPRESS")
        }
        Class::Float if is_quantized && method == CompressionType::Plio1 => Some("floats in PLIO"),
        Class::Float if is_quantized => None,
        Class::Float if is_bytewise => {
            // The crate does not unshuffle floats, but their bits come out right as integers.
            set("ZBITPIX", 8 * scalar.size);
            None
        }
        Class::Float => Some("floats without a scale"),
        _ if has_column("ZSCALE") || has_column("ZBLANK") => {
            Some("integers with a scale or a blank for each tile")
        }
        _ => None,
    };
    if let Some(what) = unreadable {
        bail!("compressed FITS tiles with {what} cannot be read; `funpack` unpacks them");
    }
    let rows_len = header.count("NAXIS1")?.saturating_mul(header.count("NAXIS2")?);
    let gap = header.count("THEAP").map_or(0, |start| start.saturating_sub(rows_len));
    let cards = Arc::new(cards);
    image::array(header, scalar, &shape, options, move || {
        let stored = data.read_range(0, data.len())?;
        let pixels = catch_panic(|| decompress(&cards, stored, gap))?;
        Ok(Window::new(pixels)?)
    })
}

/// `gap` is the number of bytes between the table and its heap.
fn decompress(cards: &fitskit::Header, stored: Vec<u8>, gap: usize) -> Result<Vec<u8>> {
    let mut table = BinTable::from_header_and_vec(cards, stored).context(DAMAGED)?;
    table.heap.drain(..gap.min(table.heap.len()));
    let image = CompressedImage::from_bintable(cards, &table).context(DAMAGED)?;
    let TileGeometry { znaxis: shape, ztile: tile } = &image.geometry;
    let len: usize = shape.iter().product();
    if len == 0 || shape.is_empty() {
        return Ok(Vec::new());
    }
    ensure!(!tile.contains(&0) && image.geometry.num_tiles() == table.nrows, DAMAGED);
    // The crate takes this memory in a way that would abort if it were not there.
    let has_memory = Vec::<[u64; 4]>::new().try_reserve_exact(len).is_ok();
    ensure!(has_memory, "there is too little memory to decompress its {len} pixels");
    if image.ctype == CompressionType::Hcompress1 {
        check_hcompress_sizes(&table, len)?;
    }
    // The crate's own message may be a dump of all that it has decoded, so it is left out.
    Ok(image.decompress().ok().context(DAMAGED)?.pixels.to_bytes())
}

/// Each such tile states its own size, and the crate allocates that before it compares.
fn check_hcompress_sizes(table: &BinTable, most: usize) -> Result<()> {
    let mut names = table.columns.iter().map(|column| column.name.trim());
    let column =
        names.position(|name| name.eq_ignore_ascii_case("COMPRESSED_DATA")).context(DAMAGED)?;
    for row in 0..table.nrows {
        if let BinCellValue::Bytes(tile) = table.get_cell(row, column).context(DAMAGED)?
            && let Some(([rows, columns], [])) = tile.get(2..10).map(<[u8]>::as_chunks)
        {
            let [rows, columns] = [rows, columns].map(|&len| u64::from(u32::from_be_bytes(len)));
            ensure!(rows.max(1) * columns.max(1) <= most as u64, DAMAGED);
        }
    }
    Ok(())
}
