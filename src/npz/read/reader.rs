//! The public interface for reading an archive.

use std::fmt;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;

use ndarray::{CowArray, Dimension};

use super::directory::Directory;
use super::member::MemberSource;
use super::storage::Storage;
use super::{Member, MemberReader};
use crate::budget::Budget;
use crate::element::ViewElement;
use crate::engine::ReadSettings;
use crate::engine::plan::Cast;
use crate::error::{Error, ErrorKind, Place, ReadNpzError, Result};
use crate::npy::read::read_once;
use crate::npy::{AnyArray, Dataset, FromNpy, view_bytes};
use crate::npz::names::key;
use crate::npz::records::{ENCRYPTED, STORED};
use crate::source::ReadAt;
use crate::sys::Plain;
use crate::threads::Threads;

/// Reads the arrays in an NPZ archive: the `NpzFile` that NumPy's `np.load` returns.
///
/// A name finds the member with exactly that name, or else the one with `.npy` added. A member that
/// is damaged or no array never blocks the others. Methods that take `&self` can be called from
/// several threads at once.
///
/// ```
/// use ndarray::{Array1, Array2, array, s};
/// use ndnpy::{Cast, NpzReader, NpzWriter};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("model.npz");
/// # let mut out = NpzWriter::create(&path)?;
/// # out.add_array("w", &array![[1f32, 2.0], [3.0, 4.0]])?;
/// # out.add_array("step", &7i64)?;
/// # out.finish()?;
///
/// let mut npz = NpzReader::open(&path)?;
/// let w: Array2<f32> = npz.by_name("w")?;
/// let step: i64 = npz.read("step")?;
/// let row: Array1<f64> = npz.array("w")?.cast(Cast::Lossless).read_slice(s![0, ..])?;
/// assert_eq!((step, row), (7, array![1.0, 2.0]));
///
/// // What `np.load` would pass over in silence.
/// assert_eq!((npz.hidden_members().len(), npz.prefix_len(), npz.comment()), (0, 0, &b""[..]));
///
/// // One cast for all members.
/// let npz = npz.cast(Cast::Checked);
/// assert_eq!(npz.read::<u8>("step")?, 7);
/// let file: Option<std::fs::File> = npz.into_inner();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct NpzReader<R> {
    pub(in crate::npz) storage: Storage<R>,
    pub(in crate::npz) directory: Directory,
    /// Whether the storage is a source of the caller's, which must keep its size.
    pub(super) is_watched: bool,
    pub(crate) path: Option<PathBuf>,
    pub(crate) settings: ReadSettings,
}

impl<R: Read + Seek> NpzReader<R> {
    /// Allows values to be converted as they are read, as [`Dataset::cast`](crate::Dataset::cast) does, in all members.
    #[must_use]
    pub fn cast(mut self, cast: Cast) -> Self {
        self.settings.rules.cast = cast;
        self
    }

    /// Sets the most threads for one read, as [`Dataset::threads`](crate::Dataset::threads) does.
    #[must_use]
    pub fn threads(mut self, threads: usize) -> Self {
        self.settings.threads = Threads(threads);
        self
    }

    /// Caps the bytes that all reads of all members together may produce, for an archive that you
    /// do not trust. Bytes that are inflated only to be skipped count too.
    #[must_use]
    pub fn max_bytes(mut self, bytes: u64) -> Self {
        self.settings.budget = Budget::new(bytes);
        self
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        self.directory.file_names().len()
    }

    /// Whether there are no members.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether a member has this name: `name in npz`.
    pub fn contains(&self, name: &str) -> bool {
        self.directory.find(name).is_some()
    }

    /// The names of the members in archive order, without `.npy`: `npz.files`.
    ///
    /// # Errors
    ///
    /// None. The signature is that of ndarray-npy.
    pub fn names(&self) -> Result<Vec<String>, ReadNpzError> {
        Ok(self.directory.file_names().iter().map(|name| key(name).to_owned()).collect())
    }

    /// The file name of each member that a later one with the same name hides. As in NumPy, only the
    /// last of them can be read.
    pub fn hidden_members(&self) -> impl ExactSizeIterator<Item = &str> {
        self.directory.hidden()
    }

    /// The number of bytes before the first member. They are no part of the archive, but may be an
    /// earlier one: calling `np.savez` twice on one open file leaves that.
    pub fn prefix_len(&self) -> u64 {
        self.directory.prefix_len()
    }

