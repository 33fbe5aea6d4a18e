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
mod damage;
mod deflate;
mod faults;
mod fixtures;
mod large;
mod ndarray_npy_idioms;
mod numbers;
mod objects;
mod records;
mod round_trips;
#[cfg(unix)]
mod saves;
mod slices;
mod text;
mod time;
mod views;
