//! Writing arrays in any format, for `convert` and `concat`.

mod archive;
mod destination;
mod flags;
mod folder;
mod format;
mod job;
mod other_formats;

pub use destination::Destination;
pub use flags::{OrderFlag, Output};
pub use format::Format;
pub use job::{Action, Job, Source};
