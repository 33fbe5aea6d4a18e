//! The output of one run, from the checks before any input is opened to the last byte.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use ndnpy::{Layout, NpzWriter};

use super::flags::{OrderFlag, Output};
use super::format::Format;
use super::job::{Action, Source, only_job};
use super::{archive, folder, other_formats};
use crate::blocks::lazy;
use crate::location::{Location, is_standard_stream, is_url, real_input_path, real_path};
use crate::replace::{MadeFrom, Version, Written, has_format};
use crate::terminal::{self, Status};

pub struct Destination<'a> {
    pub flags: &'a Output,
    pub format: Format,
    /// The regular file that would be replaced, without any links.
    pub real_path: Option<PathBuf>,
    is_join: bool,
    /// Present if the output is among the inputs.
    version: Option<Version>,
    /// An archive that is converted onto itself. The update begins before the inputs are opened, so it
    /// notices whatever others change after that.
    update: Option<NpzWriter<File>>,
}

impl<'a> Destination<'a> {
    pub fn of_conversion(flags: &'a Output, inputs: &[Location]) -> Result<Self> {
        let mut this = Self::new(flags, inputs, false)?;
        if this.version.is_some()
            && this.format == Format::Npz
            && has_format(&flags.path, Written::Npz)?
        {
            this.update = Some(NpzWriter::update(&flags.path)?);
        }
        Ok(this)
    }

    pub fn of_join(flags: &'a Output, inputs: &[Location]) -> Result<Self> {
        Self::new(flags, inputs, true)
    }

    fn new(flags: &'a Output, inputs: &[Location], is_join: bool) -> Result<Self> {
        if is_url(&flags.path) {
            bail!("a URL can only be read; write to a file, and upload that");
        }
        let format = flags.format.map_or_else(|| Format::of(&flags.path), Ok)?;
        if flags.compress.is_some() && format != Format::Npz {
            bail!("only an archive can be compressed; give OUT the extension .npz");
        }
        if matches!(flags.order, Some(OrderFlag::F)) && !format.is_numpys() {
            bail!("only NumPy's formats have Fortran order");
        }
        let real_path = real_path(&flags.path);
        let made_from = match inputs {
            _ if real_path.is_some()
                && inputs.iter().any(|input| real_input_path(input) == real_path) =>
            {
                MadeFrom::Itself
            }
            [_] if !is_join => MadeFrom::OneInput,
            _ => MadeFrom::Others,
        };
        if let Some(written) = format.written() {
            flags.saving.check(&flags.path, written, made_from)?;
        }
        let version = (made_from == MadeFrom::Itself).then(|| Version::of(&flags.path));
        Ok(Self { flags, format, real_path, is_join, version, update: None })
    }

    /// Whether this input is the file that would be replaced.
    pub fn replaces(&self, input: &Location) -> bool {
        self.version.is_some() && real_input_path(input) == self.real_path
    }

    pub fn write(mut self, sources: &[Source], out: &mut dyn Write) -> Result<Status> {
        match self.format {
            Format::Folder => {
                return folder::write(
                    self.flags,
                    sources,
                    if self.is_join { MadeFrom::Others } else { MadeFrom::OneInput },
                );
            }
            Format::Npz => return self.write_archive(sources, out).map(|()| Status::Success),
            Format::Npy => self.write_npy(sources, out)?,
            Format::Safetensors => self.write_file(out, |file| {
                other_formats::write_safetensors(self.flags, sources, file)
            })?,
            Format::Csv => self.write_file(out, |file| {
                other_formats::write_table(self.flags, sources, b',', file)
            })?,
            Format::Tsv => self.write_file(out, |file| {
                other_formats::write_table(self.flags, sources, b'\t', file)
            })?,
        }
        for source in sources.iter().filter(|source| !source.attributes().is_empty()) {
            terminal::warn(format_args!(
                "{}: its attributes are left out; `npy info --attrs` shows them, and an .npz file or a folder keeps them",
                source.input.path.display()
            ));
        }
        Ok(Status::Success)
    }

    fn write_archive(&mut self, sources: &[Source], out: &mut dyn Write) -> Result<()> {
        let flags = self.flags;
        if is_standard_stream(&flags.path) {
            return Ok(archive::fill(NpzWriter::new(out), flags, sources, None)?
                .finish()
                .map(drop)?);
        }
        // An update would keep what is hidden, which the user has asked to drop.
        let own = sources
            .iter()
            .position(|source| source.real_path.is_some() && source.real_path == self.real_path);
        let updated =
            own.filter(|&own| self.update.is_some() && sources[own].input.hidden().is_none());
        let writer = self
            .update
            .take()
            .filter(|_| updated.is_some())
            .map_or_else(|| NpzWriter::create(&flags.path), Ok)?;
        let writer = archive::fill(
            flags.saving.sync().into_iter().fold(writer, NpzWriter::sync),
            flags,
            sources,
            updated,
        )?;
        if updated.is_none() {
            self.check_unchanged()?;
        }
        Ok(writer.finish().map(drop)?)
    }

    fn write_npy(&self, sources: &[Source], out: &mut dyn Write) -> Result<()> {
        let flags = self.flags;
        if let [Source { input, jobs, .. }] = sources
            && input.tree.layout() == Layout::Series
        {
            return self.write_file(out, |file| {
                jobs.iter().try_for_each(|job| job.write(input, flags, file))
            });
        }
        let (input, job) = only_job(sources, "an NPY file")?;
        if job.action != Action::Convert
            || is_standard_stream(&flags.path)
            || self.version.is_some()
        {
            return self.write_file(out, |file| job.write(input, flags, file));
        }
        // By its path, the library reserves the space and writes on several threads.
        let (array, dtype) = flags.select(input, &job.entry)?;
        Ok(flags.options(dtype).save(&flags.path, &lazy(array)?)?)
    }

    /// Has `fill` write to standard output, or to a file that is saved all or nothing.
    fn write_file(
        &self,
        out: &mut dyn Write,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        if is_standard_stream(&self.flags.path) {
            return fill(out);
        }
        let mut file = self.flags.saving.create(&self.flags.path)?;
        fill(&mut file)?;
        self.check_unchanged()?;
        Ok(file.finish()?)
    }

    fn check_unchanged(&self) -> Result<()> {
        self.version.as_ref().map_or(Ok(()), Version::check_unchanged)
    }
}
