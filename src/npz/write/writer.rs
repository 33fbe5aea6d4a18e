//! The public interface for writing an archive.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::Path;

use super::archive::Archive;
use super::compression::Compression;
use super::member_writer::MemberWriter;
use crate::element::WritableElement;
use crate::error::{Error, Place, Result, WriteNpzError, error};
use crate::npy::{WriteNpyExt, WriteOptions};
use crate::npz::NpzReader;
use crate::sys::Wait;
use crate::threads::Threads;

/// Writes arrays into an NPZ archive: NumPy's `np.savez` and `np.savez_compressed`.
///
/// The same arrays give the same bytes on every run and for any number of threads. Members may be
/// of any size. After a failed call the archive has the members that it had before, and can go on.
///
/// ```
/// use ndarray::array;
/// use ndnpy::{Compression, NpzWriter};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("model.npz");
///
/// let mut out = NpzWriter::create(&path)?.compression(Compression::deflate());
/// out.add_array("w", &array![[1f32, 2.0], [3.0, 4.0]])?;
/// out.add_array("classes", &["cat", "dog"])?;
/// out.add_array("step", &7i64)?;
/// out.set_comment(b"the best so far")?;
/// out.finish()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct NpzWriter<W: Write> {
    /// `None` once finished.
    open: Option<(W, Archive)>,
}

const OPEN: &str = "only `finish` and `drop` close a writer";

impl NpzWriter<File> {
    /// Starts an archive that takes the name `path` when [`finish`](Self::finish) succeeds. Until
    /// then, and if it is dropped unfinished, a file with that name stays as it is.
    ///
    /// # Errors
    ///
    /// If the file is read-only, or no file can be made in its folder.
    pub fn create<P: AsRef<Path>>(path: P) -> Result<Self, WriteNpzError> {
        Self::at_path(path.as_ref(), Archive::create)
    }

    /// Starts a change to the archive at `path`. What is added replaces a member with the same name.
    /// The other members are copied as they are, with their dates and comments, whatever their method.
    ///
    /// The change is all or nothing: the file stays as it is until [`finish`](Self::finish) succeeds.
    /// Updates that run at the same time all take effect, unless two change the same member, or the
    /// comment. The later `finish` then fails. It compares the archive with what this call found, so
    /// call this before you open the archive to read the values that you change.
    ///
    /// ```
    /// use ndnpy::{NpzReader, NpzWriter};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("run.npz");
    /// # let mut out = NpzWriter::create(&path)?;
    /// # ["weights", "loss", "scratch"].iter().try_for_each(|name| out.add_array(*name, &0))?;
    /// # out.finish()?;
    ///
    /// let mut npz = NpzWriter::update(&path)?;
    /// npz.add_array("loss", &[0.9, 0.5])?;
    /// npz.remove("scratch")?;
    /// npz.finish()?;
    /// assert_eq!(NpzReader::open(&path)?.names()?, ["weights", "loss"]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [`create`](Self::create), and if there is no archive at `path`.
    pub fn update<P: AsRef<Path>>(path: P) -> Result<Self, WriteNpzError> {
        Self::at_path(path.as_ref(), Archive::update)
    }

    fn at_path(path: &Path, start: fn(&Path) -> Result<Archive>) -> Result<Self, WriteNpzError> {
        let place = Place { path: Some(path.to_owned()), member: None };
        let open = || {
            let archive = Archive { place: place.clone(), ..start(path)? };
            let target = archive.target.as_ref().expect("an archive at a path has a target");
            Ok(Self { open: Some((target.file().try_clone()?, archive)) })
        };
        open().map_err(|error: Error| WriteNpzError::from(error.at(&place)))
    }

    /// Sets whether [`finish`](Self::finish) waits until an archive at a path is on the disk, as
    /// [`WriteOptions::sync`] does. By default it waits if it replaces a file, as an update does.
    #[must_use]
    pub fn sync(mut self, sync: bool) -> Self {
        if let Some(target) = &mut self.archive().target {
            target.wait = Wait::from_sync(sync);
        }
        self
    }
}

impl<W: Write> NpzWriter<W> {
    /// Starts an archive of stored members in any writer, which needs neither `Seek` nor buffering.
    /// Sizes follow each member, as when NumPy writes to a pipe. Dropping it finishes the archive,
    /// but cannot report an error.
    pub fn new(writer: W) -> Self {
        Self { open: Some((writer, Archive::default())) }
    }

