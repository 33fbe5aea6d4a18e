//! Tests of the public interface, a file for each topic. Expected values come from the fixtures,
//! which NumPy wrote.

#[macro_use]
mod support;

mod any;
mod appender;
#[cfg(feature = "npz-methods")]
mod archive_methods;
mod archive_reading;
mod archive_writing;
#[cfg(target_os = "linux")]
mod cached_rows;
mod casts;
mod cut_archives;
mod damage;
mod datasets;
mod deflate;
mod descrs;
mod errors;
mod faults;
mod file_starts;
mod fixtures;
mod inflate;
mod interrupts;
mod joins;
mod large;
mod limits;
mod long_doubles;
mod missing_values;
mod named_values;
mod narrow_types;
mod ndarray_npy_idioms;
mod nested_structs;
mod numbers;
mod objects;
mod odd_files;
#[cfg(any(feature = "ndarray-0_15", feature = "ndarray-0_16"))]
mod older_ndarray;
mod packed;
mod pickle_limits;
mod python_values;
mod records;
mod recovery;
mod replacing;
mod round_trips;
mod rounding;
mod rows;
mod run_time_dtypes;
mod saves;
mod slice_writer;
mod slices;
mod sources;
mod sparse;
mod streamed_members;
mod structs;
mod text;
mod time;
mod trees;
mod unpickling;
mod updates;
mod views;
mod windows;
