//! Reading archives.

use std::fmt;
use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use ndarray::{ArrayBase, CowArray, DataOwned, Dimension};

use super::backing::Backing;
use super::directory::{Directory, Method, key};
use super::member::Unpacker;
use super::{Member, MemberReader};
use crate::element::{Element, ViewElement};
use crate::engine::threads::Threads;
use crate::engine::{Budget, Need, ReadSettings};
use crate::error::{Cause, ErrorDetail, Place, ReadNpyError, ReadNpzError, Result};
use crate::npy::{AnyArray, FromNpy, Input, NpyReader, Wanted, view_bytes};
use crate::sys::{self, Plain};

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
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct NpzReader<R> {
    backing: Backing<R>,
    directory: Directory,
    path: Option<PathBuf>,
    settings: ReadSettings,
}

impl NpzReader<File> {
    /// Opens an archive. Large members are then read on several threads.
    ///
    /// # Errors
    ///
    /// If the file cannot be opened, or is no ZIP archive.
    pub fn open<P: AsRef<Path>>(path: P) -> Result<Self, ReadNpzError> {
        Self::open_as(path.as_ref(), |file| {
            Ok(if sys::file::SHARED_READS {
                Backing::File(file)
            } else {
                Backing::Locked(Mutex::new(file))
            })
        })
    }

    /// Maps an archive into memory, so that [`view`](Self::view) can lend its members.
    ///
    /// # Safety
    ///
    /// As [`MappedArray::open`](crate::MappedArray::open): nothing may write to the file or shorten
    /// it while it is mapped.
    ///
    /// # Errors
    ///
    /// If the file cannot be mapped, or is no ZIP archive.
    #[cfg(feature = "mmap")]
    #[allow(unsafe_code)]
    pub unsafe fn map<P: AsRef<Path>>(path: P) -> Result<Self, ReadNpzError> {
        use sys::map::{LeftAlone, Mapping};
        Self::open_as(path.as_ref(), |file| {
            Ok(Backing::Mapped(Mapping::new(&file, false, LeftAlone)?))
        })
    }

    fn open_as(path: &Path, back: fn(File) -> Result<Backing<File>>) -> Result<Self, ReadNpzError> {
        let open = || {
            let mut file = File::open(path)?;
            let len = file.seek(SeekFrom::End(0))?;
            Self::start(back(file)?, len, Some(path.to_owned()))
        };
        open().map_err(|error| ReadNpzError::new(error.at_path(path)))
    }
}

impl<B: AsRef<[u8]>> NpzReader<Cursor<B>> {
    /// Opens an archive that is in memory, so that [`view`](Self::view) can lend its members.
    ///
    /// # Errors
    ///
    /// If the bytes are no ZIP archive.
    pub fn from_bytes(bytes: B) -> Result<Self, ReadNpzError> {
        let len = bytes.as_ref().len() as u64;
        let backing = Backing::Memory(Cursor::new(bytes), |cursor| cursor.get_ref().as_ref());
        Self::start(backing, len, None).map_err(ReadNpzError::new)
    }
}

impl<R: Read + Seek> NpzReader<R> {
    /// Opens an archive in any reader that can seek. It needs no buffering.
    ///
    /// # Errors
    ///
    /// If the reader fails, or holds no ZIP archive.
    pub fn new(mut reader: R) -> Result<Self, ReadNpzError> {
        let len = reader.seek(SeekFrom::End(0))?;
        Self::start(Backing::Locked(Mutex::new(reader)), len, None).map_err(ReadNpzError::new)
    }

    fn start(backing: Backing<R>, len: u64, path: Option<PathBuf>) -> Result<Self> {
        let directory = Directory::read(&&backing, len)?;
        Ok(Self { backing, directory, path, settings: ReadSettings::default() })
    }

