//! `npy info`

use std::io::Write;

use indicatif::HumanBytes;
use ndnpy::{Header, Member};
use serde_json::{Value, json};

use crate::entry::Entry;
use crate::input::Input;
use crate::location::Location;
use crate::options::OpenOptions;
use crate::sparse::{self, Description};
use crate::terminal::{self, escape, tuple};
use crate::{Failure, Result, Status};

#[derive(clap::Args)]
pub struct Args {
    #[arg(required = true, value_name = "FILE")]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    files: Vec<Location>,
    /// Print a JSON list with an object for each array
    #[arg(long)]
    json: bool,
    /// Print the attributes
    #[arg(long)]
    attrs: bool,
    #[command(flatten)]
    opening: OpenOptions,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    if args.attrs {
        let attributes = crate::formats::attributes(&args.files[0], &args.opening)?;
        let file = args.files[0].display().to_string();
        writeln!(out, "{}", json!([{ "file": file, "attributes": attributes }]))?;
        return Ok(Status::Success);
    }
    let mut status = Status::Success;
    let mut rows =
        vec![["name", "dtype", "shape", "order", "size", "compression"].map(String::from).to_vec()];
    let (mut objects, mut matrices) = (Vec::new(), Vec::new());
    for path in &args.files {
        let mut input = match args.opening.open(path) {
            Ok(input) => input,
            Err(error) => {
                status = terminal::report(&error);
                continue;
            }
        };
        // The header of a pickle that cannot be read is still worth listing.
        let unopened = input.open_dicts(&[]).err();
        let (entries, mut has_failed) = (input.entries(), false);
        let matrix = Description::of(&input);
        matrices
            .extend(matrix.iter().map(|it| format!("{}: {}", escape(path.display()), it.text())));
        for entry in &entries {
            if let (Err(why), true) = (&entry.header, entry.is_array()) {
                // The library's message already names the member.
                let place = entry.member.is_none().then(|| input.label(entry) + ": ");
                status = terminal::report(&Failure::msg(place.unwrap_or_default() + why));
                has_failed = true;
            }
            let cut_short = entry.header.as_ref().ok().and_then(|_| input.check_whole(entry).err());
            if let Some(error) = &cut_short {
                (status, has_failed) = (terminal::report(error), true);
            }
            if args.json {
                let cut_short = cut_short.map(|error| terminal::message(&error));
                objects.push(object(&input, entry, matrix.as_ref(), cut_short));
            } else if args.files.len() == 1 && input.has_members() {
                rows.push(row(escape(entry.title()), entry));
            } else {
                rows.push(row(input.label(entry), entry));
            }
        }
        if let (Some(error), false) = (unopened, has_failed) {
            terminal::warn(terminal::message(&error));
        }
        // As in the other commands, an error takes the place of any warnings.
        if !has_failed && let Err(error) = input.warn(&entries) {
            status = terminal::report(&error);
        }
    }
    if args.json {
        writeln!(out, "{}", crate::json::text(&Value::from(objects)))?;
    } else if rows.len() > 1 || status == Status::Success {
        terminal::write_table(out, &rows)?;
        matrices.iter().try_for_each(|line| writeln!(out, "{line}"))?;
    }
    Ok(status)
}

fn order(header: &Header) -> &'static str {
    if header.fortran_order() { "F" } else { "C" }
}

/// The bytes of the data, or of the whole member if that is a pickle or no array.
fn size(entry: &Entry) -> Option<u64> {
    let data_len =
        entry.header.as_ref().ok().filter(|_| !entry.has_objects()).map(Header::data_len);
    data_len.or(entry.member.as_ref().map(Member::size))
}

fn row(name: String, entry: &Entry) -> Vec<String> {
    const LONGEST_DTYPE: usize = 120;
    let [dtype, shape, order] = match &entry.header {
        Ok(header) => {
            let dtype = match header.dtype().to_string() {
                long if long.len() > LONGEST_DTYPE => {
                    format!("record of {} fields", header.dtype().fields().len())
                }
                dtype => {
                    header.dtype().ml_dtypes_name().map_or_else(|| escape(dtype), String::from)
                }
            };
            [dtype, tuple(header.shape()), order(header).into()]
        }
        Err(_) => {
            [if entry.is_array() { "unreadable" } else { "no array" }, "-", "-"].map(String::from)
        }
    };
    let compression = match &entry.member {
        Some(member) if member.is_compressed() => {
            format!("compressed to {}", HumanBytes(member.compressed_size()))
        }
        Some(_) => "stored".into(),
        None => "-".into(),
    };
    vec![
        name,
        dtype,
        shape,
        order,
        size(entry).map_or("-".into(), |size| HumanBytes(size).to_string()),
        compression,
    ]
}

fn object(
    input: &Input,
    entry: &Entry,
    matrix: Option<&Description>,
    cut_short: Option<String>,
) -> Value {
    let matrix = matrix.filter(|_| sparse::is_part(entry)).map(|it| {
        json!({"format": it.format, "shape": it.shape, "dtype": it.dtype.to_string(), "stored": it.stored})
    });
    let header = entry.header.as_ref().ok();
    json!({
        "file": input.path.to_string_lossy(),
        "name": input.has_members().then_some(&entry.name),
        "dtype": header.map(|header| header.dtype().to_string()),
        "shape": header.map(Header::shape),
        "order": header.map(order),
        "size": size(entry),
        "compressed_size": entry.member.as_ref().filter(|member| member.is_compressed()).map(Member::compressed_size),
        "error": entry.header.as_ref().err().or(cut_short.as_ref()),
        "sparse": matrix,
    })
}
