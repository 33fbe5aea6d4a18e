//! The formats that the library does not read. Each lists [`Foreign`](foreign::Foreign) arrays: a dtype,
//! a shape and the bytes of the items. They then make a tree, as NumPy's files do.

pub mod csv;
pub mod detect;
mod dtypes;
mod fits;
pub mod foreign;
mod grib;
mod hdf5;
mod netcdf;
pub mod packed;
pub mod pipe;
#[cfg(feature = "remote")]
pub mod remote;
pub mod safetensors;
mod scalar;
pub mod scientific;
mod slabs;