    /// Sets the most threads for one read, as [`NpyReader::threads`] does.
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
    pub fn names(&mut self) -> Result<Vec<String>, ReadNpzError> {
        Ok(self.directory.file_names().iter().map(|name| key(name).to_owned()).collect())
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

    fn describe(&self, index: usize) -> Result<Member> {
        let entry = self.directory.entry(index)?;
        Ok(Member {
            file_name: self.directory.file_names()[index].to_string(),
            size: entry.size(),
            compressed_size: entry.compressed_size(),
            is_compressed: entry.compression() != zip::CompressionMethod::Stored,
            header: self.array_at(index).map(|npy| npy.query.header).map_err(ReadNpyError::new),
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
        self.with_index(name, |index| self.array_at(index)?.get(Wanted::All))
    }

    /// As [`read`](Self::read), with the signature that ndarray-npy has.
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read).
    pub fn by_name<S, D>(&mut self, name: &str) -> Result<ArrayBase<S, D>, ReadNpzError>
    where
        S::Elem: Element,
        S: DataOwned,
        D: Dimension,
    {
        self.read(name)
    }

    /// Reads the array that comes at `index` in archive order.
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read).
    pub fn by_index<S, D>(&mut self, index: usize) -> Result<ArrayBase<S, D>, ReadNpzError>
    where
        S::Elem: Element,
        S: DataOwned,
        D: Dimension,
    {
        self.array_at(index).and_then(|mut npy| npy.get(Wanted::All)).map_err(ReadNpzError::new)
    }

    /// Reads every array, in archive order, into a `Vec` of pairs or any map: `dict(npz)`. Folders
    /// and other files are passed over.
    ///
    /// # Errors
    ///
    /// If a member is damaged, or holds objects.
    pub fn read_all<C: FromIterator<(String, AnyArray)>>(&self) -> Result<C, ReadNpzError> {
        let read = |(index, name): (usize, &Arc<str>)| match self.array_at(index) {
            Err(error) if is_no_array(&error) => self.verify(index).err().map(Err),
            npy => Some(npy.and_then(|mut npy| Ok((key(name).to_owned(), npy.get(Wanted::All)?)))),
        };
        let arrays = self.directory.file_names().iter().enumerate().filter_map(read);
        arrays.collect::<Result<C>>().map_err(ReadNpzError::new)
    }

    /// Opens a member for all that [`NpyReader`] does: casts, fields, slices and batches.
    ///
    /// # Errors
    ///
    /// If there is no such member, or it has no valid header.
    pub fn array(&self, name: &str) -> Result<NpyReader<MemberReader<'_, R>>, ReadNpzError> {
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
            let (archive, index) = (self.backing.in_memory()?, self.directory.find(name)?);
            self.directory.method(index).ok().filter(|&method| method == Method::Stored)?;
            let extent = self.directory.extent(&&self.backing, index).ok()?;
            view_bytes(archive.get(extent.start as usize..)?.get(..extent.len as usize)?).ok()
        };
        // Whatever stands in the way, a read either gets round it or reports it.
        lend().map_or_else(|| self.read(name), |view| Ok(view.into()))
    }

    /// Opens any member, array or not, as a stream of its unpacked bytes.
    ///
    /// # Errors
    ///
    /// If there is no such member, or it cannot be unpacked.
    pub fn open_member(&self, name: &str) -> Result<MemberReader<'_, R>, ReadNpzError> {
        self.with_index(name, |index| self.member_at(index))
    }

    /// The unpacked bytes of any member, with the CRC checked: `npz.zip.read(name)`.
    ///
    /// # Errors
    ///
    /// If there is no such member, or it is damaged or cannot be unpacked.
    pub fn read_bytes(&self, name: &str) -> Result<Vec<u8>, ReadNpzError> {
        self.with_index(name, |index| {
            let (mut member, budget) = (self.member_at(index)?, &self.settings.budget);
            let (len, source) = (member.unpacker.len(), member.source());
            source.admit(Need { end: len, threaded: false, budget }, len)?;
            source.start_checksum();
            let bytes = read_vec(len, |bytes| source.read_at(0, bytes))?;
            source.verify(budget).map(|()| bytes)
        })
    }

    /// A member's bytes as they lie in the archive, for one that is packed by a method that this
    /// crate lacks. Nothing is checked.
    ///
    /// # Errors
    ///
    /// If there is no such member, or the archive ends inside it.
    pub fn read_compressed_bytes(&self, name: &str) -> Result<Vec<u8>, ReadNpzError> {
        self.with_index(name, |index| {
            let extent = self.directory.extent(&&self.backing, index)?;
            self.settings.budget.spend(extent.packed_len)?;
            read_vec(extent.packed_len, |bytes| extent.read_at(&&self.backing, 0, bytes))
        })
    }

    fn with_index<T>(
        &self,
        name: &str,
        work: impl FnOnce(usize) -> Result<T>,
    ) -> Result<T, ReadNpzError> {
        let outcome = self.directory.index_of(name).and_then(work);
        outcome.map_err(|error| ReadNpzError::new(error.at(&self.place(self.directory.find(name)))))
    }

    fn place(&self, index: Option<usize>) -> Place {
        let name = index.and_then(|index| self.directory.file_names().get(index));
        Place { path: self.path.clone(), member: name.map(|name| key(name).to_owned()) }
    }

    fn member_at(&self, index: usize) -> Result<MemberReader<'_, R>> {
        let (archive, place) = (&self.backing, self.place(Some(index)));
        let open = || Ok((self.directory.method(index)?, self.directory.extent(&archive, index)?));
        let (method, extent) = open().map_err(|error: ErrorDetail| error.at(&place))?;
        let budget = self.settings.budget.clone();
        Ok(MemberReader {
            unpacker: Unpacker::new(archive, extent, method),
            place,
            budget,
            position: 0,
        })
    }

    fn array_at(&self, index: usize) -> Result<NpyReader<MemberReader<'_, R>>> {
        let mut member = self.member_at(index)?;
        let place = std::mem::take(&mut member.place);
        let input = Input::through(member, MemberReader::source);
        NpyReader::start(input, place, self.settings.clone()).or_else(|error| {
            // Damage must not make an array pass for some other file.
            if is_no_array(&error) && self.directory.file_names()[index].ends_with(".npy") {
                self.verify(index)?;
            }
            Err(error)
        })
    }

    fn verify(&self, index: usize) -> Result<()> {
        let mut member = self.member_at(index)?;
        member.source().verify(&self.settings.budget).map_err(|error| error.at(&member.place))
    }
}

fn is_no_array(error: &ErrorDetail) -> bool {
    matches!(error.cause(), Cause::NotNpy | Cause::EndOfStream)
}

fn read_vec(len: u64, fill: impl FnOnce(&mut [u8]) -> Result<()>) -> Result<Vec<u8>> {
    Plain::NUMBER.build(usize::try_from(len).unwrap_or(usize::MAX), fill)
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
