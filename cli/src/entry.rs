//! One line of a file's listing.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use ndnpy::{Header, Member};

use crate::formats::Layout;
use crate::terminal;
use crate::values::Location;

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
    /// `None` unless it is a value inside a pickle.
    pub location: Option<Location>,
}

impl Entry {
    pub fn new(index: usize, name: String, header: Result<Header, String>) -> Self {
        Self { name, header, index, member: None, is_ambiguous: false, location: None }
    }

    pub fn of_member(member: Member) -> Self {
        let why_not = || {
            member
                .error()
                .map(|error| {
                    terminal::message(
                        &ndnpy::Error::within(error)
                            .cloned()
                            .map_or(anyhow::anyhow!("{error}"), Into::into),
                    )
                })
                .unwrap_or_default()
        };
        let header = member.header().cloned().ok_or_else(why_not);
        let name = member.name().to_owned();
        Self { member: Some(member), ..Self::new(0, name, header) }
    }

    /// The name as it stands in the archive.
    pub fn file_name(&self) -> &str {
        self.member.as_ref().map_or(&self.name, Member::file_name)
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.names().any(|own| own == name)
    }

    /// The names that choose it. A value in a saved dict is also chosen by the dicts around it.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let slashes = self.name.match_indices('/').filter(|_| self.location.is_some());
        [&*self.name, self.file_name()].into_iter().chain(slashes.map(|(at, _)| &self.name[..at]))
    }

    /// Whether it is what macOS's Finder adds to an archive that it makes.
    pub fn is_from_finder(&self) -> bool {
        !self.is_array() && self.file_name().starts_with("__MACOSX/")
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

/// The names of a listing so far.
#[derive(Default)]
pub struct UniqueNames {
    taken: HashSet<String>,
    uses: HashMap<String, usize>,
}

impl UniqueNames {
    /// A name that is used again becomes `name#2`, `name#3` and so on.
    pub fn add(&mut self, name: String) -> String {
        let mut unique = name.clone();
        while !self.taken.insert(unique.clone()) {
            let number = self.uses.entry(name.clone()).or_insert(1);
            *number += 1;
            unique = format!("{name}#{number}");
        }
        unique
    }
}
