//! ndarray-npy's two ways to read a member.

use std::io::{Read, Seek};

use super::NpzReader;
use crate::error::ReadNpzError;

/// Both methods, for a result of this type.
macro_rules! methods {
    ($(#[$attribute:meta])* <$($parameter:ident $(= $default:ty)?),*> -> $array:ty where $($bounds:tt)*) => {
        $(#[$attribute])*
        impl<R: Read + Seek> NpzReader<R> {
            /// As [`read`](Self::read), with the type parameters that ndarray-npy has.
            ///
            /// # Errors
            ///
            /// As [`read`](Self::read).
            pub fn by_name<$($parameter $(= $default)?),*>(&mut self, name: &str) -> Result<$array, ReadNpzError>
            where
                $($bounds)*
            {
                self.read(name)
            }

            /// Reads the array that comes at `index` in archive order.
            ///
            /// # Errors
            ///
            /// As [`read`](Self::read).
            pub fn by_index<$($parameter $(= $default)?),*>(&mut self, index: usize) -> Result<$array, ReadNpzError>
            where
                $($bounds)*
            {
                Ok(self.read_at(index)?)
            }
        }
    };
}

#[cfg(not(any(feature = "ndarray-0_15", feature = "ndarray-0_16")))]
methods! {
    <S, D> -> ndarray::ArrayBase<S, D>
    where S: ndarray::DataOwned<Elem: crate::Element>, D: ndarray::Dimension
}

// Programs both name `S` and `D`, and leave them to be inferred from the result. With several versions
// of ndarray, only a third parameter allows both. Its default lets a call leave it out, to be inferred.
#[cfg(any(feature = "ndarray-0_15", feature = "ndarray-0_16"))]
methods! {
    #[allow(invalid_type_param_default)]
    <S, D, T = crate::AnyArray> -> T
    where (S, D): PartsOf<T>, T: crate::FromNpy
}

/// The storage and the dimension of an owned array `T`, in any version of ndarray.
#[cfg(any(feature = "ndarray-0_15", feature = "ndarray-0_16"))]
pub trait PartsOf<T> {}

#[cfg(any(feature = "ndarray-0_15", feature = "ndarray-0_16"))]
impl<S: ndarray::DataOwned, D> PartsOf<ndarray::ArrayBase<S, D>> for (S, D) {}
