//! Reads and writes NumPy's `.npy` and `.npz` files as [`ndarray`] arrays.
//!
//! ```
//! use ndarray::{Array2, Axis};
//! use ndnpy::{NpzWriter, read_npy};
//! # let folder = tempfile::tempdir()?;
//! # let bundle = folder.path().join("results.npz");
//!
//! let x: Array2<f32> = read_npy("fixtures/example.npy")?;
//! assert_eq!(x.dim(), (4, 3));
//!
//! let mut out = NpzWriter::create(bundle)?;
//! out.add_array("sums", &x.sum_axis(Axis(0)))?;
//! out.add_array("note", "summed over rows")?;
//! out.finish()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Where to look
//!
//! | To | Use | In NumPy |
//! |---|---|---|
//! | load or save a file | [`read_npy`], [`write_npy`] | `np.load`, `np.save` |
//! | use any reader or writer | [`ReadNpyExt`], [`WriteNpyExt`] | the same, on a file object |
//! | see the header, cast, or read a slice, rows or a column | [`NpyReader`] | `mmap_mode`, `astype` |
//! | go through a file larger than memory | [`Dataset::batches`] | |
//! | serve shuffled rows from shards, on disk or in a bucket | [`Dataset`] | `mmap_mode`, `np.concatenate` |
//! | read from a source of your own | [`ReadAt`] | |
//! | load a dtype that you do not know | [`AnyArray`] | `np.load` |
//! | store another dtype or order | [`WriteOptions`] | `astype` |
//! | read or write an archive | [`NpzReader`], [`NpzWriter`] | `np.load`, `np.savez` |
//! | load or save a struct, a map or a sparse matrix | [`read_npz`], [`write_npz`] | `scipy.sparse.load_npz` |
//! | fill one file from many threads or processes | [`SliceWriter`] | `open_memmap` |
//! | pass data to another crate than ndarray | [`FlatArray`] | |
//! | save rows from an iterator | [`WriteOptions::save_rows`] | |
//! | grow a file frame by frame | [`NpyAppender`] | |
//! | use bytes or a mapped file in place | [`ViewNpyExt`], `MappedArray` | `open_memmap` |
//! | stop a long call, as on Ctrl-C | [`interruptible`] | |
//! | list any NumPy file by name, saved dicts included | `Tree` | `np.load` |
//! | read pickled objects without running them | `Dataset::unpickle`, `read_object` | `allow_pickle` |
//!
//! [`Element`](trait@Element) lists the Rust type for each dtype.
//!
//! # What to expect
//!
//! - **Reads are strict.** Only byte order is converted, unless you allow a [`Cast`].
//! - **Writes are NumPy's.** An `.npy` file has the bytes that `np.save` gives.
//! - **Saves are all or nothing.** A full disk, an error or a kill leaves the earlier file whole.
//! - **Bad input is an error** that names the file, the cause and, where there is one, the call that
//!   would work. For files that you do not trust, also set [`Dataset::max_bytes`].
//!
//! # Features
//!
#![doc = include_str!("../docs/features.md")]
#![cfg_attr(not(feature = "npz"), allow(rustdoc::broken_intra_doc_links))]

// Each module imports only from those before it.
mod cast;

mod error;

mod interrupt;

mod geometry;

mod sys;

mod threads;

mod atomic_file;

mod budget;

mod format;

mod source;

#[cfg(feature = "compressed_npz")]
mod deflate;

mod engine;

mod element;

mod npy;

mod print;

#[cfg(feature = "pickle")]
mod pickle;

#[cfg(feature = "npz")]
mod npz;

#[cfg(feature = "remote")]
pub mod remote;

#[cfg(feature = "remote")]
mod awaited;

mod join;

mod slice_text;

#[cfg(all(feature = "npz", feature = "pickle"))]
mod tree;

#[cfg(feature = "npz")]
mod structs;

#[cfg(feature = "npz")]
mod sparse;

#[cfg(any(feature = "ndarray-0_15", feature = "ndarray-0_16"))]
mod older_ndarray;

