//! Writing safetensors, CSV and TSV.

use std::io::{self, IsTerminal, Write};

use anyhow::Result;
use ndarray::Order;
use ndnpy::ByteOrder;

use super::flags::Output;
use super::job::{Source, only_job};
use crate::blocks::{block_items, blocks};
use crate::error::in_context;
use crate::formats::csv;
use crate::formats::safetensors::{self, Tensor};
use crate::location::is_standard_stream;

pub fn write_safetensors(output: &Output, sources: &[Source], out: &mut dyn Write) -> Result<()> {
    let mut tensors = Vec::new();
    for source @ Source { input, jobs, .. } in sources {
        for job in jobs {
            // Each array is opened again for its data, so that only one at a time holds a decoder's memory.
            source.unless_skipped(output.select(input, &job.entry).and_then(
                |(array, dtype)| {
                    let tensor = Tensor::new(job.name.clone(), &array.selected_header()?, &dtype);
                    tensors.push((
                        tensor.map_err(|error| in_context(input.label(&job.entry), error))?,
                        (input, job),
                    ));
                    Ok(())
                },
            ))?;
        }
    }
    safetensors::write(tensors, out, |(input, job), out| {
        let (array, dtype) = output.select(input, &job.entry)?;
        let array = array.cast(output.cast()).astype(dtype.with_byte_order(ByteOrder::Little))?;
        let mut blocks = blocks(&array, Order::C, block_items(&array.selected_header()?), true)?;
        blocks.try_for_each(|block| Ok(out.write_all(block?.as_bytes())?))
    })
}

pub fn write_table(
    output: &Output,
    sources: &[Source],
    delimiter: u8,
    out: &mut dyn Write,
) -> Result<()> {
    let (input, job) = only_job(sources, "a table")?;
    let (array, dtype) = output.select(input, &job.entry)?;
    let style = csv::Style {
        delimiter,
        is_terminal: is_standard_stream(&output.path) && io::stdout().is_terminal(),
        names_fields: !job.entry.has_unnamed_columns(),
    };
    csv::write(&array.cast(output.cast()).astype(dtype)?, style, out)
}
