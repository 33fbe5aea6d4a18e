//! Tests of the public interface, a file for each topic. Expected values come from the fixtures,
//! which NumPy wrote.

#[macro_use]
mod support;

mod any;
mod appender;
mod archive_reading;
mod archive_writing;
mod casts;
#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "cli")]
mod command_concat;
#[cfg(feature = "cli")]
mod command_convert;
#[cfg(feature = "cli")]
mod command_csv;
#[cfg(feature = "cli")]
mod command_diff;
#[cfg(feature = "cli")]
mod command_formats;
#[cfg(feature = "cli")]
mod command_interface;
#[cfg(feature = "cli")]
mod command_plot;
#[cfg(feature = "cli")]
mod command_repair;
#[cfg(feature = "cli")]
mod command_series;
#[cfg(feature = "cli")]
mod command_show;
#[cfg(feature = "cli")]
mod command_sparse;
#[cfg(feature = "cli")]
mod command_values;
mod damage;
mod datasets;
mod deflate;
mod descrs;
mod errors;
mod faults;
mod fixtures;
mod foreign;
mod inflate;
mod large;
mod limits;
mod long_doubles;
mod ndarray_npy_idioms;
mod numbers;
mod objects;
mod odd_files;
mod pickle_limits;
mod python_values;
mod records;
mod replacing;
mod round_trips;
mod saves;
mod slice_writer;
mod slices;
mod sources;
mod sparse;
mod streamed_members;
mod structs;
mod text;
mod time;
mod unpickling;
mod updates;
mod views;
