//! One line of a file's listing.

use std::path::Path;

use ndnpy::{Header, Member};

use crate::formats::Layout;
use crate::terminal;

/// An array, or another member of an archive.
pub struct Entry {
    /// The member's name without `.npy`, or the file's without its extension.
    pub name: String,
    /// The array's header, or why there is none.
    pub header: Result<Header, String>,
    /// Its place in the listing, for the formats that find it by that.
    pub index: usize,
    /// `None` unless it is in a ZIP archive.
    pub member: Option<Member>,
    /// Whether another member has the same name, as `x` and `x.npy` do.
    pub is_ambiguous: bool,
}

impl Entry {
    pub fn new(index: usize, name: String, header: Result<Header, String>) -> Self {
        Self { name, header, index, member: None, is_ambiguous: false }
    }

    pub fn of_member(member: Member) -> Self {
        let why_not = || member.error().map(|error| terminal::message(error)).unwrap_or_default();
        let header = member.header().cloned().ok_or_else(why_not);
        let name = member.name().to_owned();
        Self { member: Some(member), ..Self::new(0, name, header) }
    }

    /// The name as it stands in the archive.
    pub fn file_name(&self) -> &str {
        self.member.as_ref().map_or(&self.name, Member::file_name)
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.file_name() == name
    }

    /// The name to show, which tells it from the other members.
    pub fn title(&self) -> &str {
        if self.is_ambiguous { self.file_name() } else { &self.name }
    }

    /// Names the entry and its file in a line of output.
    pub fn label(&self, path: &Path, layout: Layout) -> String {
        match layout {
            Layout::Single => terminal::escape(path.display()),
            _ => terminal::escape(format_args!("{}: {}", path.display(), self.title())),
        }
    }

    pub fn is_array(&self) -> bool {
        self.member.as_ref().is_none_or(Member::is_array)
    }

    pub fn has_objects(&self) -> bool {
        self.header.as_ref().is_ok_and(|header| header.dtype().has_objects())
    }

    pub fn is_compressed(&self) -> bool {
        self.member.as_ref().is_some_and(Member::is_compressed)
    }
}
