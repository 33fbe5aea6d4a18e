//! The one place where what an input holds besides its arrays becomes a warning or a refusal.

use std::collections::HashSet;

use anyhow::{Result, bail};
use ndnpy::{Entry, Header, Layout, Loss};

use super::{Input, Origin, has_objects, stored};
use crate::error::in_context;
use crate::location::is_standard_stream;
use crate::terminal;

impl Input {
    /// The first thing in an archive that may hold arrays, but that NumPy cannot reach either.
    pub fn hidden(&self) -> Option<&Loss> {
        self.tree
            .losses()
            .iter()
            .find(|loss| matches!(loss, Loss::HiddenMember(_) | Loss::BytesBeforeArchive(_)))
    }

    /// Tells of what the file holds besides the entries that were `read`, and after these. Call it last,
    /// because it uses up a pipe.
    pub fn warnings<'a>(&self, read: impl IntoIterator<Item = &'a Entry>) -> Result<Vec<String>> {
        let path = self.path.display();
        let losses = self.tree.losses().iter().filter(|loss| !matches!(loss, Loss::Class(_)));
        let mut warnings: Vec<String> = losses.map(|loss| format!("{path}: {loss}")).collect();
        let mut seen = HashSet::new();
        for entry in read.into_iter().map(stored).filter(|entry| seen.insert(entry.file_name())) {
            let loss = match &self.origin {
                Origin::Pipe(pipe) => pipe.finish().map_err(|error| in_context(&path, error))?,
                _ => entry.loss(),
            };
            if let (Some(loss @ Loss::BytesAfterData(len)), Ok(header)) = (&loss, entry.header()) {
                let label = if self.stored_layout == Layout::Single {
                    path.to_string()
                } else {
                    self.label(entry)
                };
                let can_repair = entry.member().is_none() && !has_objects(entry);
                let advice = if can_repair { " If not, `npy repair` writes a new one" } else { "" };
                warnings.push(format!(
                    "{label}: {loss}{}; is the header right?{advice}",
                    as_rows(*len, header)
                ));
            }
        }
        let listed: HashSet<&str> = self
            .tree
            .entries()
            .iter()
            .map(Entry::name)
            .filter(|_| !self.notes.is_empty())
            .collect();
        for (name, note) in self
            .notes
            .iter()
            .filter(|(name, _)| seen.contains(&**name) || !listed.contains(&**name))
        {
            warnings.push(if name.is_empty() {
                format!("{path}: {note}")
            } else {
                format!("{path}: {name}: {note}")
            });
        }
        Ok(warnings.into_iter().map(terminal::escape).collect())
    }

    /// Prints the [`warnings`](Self::warnings).
    pub fn warn<'a>(&self, read: impl IntoIterator<Item = &'a Entry>) -> Result<()> {
        self.warnings(read)?.iter().for_each(terminal::warn);
        Ok(())
    }

    /// Fails if writing the input's entries over the input would lose something.
    pub fn check_replaceable(&self) -> Result<()> {
        if is_standard_stream(&self.path) {
            bail!("to convert a file onto itself, give its name in place of `-`");
        }
        let mut seen = HashSet::new();
        let mut stored =
            self.tree.entries().iter().map(stored).filter(|entry| seen.insert(entry.file_name()));
        let loss = match self.origin {
            Origin::OtherFormat => "all in it that is not an array",
            // A writer that has the file open would go on writing to the old, deleted one.
            _ if self.stored_layout == Layout::Series => {
                "it is a series, so any arrays that its writer has yet to add"
            }
            _ if stored.any(|entry| entry.loss().is_some()) => "bytes follow an array and",
            _ => return Ok(()),
        };
        bail!("{}: {loss} would be lost; write to another file", self.path.display())
    }
}

/// How many more rows `len` bytes would make. In Fortran order, data grows along the last axis.
fn as_rows(len: u64, header: &Header) -> String {
    let (row_shape, row) = match header.shape() {
        [others @ .., _] if header.fortran_order() => (others, "column"),
        [_, others @ ..] => (others, "row"),
        [] => (&[][..], "value"),
    };
    let row_len = row_shape
        .iter()
        .fold(header.dtype().item_size() as u64, |size, &len| size.saturating_mul(len as u64));
    match len.checked_div(row_len).filter(|_| !header.dtype().has_objects()) {
        None => String::new(),
        Some(1) => format!(", which would make 1 whole {row}"),
        Some(rows) => format!(", which would make {rows} whole {row}s"),
    }
}