    /// As [`new`](Self::new), with [`Compression::deflate`].
    #[cfg(feature = "compressed_npz")]
    pub fn new_compressed(writer: W) -> Self {
        Self::new(writer).compression(Compression::deflate())
    }

    /// Sets how the members that are added from now on are compressed.
    #[must_use]
    pub fn compression(mut self, compression: Compression) -> Self {
        self.archive().compression = compression;
        self
    }

    /// Sets the most threads for one member. Zero, the default, means one for each core, up to 16.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.archive().threads = Threads(threads);
        self
    }

    /// Adds an array, a slice, a scalar or a string. As in NumPy, `.npy` is always added to the name.
    ///
    /// # Errors
    ///
    /// If the name is taken, the writer fails, or a value does not fit a stated dtype.
    pub fn add_array<N, T>(&mut self, name: N, array: &T) -> Result<(), WriteNpzError>
    where
        N: Into<String>,
        T: WriteNpyExt + ?Sized,
    {
        self.add_array_with(name, array, &WriteOptions::new())
    }

    /// Adds an array in another dtype, byte order or memory order.
    ///
    /// # Errors
    ///
    /// As [`add_array`](Self::add_array) and [`WriteOptions::write`].
    pub fn add_array_with<N, T>(
        &mut self,
        name: N,
        array: &T,
        options: &WriteOptions,
    ) -> Result<(), WriteNpzError>
    where
        N: Into<String>,
        T: WriteNpyExt + ?Sized,
    {
        let (writer, archive) = self.parts();
        let added = archive.add_array(writer, name.into(), &options.settings, &|consume| {
            array.npy_values(consume)
        });
        added.map_err(WriteNpzError::from)
    }

    /// Starts an array of this whole shape, whose frames along the first axis come one by one. It can
    /// be far larger than memory.
    ///
    /// ```
    /// use ndarray::Array2;
    /// use ndnpy::{NpzWriter, WriteOptions};
    ///
    /// let mut npz = NpzWriter::new(Vec::new());
    /// let mut member = npz.start_array::<f32>("u", &[100, 5, 5])?;
    /// for step in 0..100 {
    ///     member.push(&Array2::from_elem((5, 5), step as f32))?;
    /// }
    /// member.finish()?;
    ///
    /// let six_characters = WriteOptions::new().dtype("U6".parse()?);
    /// let mut member = npz.start_array_with::<&str>("phases", &[2], &six_characters)?;
    /// member.push_batch(&["warm", "steady"])?;
    /// member.finish()?;
    /// npz.finish()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the name is taken, the shape is empty or overflows, or the writer fails. Text needs a stated
    /// width.
    pub fn start_array<A: WritableElement>(
        &mut self,
        name: impl Into<String>,
        shape: &[usize],
    ) -> Result<MemberWriter<'_, W, A>, WriteNpzError> {
        self.start_array_with(name, shape, &WriteOptions::new())
    }

    /// As [`start_array`](Self::start_array), storing frames in the dtype and byte order of `options`,
    /// under their cast. The order is always C. That method's example shows this one too.
    ///
    /// # Errors
    ///
    /// As [`start_array`](Self::start_array), and if no cast leads to the dtype.
    pub fn start_array_with<A: WritableElement>(
        &mut self,
        name: impl Into<String>,
        shape: &[usize],
        options: &WriteOptions,
    ) -> Result<MemberWriter<'_, W, A>, WriteNpzError> {
        let (writer, archive) = self.parts();
        MemberWriter::start(writer, archive, name.into(), shape, &options.settings)
            .map_err(WriteNpzError::from)
    }

    /// Adds any other file, under exactly this name: Python's `ZipFile.writestr`.
    ///
    /// # Errors
    ///
    /// If the name is taken, or the reader or the writer fails.
    pub fn add_file<N: Into<String>, R: Read>(
        &mut self,
        file_name: N,
        mut contents: R,
    ) -> Result<(), WriteNpzError> {
        let (writer, archive) = self.parts();
        archive.add_file(writer, file_name.into(), &mut contents).map_err(WriteNpzError::from)
    }

    /// Adds a member of another archive as it is, with its date and comment, whatever its method.
    /// Nothing is decompressed, so its CRC is copied and not checked. A name that stood only in ZIP's
    /// Unicode field, which Python 3.11 ignores, becomes the member's real name.
    ///
    /// ```
    /// use ndnpy::{NpzReader, NpzWriter};
    /// # let mut out = NpzWriter::new(Vec::new());
    /// # out.add_array("step", &7)?;
    /// # let old = NpzReader::from_bytes(out.finish()?)?;
    ///
    /// let mut npz = NpzWriter::new(Vec::new());
    /// npz.copy_member(&old, "step")?;
    /// assert_eq!(NpzReader::from_bytes(npz.finish()?)?.read::<i32>("step")?, 7);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If `from` has no such member or fails, the name is taken, or the writer fails.
    pub fn copy_member<R: Read + Seek>(
        &mut self,
        from: &NpzReader<R>,
        name: &str,
    ) -> Result<(), WriteNpzError> {
        let find = || {
            let index = from.directory.index_of(name)?;
            let entry = from.directory.entry(index)?;
            Ok((
                &from.directory.file_names()[index],
                entry,
                from.directory.locate(&from.storage, &entry)?,
            ))
        };
        let found = find().map_err(|error: Error| error.at(&from.place(from.directory.find(name))));
        let (writer, archive) = self.parts();
        found
            .and_then(|(file_name, entry, data)| archive.add_copy(writer, file_name, entry, &data))
            .map_err(WriteNpzError::from)
    }

    /// Takes out a member: one of the archive that is being [updated](NpzWriter::update), or one that
    /// was added or left unfinished here. A name finds a member as it does in [`NpzReader`].
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Name`](crate::ErrorKind::Name) if there is no such member, or it has already
    /// been written to the writer given to [`new`](Self::new), which cannot take bytes back.
    pub fn remove(&mut self, name: &str) -> Result<(), WriteNpzError> {
        let archive = self.archive();
        let mut remove = || {
            if archive.remove(name)? || archive.remove(&format!("{name}.npy"))? {
                return Ok(());
            }
            let missing = error!(Name, "there is no such member to remove")
                .with_io_kind(std::io::ErrorKind::NotFound);
            Err(archive.in_member(name, missing))
        };
        remove().map_err(WriteNpzError::from)
    }

    /// Sets the archive's comment.
    ///
    /// # Errors
    ///
    /// If it is longer than 65,535 bytes, or holds the bytes by which readers find an archive's end.
    pub fn set_comment(&mut self, comment: &[u8]) -> Result<(), WriteNpzError> {
        let looks_like_an_end =
            comment.windows(4).any(|bytes| bytes == crate::npz::records::END_SIGNATURE);
        if comment.len() > usize::from(u16::MAX) || looks_like_an_end {
            let error =
                error!(Archive, "a comment has at most 65,535 bytes, and no ZIP end signature");
            return Err(WriteNpzError::from(error));
        }
        self.archive().comment = Some(comment.to_vec());
        Ok(())
    }

    /// Completes the archive, flushes it, and gives the writer back.
    ///
    /// # Errors
    ///
    /// If the writer fails, the file cannot take its name, a member was dropped unfinished, or
    /// someone else has changed what this update changes.
    pub fn finish(mut self) -> Result<W, WriteNpzError> {
        let (mut writer, archive) = self.open.take().expect(OPEN);
        archive.finish(&mut writer).map(|()| writer).map_err(WriteNpzError::from)
    }

    fn archive(&mut self) -> &mut Archive {
        self.parts().1
    }

    pub(crate) fn parts(&mut self) -> (&mut W, &mut Archive) {
        let (writer, archive) = self.open.as_mut().expect(OPEN);
        (writer, archive)
    }
}

impl<W: Write> Drop for NpzWriter<W> {
    fn drop(&mut self) {
        if let Some((mut writer, archive)) =
            self.open.take().filter(|(_, archive)| archive.target.is_none())
        {
            let _ = archive.finish(&mut writer);
        }
    }
}

impl<W: Write> fmt::Debug for NpzWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut out = f.debug_struct("NpzWriter");
        if let Some((_, archive)) = &self.open {
            out.field("path", &archive.place.path).field("compression", &archive.compression);
        }
        out.finish_non_exhaustive()
    }
}
