//! The types that a field of a struct can have.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, Hash};
use std::io::{Read, Seek, Write};
use std::ops::Deref;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use ndarray::{ArrayBase, ArrayRef, Data, DataOwned, Dimension};

use super::{FromNpz, Node, Slot, ToNpz};
use crate::element::{Element, WritableElement};
use crate::engine::plan::Cast;
use crate::error::{ReadNpzError, Result, WriteNpzError, error};
use crate::format::DType;
use crate::npy::{AnyArray, FlatArray, WriteNpyExt};
use crate::npz::{NpzReader, NpzWriter};

/// What a type becomes in an archive.
#[derive(Clone, Copy, PartialEq)]
pub enum Stored {
    /// A 0-d array. A `Vec` of these is one array too.
    Element,
    Array,
    Struct,
    /// A `Vec` or a map, with members for each item.
    Collection,
}

impl Stored {
    pub(super) fn is_one_member(self) -> bool {
        matches!(self, Self::Element | Self::Array)
    }

    const fn in_vec(self) -> Self {
        if matches!(self, Self::Element) { Self::Array } else { Self::Collection }
    }
}

/// A field's `#[npy(...)]`.
#[derive(Clone, Copy)]
pub struct Attributes {
    pub dtype: Option<&'static str>,
    pub cast: Option<Cast>,
}

impl Attributes {
    pub(super) fn dtype(self, stored: Stored) -> Result<Option<DType>> {
        if self.dtype.is_some() && stored == Stored::Struct {
            return Err(error!(DType, "a struct takes no `dtype`; its fields do"));
        }
        self.dtype.map(str::parse).transpose()
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read from an archive",
    note = "use an element, an array, a struct with `#[derive(Npz)]`, or a `Vec` or a map of those",
    note = "other fields take `#[npy(json)]` (feature `serde`) or `#[npy(skip)]`"
)]
pub trait ReadField<const IS_UNUSED: bool = false>: Sized {
    const STORED: Stored;

    fn read(node: Node<'_>) -> Result<Self>;

    fn read_vec(node: Node<'_>) -> Result<Vec<Self>> {
        node.list(Self::STORED, Self::read)
    }

    /// Whether Python's value, though not `None`, stands for none of this type.
    #[cfg(feature = "pickle")]
    fn is_missing(_value: &crate::Object) -> bool {
        false
    }
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written to an archive",
    note = "use an element, an array, a struct with `#[derive(Npz)]`, or a `Vec` or a map of those",
    note = "other fields take `#[npy(json)]` (feature `serde`) or `#[npy(skip)]`"
)]
pub trait WriteField<const IS_UNUSED: bool = false> {
    const STORED: Stored;

    fn write(&self, slot: Slot<'_>) -> Result<()>;

    fn write_slice(items: &[Self], slot: Slot<'_>) -> Result<()>
    where
        Self: Sized,
    {
        slot.list(items, Self::STORED, Self::write)
    }
}

pub trait ReadStruct: Sized {
    fn read_fields(node: Node<'_>) -> Result<Self>;
}

pub trait WriteStruct {
    fn write_fields(&self, slot: Slot<'_>) -> Result<()>;
}

/// A struct that derives both `Element` and `Npz` is a record where it is a field. Neither derive can see
/// the other, so `Npz` has the compiler run this test, and if it is true implements the field traits only
/// with `IS_UNUSED`.
pub mod precedence {
    /// `Test::<T>::IS_ELEMENT` is the inherent constant where that applies, and otherwise the trait's.
    pub struct Test<T>(T);

    impl<T: crate::WritableElement> Test<T> {
        pub const IS_ELEMENT: bool = true;
    }

    pub trait Otherwise {
        const IS_ELEMENT: bool = false;
    }

    impl<T> Otherwise for Test<T> {}
}

impl<A: Element> ReadField for A {
    const STORED: Stored = Stored::Element;

    fn read(node: Node<'_>) -> Result<Self> {
        node.array()
    }

    fn read_vec(node: Node<'_>) -> Result<Vec<Self>> {
        node.array()
    }

    #[cfg(feature = "pickle")]
    fn is_missing(value: &crate::Object) -> bool {
        value.dataset().is_ok_and(|npy| matches!(npy.read::<Option<A>>(), Ok(None)))
    }
}

impl<A: WritableElement> WriteField for A {
    const STORED: Stored = Stored::Element;

    fn write(&self, slot: Slot<'_>) -> Result<()> {
        slot.array(self)
    }

    fn write_slice(items: &[Self], slot: Slot<'_>) -> Result<()> {
        slot.array(items)
    }
}

macro_rules! read_as_array {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> $crate::structs::ReadField for $type {
            const STORED: $crate::structs::Stored = $crate::structs::Stored::Array;

            fn read(node: $crate::structs::Node<'_>) -> Result<Self> {
                node.array()
            }
        }
    )*};
}
#[cfg(any(feature = "ndarray-0_15", feature = "ndarray-0_16"))]
pub(crate) use read_as_array;

read_as_array! {
    [A: Element, S: DataOwned<Elem = A>, D: Dimension] ArrayBase<S, D>;
    [A: Element] FlatArray<Vec<A>>;
    [] AnyArray;
}

macro_rules! write_as_array {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<$($generics)*> $crate::structs::WriteField for $type {
            const STORED: $crate::structs::Stored = $crate::structs::Stored::Array;

            fn write(&self, slot: $crate::structs::Slot<'_>) -> Result<()> {
                slot.array(self)
            }
        }
    )*};
}
#[cfg(any(feature = "ndarray-0_15", feature = "ndarray-0_16"))]
pub(crate) use write_as_array;