    #[cfg(feature = "pickle")]
    pub(crate) fn suffix_len(&self) -> u64 {
        let suffix = self.directory.suffix();
        suffix.end - suffix.start
    }

    pub(crate) fn file_name(&self, index: usize) -> &str {
        &self.directory.file_names()[index]
    }

    pub(crate) fn file_names(&self) -> impl Iterator<Item = (&str, &str)> {
        self.directory.file_names().iter().map(|name| (&**name, key(name)))
    }

    /// The archive's comment. ZIP does not say how it is encoded.
    pub fn comment(&self) -> &[u8] {
        self.directory.comment()
    }

    /// Lists the members in archive order with their dtypes, shapes and sizes, from headers alone.
    pub fn members(&self) -> impl Iterator<Item = Member> + '_ {
        (0..self.len()).filter_map(|index| self.describe(index).ok())
    }

    /// One line of that listing: Python's `ZipFile.getinfo`.
    ///
    /// # Errors
    ///
    /// If there is no such member.
    pub fn member(&self, name: &str) -> Result<Member, ReadNpzError> {
        self.with_index(name, |index| self.describe(index))
    }

    pub(crate) fn describe(&self, index: usize) -> Result<Member> {
        let entry = self.directory.entry(index)?;
        let array = self.array_at(index);
        let in_place = |array: &Dataset<MemberReader<'_, R>>| {
            array.check_len().ok()?;
            Some(array.input().member.stored_at()? + array.data_offset())
        };
        Ok(Member {
            file_name: self.directory.file_names()[index].to_string(),
            size: entry.len,
            compressed_size: entry.compressed_len,
            method: entry.method,
            data_offset: array.as_ref().ok().and_then(in_place),
            header: array.map(|npy| npy.header().clone()),
        })
    }

    /// Reads a member as an array, a `Vec`, a scalar, a string or an [`AnyArray`], and checks its
    /// CRC: `npz[name]`.
    ///
    /// # Errors
    ///
    /// [`ReadNpzError::NotFound`] if there is no such member, [`ReadNpzError::Zip`] if it is
    /// damaged, and [`ReadNpzError::Npy`] if it holds another type.
    pub fn read<T: FromNpy>(&self, name: &str) -> Result<T, ReadNpzError> {
        self.with_index(name, |index| self.read_at(index))
    }

    /// Reads every array, in archive order, into a `Vec` of pairs or any map: `dict(npz)`. Folders
    /// and other files are passed over.
    ///
    /// # Errors
    ///
    /// If a member is damaged, or holds objects.
    pub fn read_all<C: FromIterator<(String, AnyArray)>>(&self) -> Result<C, ReadNpzError> {
        let read = |(index, name): (usize, &Arc<str>)| match self.read_at(index) {
            Err(error) if is_no_array(&error) => self.verify(index).err().map(Err),
            array => Some(array.map(|array| (key(name).to_owned(), array))),
        };
        let arrays = self.directory.file_names().iter().enumerate().filter_map(read);
        arrays.collect::<Result<C>>().map_err(ReadNpzError::from)
    }

    /// Opens a member for all that a [`Dataset`] does: casts, fields, slices and batches.
    ///
    /// # Errors
    ///
    /// If there is no such member, or it has no valid header.
    pub fn array(&self, name: &str) -> Result<Dataset<MemberReader<'_, R>>, ReadNpzError> {
        self.with_index(name, |index| self.array_at(index))
    }

    /// Borrows a member where it can, and copies it where it must. Borrowing skips the CRC.
    ///
    /// It can if the archive came from `from_bytes` or `map`, and the member is stored, in native
    /// byte order and aligned. NumPy leaves most members misaligned; this crate aligns them all.
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read).
    pub fn view<A: ViewElement, D: Dimension>(
        &self,
        name: &str,
    ) -> Result<CowArray<'_, A, D>, ReadNpzError> {
        let lend = || {
            let archive = self.storage.in_memory()?;
            let entry = self.directory.entry(self.directory.find(name)?).ok()?;
            let is_plain = entry.method == STORED && entry.flags & ENCRYPTED == 0;
            let window = self.directory.locate(archive, &entry).ok()?;
            let bytes = archive.get(window.start() as usize..)?.get(..window.len() as usize)?;
            view_bytes(bytes).ok().filter(|_| is_plain && entry.len == entry.compressed_len)
        };
        // Whatever stands in the way, a read either gets round it or reports it.
        lend().map_or_else(|| self.read(name), |view| Ok(view.into()))
    }

    /// Opens any member, array or not, as a stream of its uncompressed bytes.
    ///
    /// # Errors
    ///
    /// If there is no such member, or it cannot be decompressed.
    pub fn open_member(&self, name: &str) -> Result<MemberReader<'_, R>, ReadNpzError> {
        self.with_index(name, |index| self.member_at(index))
    }

    /// The uncompressed bytes of any member, with the CRC checked: `npz.zip.read(name)`.
    ///
    /// # Errors
    ///
    /// If there is no such member, or it is damaged or cannot be decompressed.
    pub fn read_bytes(&self, name: &str) -> Result<Vec<u8>, ReadNpzError> {
        self.with_index(name, |index| {
            let mut reader = self.member_at(index)?;
            let len = reader.member.len();
            reader.charge(len)?;
            Plain::NUMBER.build(usize::try_from(len).unwrap_or(usize::MAX), |bytes| {
                reader.read_next(bytes).map(drop)
            })
        })
    }

    /// A member's bytes as they lie in the archive, for one that is compressed by a method that this
    /// crate lacks. Nothing is checked.
    ///
    /// # Errors
    ///
    /// If there is no such member, or the archive ends inside it.
    pub fn read_compressed_bytes(&self, name: &str) -> Result<Vec<u8>, ReadNpzError> {
        self.with_index(name, |index| {
            let window = self.directory.locate(&self.storage, &self.directory.entry(index)?)?;
            self.settings.budget.spend(window.len())?;
            window.to_vec()
        })
    }

    pub(crate) fn with_index<T>(
        &self,
        name: &str,
        work: impl FnOnce(usize) -> Result<T>,
    ) -> Result<T, ReadNpzError> {
        let outcome = self.directory.index_of(name).and_then(work);
        outcome
            .map_err(|error| ReadNpzError::from(error.at(&self.place(self.directory.find(name)))))
    }

    pub(crate) fn place(&self, index: Option<usize>) -> Place {
        let name = index.and_then(|index| self.directory.file_names().get(index));
        Place { path: self.path.clone(), member: name.map(|name| key(name).to_owned()) }
    }

    pub(crate) fn member_at(&self, index: usize) -> Result<MemberReader<'_, R>> {
        let place = self.place(Some(index));
        let member = self.directory.entry(index).and_then(|entry| {
            MemberSource::open(&self.storage, &self.directory, &entry, &self.settings.budget)
        });
        Ok(MemberReader {
            member: member.map_err(|error| error.at(&place))?,
            watched: self.is_watched.then_some((&self.storage, self.directory.archive_len())),
            place,
            budget: self.settings.budget.clone(),
            threads: self.settings.threads,
            position: 0,
            checksum: None,
        })
    }

    pub(crate) fn array_at(&self, index: usize) -> Result<Dataset<MemberReader<'_, R>>> {
        let mut member = self.member_at(index)?;
        let place = std::mem::take(&mut member.place);
        Dataset::start(member, place, self.settings.clone())
            .map_err(|error| self.unless_damaged(index, error))
    }

    pub(super) fn read_at<T: FromNpy>(&self, index: usize) -> Result<T> {
        let mut member = self.member_at(index)?;
        let place = std::mem::take(&mut member.place);
        read_once(&member, place, self.settings.clone(), T::from_part)
            .map_err(|error| self.unless_damaged(index, error))
    }

    /// Damage must not make an array pass for some other file.
    pub(super) fn unless_damaged(&self, index: usize, error: Error) -> Error {
        let is_suspect =
            is_no_array(&error) && self.directory.file_names()[index].ends_with(".npy");
        is_suspect.then(|| self.verify(index).err()).flatten().unwrap_or(error)
    }

    pub(crate) fn verify(&self, index: usize) -> Result<()> {
        self.member_at(index)?.verify()
    }
}

fn is_no_array(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::NotNpy | ErrorKind::EndOfStream)
}

impl<R> fmt::Debug for NpzReader<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members = self.directory.file_names();
        f.debug_struct("NpzReader")
            .field("path", &self.path)
            .field("members", &members)
            .finish_non_exhaustive()
    }
}
