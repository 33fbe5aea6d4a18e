//! All of a writer that does not depend on its type: the members so far, and where they go.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Write};

use super::compression::Compression;
use super::container::{Container, Destination};
use super::sink::{MemberSink, NewMember};
use super::update::Update;
#[cfg(feature = "compressed_npz")]
use crate::deflate::Deflater;
use crate::engine::{Produce, Sink, WriteSettings};
use crate::error::{Error, Place, Result, error, shorten};
use crate::npz::names::key;
use crate::npz::records::Entry;
use crate::source::{BLOCK, ReadAt};
use crate::sys::{self, PendingFile};
use crate::threads::Threads;

#[derive(Default)]
pub(crate) struct Archive {
    pub(super) container: Container,
    /// The encoded directory entry of each member that was written. One that was removed or replaced
    /// afterwards is `None`.
    pub(super) entries: Vec<Option<Vec<u8>>>,
    pub(super) by_file_name: HashMap<String, usize>,
    /// The file names of members that were started, and neither finished nor reported as failed.
    pub(super) unfinished: Vec<String>,
    pub(super) comment: Option<Vec<u8>>,
    pub(super) compression: Compression,
    pub(super) threads: Threads,
    pub(super) sync: bool,
    #[cfg(feature = "compressed_npz")]
    pub(super) deflater: Deflater,
    pub(super) target: Option<Target>,
    pub(super) update: Option<Update>,
    pub(super) place: Place,
}

/// For an archive at a path: a second handle on the file, and the name that it will take.
pub(super) struct Target {
    pub file: File,
    pub pending: PendingFile,
}

pub(super) fn destination<'a>(
    writer: &'a mut dyn Write,
    target: &'a Option<Target>,
) -> Destination<'a> {
    let own_file = target.as_ref().filter(|target| target.pending.is_regular());
    Destination { writer, file: own_file.map(|target| &target.file) }
}

impl Archive {
    pub fn add_array(
        &mut self,
        writer: &mut dyn Write,
        name: String,
        settings: &WriteSettings,
        array: Produce<'_>,
    ) -> Result<()> {
        let settings = self.with_threads(settings.clone());
        self.add(writer, NewMember::array(name), &mut |sink| {
            array(&mut |values| values.write_file(&settings, sink))
        })
    }

    pub fn with_threads(&self, settings: WriteSettings) -> WriteSettings {
        let threads = if settings.threads.0 == 0 { self.threads } else { settings.threads };
        WriteSettings { threads, ..settings }
    }

    pub fn add_file(
        &mut self,
        writer: &mut dyn Write,
        file_name: String,
        contents: &mut dyn Read,
    ) -> Result<()> {
        self.add(writer, NewMember::file(file_name), &mut |sink| {
            let mut block = vec![0; BLOCK];
            let mut len = sys::file::fill(&mut block, |_, rest| contents.read(rest))?;
            // The file may well start with a header, such as an array's.
            sink.begin((len < BLOCK).then_some(len as u64), 4 << 10)?;
            while len == BLOCK {
                sink.put(&block)?;
                len = sys::file::fill(&mut block, |_, rest| contents.read(rest))?;
            }
            sink.put(&block[..len])
        })
    }

    /// Has `fill` begin the member and put all its bytes, and then ends it or takes it back.
    fn add(
        &mut self,
        writer: &mut dyn Write,
        mut member: NewMember,
        fill: &mut dyn FnMut(&mut MemberSink<'_>) -> Result<()>,
    ) -> Result<()> {
        self.check_name(&member.file_name)?;
        let mut sink = MemberSink { archive: self, writer, member: &mut member };
        fill(&mut sink).and_then(|()| sink.end()).map_err(|error| sink.fail(error))
    }

    /// Adds a member of another archive, whose bytes are `data`.
    pub(super) fn add_copy(
        &mut self,
        writer: &mut dyn Write,
        file_name: &str,
        entry: Entry<'_>,
        data: &dyn ReadAt,
    ) -> Result<()> {
        self.check_name(file_name)?;
        let to = &mut destination(writer, &self.target);
        let entry =
            self.container.copy(entry, data, to).inspect_err(|_| drop(self.container.abandon(to)));
        self.record(file_name.to_owned(), entry.map_err(|error| self.in_member(file_name, error))?);
        Ok(())
    }

    /// Lists a member that has been written.
    pub fn record(&mut self, file_name: String, entry: Vec<u8>) {
        self.unfinished.retain(|name| *name != file_name);
        if let Some(replaced) = self.by_file_name.insert(file_name, self.entries.len()) {
            self.entries[replaced] = None;
        }
        self.entries.push(Some(entry));
    }

    /// Takes out the member with exactly this name, and says whether there was one.
    pub fn remove(&mut self, file_name: &str) -> Result<bool> {
        let own = self.by_file_name.get(file_name).copied();
        if let Some(index) = own {
            if !self.target.as_ref().is_some_and(|target| target.pending.is_regular()) {
                let error = error!(
                    Name,
                    "the member is already written; only an archive at a path can take one back"
                );
                return Err(self.in_member(file_name, error));
            }
            self.by_file_name.remove(file_name);
            self.entries[index] = None;
        }
        let was_unfinished = self.unfinished.extract_if(.., |name| name == file_name).count() != 0;
        // Giving up a replacement keeps the member that it was to replace.
        if was_unfinished {
            return Ok(true);
        }
        let was_old = self.update.as_mut().is_some_and(|update| update.remove(file_name));
        Ok(own.is_some() || was_old)
    }

    pub fn finish(mut self, writer: &mut dyn Write) -> Result<()> {
        let unfinished = self.unfinished.first().map(|file_name| {
            let advice = "call its `finish`, or `remove` it";
            self.in_member(file_name, error!(Shape, "the member was dropped unfinished; {advice}"))
        });
        let place = self.place.clone();
        let finished = match self.target.take() {
            Some(target) => match unfinished {
                Some(error) => return Err(error),
                None => self.finish_at_path(target),
            },
            // The other members have already been written, so they get their directory even after
            // an error.
            None => self
                .write_directory(&mut Destination { writer, file: None })
                .and(unfinished.map_or(Ok(()), Err)),
        };
        finished.map_err(|error| error.at(&place))
    }

    pub(super) fn write_directory(&mut self, to: &mut Destination<'_>) -> Result<()> {
        let mut entries = self.entries.iter().flatten().map(Vec::as_slice);
        std::mem::take(&mut self.container).finish(
            &mut entries,
            self.comment.clone().unwrap_or_default(),
            to,
        )
    }

    pub fn check_name(&self, file_name: &str) -> Result<()> {
        // A ZIP header counts its name and extra fields in 16 bits.
        const MAX_BYTES: usize = 65_000;
        let refusal = if self.update.is_none() && self.by_file_name.contains_key(file_name) {
            error!(Name, "the archive already has a member with this name")
        } else if file_name.contains('\0') {
            error!(Name, "a name cannot hold a NUL, where NumPy would cut it short")
        } else if file_name.len() > MAX_BYTES {
            error!(Name, "a name cannot be longer than {MAX_BYTES} bytes")
        } else {
            return Ok(());
        };
        Err(self.in_member(file_name, refusal))
    }

    pub fn in_member(&self, file_name: &str, error: Error) -> Error {
        error.at(&Place { member: Some(shorten(key(file_name))), ..self.place.clone() })
    }
}