write_as_array! {
    [A: WritableElement, S: Data<Elem = A>, D: Dimension] ArrayBase<S, D>;
    [A: WritableElement, S: Data<Elem = A>, D: Dimension] &ArrayBase<S, D>;
    [A: WritableElement, D: Dimension] &ArrayRef<A, D>;
    [A: WritableElement, V: Deref<Target = [A]>] FlatArray<V>;
    [T: WriteNpyExt + ?Sized] Rc<T>;
    [T: WriteNpyExt + ?Sized] Arc<T>;
    [] AnyArray;
    [] &AnyArray;
}

impl<T: ReadField> ReadField for Vec<T> {
    const STORED: Stored = T::STORED.in_vec();

    fn read(node: Node<'_>) -> Result<Self> {
        T::read_vec(node)
    }
}

macro_rules! write_as_slice {
    ($($type:ty),*) => {$(
        impl<T: WriteField> WriteField for $type {
            const STORED: Stored = T::STORED.in_vec();

            fn write(&self, slot: Slot<'_>) -> Result<()> {
                T::write_slice(self, slot)
            }
        }
    )*};
}
write_as_slice!(Vec<T>, &Vec<T>, &[T], Box<[T]>);

/// A map is both a field and a whole archive.
macro_rules! map {
    ($type:ty, [$($hasher:ident)?], $($key_bounds:tt)*) => {
        impl<K: From<String> + $($key_bounds)*, T: ReadField $(, $hasher: BuildHasher + Default)?> ReadField for $type {
            const STORED: Stored = Stored::Collection;

            fn read(node: Node<'_>) -> Result<Self> {
                node.entries()
            }
        }

        impl<K: From<String> + $($key_bounds)*, T: ReadField $(, $hasher: BuildHasher + Default)?> FromNpz for $type {
            fn from_npz<R: Read + Seek>(npz: &NpzReader<R>) -> Result<Self, ReadNpzError> {
                Node::read_archive(npz, <Self as ReadField>::read)
            }

            fn npy_read_path(path: &Path) -> Result<Self, ReadNpzError> {
                Node::read_path(path, <Self as ReadField>::read)
            }
        }

        impl<K: AsRef<str>, T: WriteField $(, $hasher)?> WriteField for $type {
            const STORED: Stored = Stored::Collection;

            fn write(&self, slot: Slot<'_>) -> Result<()> {
                slot.entries(self)
            }
        }

        impl<K: AsRef<str>, T: WriteField $(, $hasher)?> ToNpz for $type {
            fn to_npz<W: Write>(&self, npz: &mut NpzWriter<W>) -> Result<(), WriteNpzError> {
                Slot::write_archive(npz, |slot| slot.entries(self))
            }
        }
    };
}
map!(BTreeMap<K, T>, [], Ord);
map!(HashMap<K, T, H>, [H], Eq + Hash);
