//! Writing safetensors, CSV and TSV.

use std::io::{self, IsTerminal, Write};

use ndnpy::{ByteOrder, WriteOptions};

use super::plan::Source;
use super::{Output, only_job};
use crate::Result;
use crate::error::in_context;
use crate::formats::safetensors::{self, Tensor};
use crate::formats::{csv, is_standard_stream};
use crate::input::TemporaryCopy;

pub fn write_safetensors(output: &Output, sources: &[Source], out: &mut dyn Write) -> Result<()> {
    let mut tensors = Vec::new();
    for source in sources {
        source.with_input(|input| {
            for job in &source.jobs {
                let (array, dtype) = output.select(input, &job.entry)?;
                let tensor = Tensor::new(job.name.clone(), &array.header()?, &dtype);
                let tensor = tensor.map_err(|error| in_context(input.label(&job.entry), error))?;
                tensors.push((tensor, (source, job)));
            }
            Ok(())
        })?;
    }
    output.write_file(out, |file| {
        safetensors::write(tensors, file, |(source, job), file| {
            source.with_input(|input| {
                let (array, dtype) = output.select(input, &job.entry)?;
                let options = WriteOptions::new().dtype(dtype).byte_order(ByteOrder::Little);
                array.copy_data(file, options.cast(output.cast()))
            })
        })
    })
}

pub fn write_table(
    output: &Output,
    sources: &[Source],
    delimiter: u8,
    out: &mut dyn Write,
) -> Result<()> {
    let (source, job) = only_job(sources, "a table")?;
    let is_terminal = is_standard_stream(&output.path) && io::stdout().is_terminal();
    source.with_input(|input| {
        let (mut array, dtype) = output.select(input, &job.entry)?;
        if output.dtype.is_some() {
            array = TemporaryCopy::new(array, Some(dtype), output.cast())?.array()?;
        }
        output.write_file(out, |file| csv::write(array, delimiter, is_terminal, file))
    })
}