pub use atomic_file::AtomicFile;
pub use cast::{Assume, Cast};
/// [`Element`](trait@Element), by the name that ndarray-npy has for it.
pub use element::Element as ReadableElement;
/// [`ViewElement`], by the name that ndarray-npy has for mutable views.
pub use element::ViewElement as ViewMutElement;
pub use element::{
    ByteString, DateTime64, Element, TimeDelta64, ViewElement, WritableElement, units,
};
pub use error::{
    Error, ErrorKind, FoundShape, Hint, ReadNpyError, TimeError, ViewNpyError, WriteNpyError,
};
#[cfg(feature = "npz")]
pub use error::{ReadNpzError, WriteNpzError};
pub use format::{BaseUnit, ByteOrder, DType, Field, Header, Kind, TimeUnit};
pub use interrupt::interruptible;
/// The version of ndarray that this crate is built on, for a program that has another or none.
pub use ndarray;
#[doc(no_inline)]
pub use ndarray::Order;
/// A struct becomes a NumPy record, and a newtype becomes whatever its field is.
///
/// ```
/// use ndnpy::{Element, ReadNpyExt, WriteNpyExt};
///
/// #[derive(Element, Debug, PartialEq)]
/// struct Stock {
///     #[npy(dtype = "U6")]
///     name: String,
///     #[npy(rename = "unit price")]
///     price: i32,
///     at: [f32; 2],
/// }
///
/// let table = vec![Stock { name: "apel".into(), price: 5000, at: [0.5, 1.5] }];
/// let mut file = Vec::new();
/// table.write_npy(&mut file)?;
/// assert_eq!(Vec::<Stock>::read_npy(&file[..])?, table);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A struct may take some of a table's fields, in any order, by name or title. The fields of a
/// tuple struct are `f0`, `f1` and so on. Records are written packed. Each field must have a dtype:
///
/// ```compile_fail,E0277
/// #[derive(ndnpy::Element)]
/// struct Grade(char);
/// ```
///
/// | Attribute | On | Meaning |
/// |---|---|---|
/// | `rename = "..."` | a field | Its name in the file. |
/// | `dtype = "..."` | a field | How it is stored, such as `"U6"`, `"S12"` or `">i2"`. A value that does not fit is an error, except that floats round. That dtype reads back without a cast. |
/// | `crate = "..."` | the struct | The path of this crate, if it is only reachable through a re-export. A rename in Cargo.toml needs no attribute. |
#[cfg(feature = "derive")]
pub use ndnpy_derive::Element;
/// A struct becomes an archive with a member for each field, through [`FromNpz`] and [`ToNpz`].
///
/// ```
/// use ndarray::{Array1, Array2};
/// use ndnpy::{Npz, read_npz, write_npz};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("checkpoint.npz");
///
/// #[derive(Npz, Debug, PartialEq)]
/// struct Checkpoint {
///     weights: Array2<f32>,
///     #[npy(rename = "global step")]
///     step: i64,
///     note: String,
///     mask: Option<Array1<bool>>,
/// }
///
/// let saved = Checkpoint { weights: Array2::eye(3), step: 7, note: "warm".into(), mask: None };
/// write_npz(&path, &saved)?;
/// let loaded: Checkpoint = read_npz(&path)?;
/// assert_eq!(loaded, saved);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// | A field that is | Becomes |
/// |---|---|
/// | an array, an element, a `Vec` of elements or an [`AnyArray`] | one member |
/// | another such struct | members under its name, as `optimiser/rate` |
/// | a `Vec` of those structs, of arrays or of `Vec`s | `layers/0/w`, `layers/1/w` and so on; a gap is an error |
/// | a `HashMap` or `BTreeMap` with text keys | `scores/f1` |
/// | an `Option` around the whole field | nothing, for `None` |
///
/// A value that has no member, such as an empty map, is stored as an empty array. Members without a
/// field are ignored. In an [update](NpzWriter::update) they stay, unless they lie in a `Vec` or a map,
/// which is replaced whole. With the feature `pickle`, any level may also be a pickled dict, list or
/// dataclass. An update makes members of such a dict's keys, also of those without a field.
///
/// | Attribute of a field | Meaning |
/// |---|---|
/// | `rename`, `dtype` | As for [`Element`](derive@Element), whose `crate` applies here too. |
/// | `cast = "round"` | The [`Cast`] for reading it and all under it, in place of the reader's: `exact`, `lossless`, `checked`, `round` or `lossy`. |
/// | `default`, `default = "path"` | If it is missing, it is `Default::default()`, or what that function gives. |
/// | `skip` | It is neither written nor read, and has its default. |
/// | `json` | It goes through serde, as text that Python's `json.loads` reads. JSON has no NaN or infinity, so those fail the save. This takes the feature `serde`. |
///
/// Any other field does not compile:
///
/// ```compile_fail,E0277
/// #[derive(ndnpy::Npz)]
/// struct Run {
///     folder: std::path::PathBuf,
/// }
/// ```
#[cfg(all(feature = "derive", feature = "npz"))]
pub use ndnpy_derive::Npz;
pub use npy::{
    AnyArray, AnyView, Arrays, Batches, Dataset, Destination, FlatArray, Frame, FrameItem, FromNpy,
    Input, LazyArray, NpyAppender, NpyReader, ReadNpyExt, Row, SliceWriter, ViewMutNpyExt,
    ViewNpyExt, WriteNpyExt, WriteOptions, create_new_npy, read_npy, write_npy, write_zeroed_npy,
};
#[cfg(feature = "mmap")]
pub use npy::{MappedArray, MappedArrayMut};
#[cfg(feature = "npz")]
pub use npz::{Compression, Member, MemberReader, MemberWriter, NpzReader, NpzWriter};
#[cfg(feature = "pickle")]
pub use pickle::{Instance, Object, Record};
pub use print::PrintOptions;
pub use slice_text::numpy_slice;
pub use source::{ReadAt, Window};
#[cfg(feature = "npz")]
pub use sparse::{Indices, SparseElement, SparseMatrix, SparseParts};
#[cfg(feature = "npz")]
pub use structs::{FromNpz, ToNpz, read_npz, write_npz};
#[cfg(all(feature = "npz", feature = "pickle"))]
pub use {
    sparse::{AnySparse, SparseEntries},
    tree::{Entry, Layout, Loss, Tree, Unfold},
};

/// For the code that the derive writes. Not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::element::{Decoder, Encoder, Form, Widths};
    #[cfg(feature = "npz")]
    pub use crate::structs::{
        Attributes, Node, ReadField, ReadStruct, Slot, Stored, WriteField, WriteStruct, precedence,
    };
    #[cfg(feature = "serde")]
    pub use {crate::structs::Json, serde::Serialize, serde::de::DeserializeOwned};

    /// A chain of `+` over thousands of fields would overflow the compiler's stack.
    pub const fn sum(mut terms: &[usize]) -> usize {
        let mut total = 0;
        while let [first, rest @ ..] = terms {
            total += *first;
            terms = rest;
        }
        total
    }
}

/// Has `cargo test` compile the Rust in the manual.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/archives.md")]
#[cfg_attr(feature = "remote", doc = include_str!("../docs/datasets.md"))]
#[doc = include_str!("../docs/dtypes.md")]
#[doc = include_str!("../docs/migrating.md")]
#[doc = include_str!("../docs/python-values.md")]
#[doc = include_str!("../docs/recipes.md")]
mod manual {}
