//! Two folders, file by file.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::ErrorKind::BrokenPipe;
use std::path::Path;

use anyhow::{Context, Result};

use super::report::Report;
use super::verdict::Verdict;
use crate::blocks::same_bytes;
use crate::location::Location;
use crate::{error, folder, terminal};

/// Files with the same path go to `compare_files` if they hold arrays, and otherwise must have the same bytes.
pub fn compare(
    folders: [&Path; 2],
    report: &mut Report<'_>,
    compare_files: impl Fn(&Location, &Location, &mut Report<'_>) -> Result<()>,
) -> Result<()> {
    let [in_a, in_b] = folders.map(folder::files);
    let [in_a, in_b] = [in_a?, in_b?].map(BTreeSet::from_iter);
    for file in in_a.union(&in_b) {
        report.begin_file(folder::member_name(file));
        let [a, b] = folders.map(|folder| Location::from(&*folder.join(file)));
        let only_in = |folder: &Path| Verdict::different(format!("only in {}", folder.display()));
        let compared = match (in_a.contains(file), in_b.contains(file)) {
            (true, false) => report.add("", only_in(folders[0])),
            (false, _) => report.add("", only_in(folders[1])),
            _ => folder::check_is_regular(&a).and(folder::check_is_regular(&b)).and_then(|()| {
                match folder::holds_arrays(file) {
                    true => compare_files(&a, &b, report),
                    false => report.add("", compare_bytes(&a, &b)?),
                }
            }),
        };
        match compared {
            Err(error) if error::io_kind(&error) == Some(BrokenPipe) => return Err(error),
            Err(error) => {
                report.status = terminal::report(&error.context(file.display().to_string()))
            }
            Ok(()) => {}
        }
    }
    Ok(())
}

fn compare_bytes(a: &Path, b: &Path) -> Result<Verdict> {
    let [a, b] = [a, b].map(|path| File::open(path).with_context(|| path.display().to_string()));
    Ok(Verdict::of_bytes(same_bytes(a?, b?)?))
}
