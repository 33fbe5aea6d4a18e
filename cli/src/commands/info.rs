//! `npy info`

use std::io::Write;

use anyhow::Result;
use indicatif::HumanBytes;
use ndnpy::{AnySparse, Entry, Header, Member, Unfold};
use serde_json::{Value, json};

use crate::input::{Input, has_objects};
use crate::location::Location;
use crate::options::OpenOptions;
use crate::terminal::{self, Status, escape, tuple};
use crate::{folder, json, matrix};

#[derive(clap::Args)]
pub struct Args {
    /// Files, or folders of them
    #[arg(required = true, value_name = "FILE")]
    #[arg(value_hint = clap::ValueHint::AnyPath)]
    files: Vec<Location>,
    /// Print a JSON list with an object for each array, or with --attrs for each file
    #[arg(long)]
    json: bool,
    /// Print the attributes, header cards or metadata that give the numbers their meaning
    #[arg(long)]
    attrs: bool,
    #[command(flatten)]
    opening: OpenOptions,
}

/// What is printed once all files have been seen.
#[derive(Default)]
struct Listing {
    has_one_file: bool,
    rows: Vec<Vec<String>>,
    /// What follows the table.
    lines: Vec<String>,
    objects: Vec<Value>,
}

pub fn run(args: &Args, out: &mut dyn Write) -> Result<Status> {
    let (files, mut status) = folder::expand(&args.files);
    let has_one_file = matches!(&args.files[..], [only] if !folder::is_folder(only));
    let mut listing = Listing { has_one_file, ..Listing::default() };
    for path in &files {
        let listed = Input::open(path, &args.opening).and_then(|input| listing.add(input, args));
        status = status.max(listed.unwrap_or_else(|error| terminal::report(&error)));
    }
    if args.json {
        json::write(&listing.objects, out)?;
        writeln!(out)?;
    } else if !listing.rows.is_empty() || status == Status::Success {
        listing.rows.insert(
            0,
            ["name", "dtype", "shape", "order", "size", "compression"].map(String::from).to_vec(),
        );
        terminal::write_table(out, &listing.rows)?;
        listing.lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
    }
    Ok(status)
}

impl Listing {
    fn add(&mut self, mut input: Input, args: &Args) -> Result<Status> {
        // The header of a pickle that cannot be read is still worth listing.
        let unopened = input.tree.unfold(Unfold::Dicts, |_| true).err();
        let (entries, matrices) = (input.entries(), input.tree.sparse_matrices());
        let (path, mut status) = (escape(input.path.display()), Status::Success);
        self.lines.extend(matrices.iter().map(|own| format!("{path}: {}", matrix::describe(own))));
        for entry in &entries {
            let error = entry.check_len().err().map(anyhow::Error::from);
            if let Some(error) = error.as_ref().filter(|_| entry.is_array()) {
                status = terminal::report(error);
            }
            if !args.json {
                let is_alone = self.has_one_file && input.has_members();
                self.rows.push(row(
                    if is_alone { escape(entry.unique_name()) } else { input.label(entry) },
                    entry,
                ));
            } else if !args.attrs {
                let matrix = matrices.iter().find(|own| matrix::has_part(own, entry));
                self.objects.push(object(
                    &input,
                    entry,
                    matrix,
                    error.as_ref().map(terminal::message),
                ));
            }
        }
        if args.attrs {
            self.add_attributes(&input);
        }
        // As in the other commands, an error takes the place of any warnings.
        if status == Status::Success {
            unopened.into_iter().for_each(|error| terminal::warn(terminal::message(&error.into())));
            input.warn(entries)?;
        }
        Ok(status)
    }

    fn add_attributes(&mut self, input: &Input) {
        self.objects
            .push(json!({"file": input.path.to_string_lossy(), "attributes": input.attributes}));
        for (name, attributes) in &input.attributes {
            let owner = if name.is_empty() { String::new() } else { format!(": {name}") };
            self.lines
                .extend([String::new(), escape(format_args!("{}{owner}", input.path.display()))]);
            let pairs = attributes.as_object().into_iter().flatten();
            self.lines.extend(pairs.map(|(key, value)| escape(format_args!("  {key} = {value}"))));
        }
    }
}

fn order(header: &Header) -> &'static str {
    if header.fortran_order() { "F" } else { "C" }
}

/// The bytes of the data, or of the whole member if that is a pickle or no array.
fn size(entry: &Entry) -> Option<u64> {
    let data_len = entry.header().ok().filter(|_| !has_objects(entry)).map(Header::data_len);
    data_len.or(entry.member().map(Member::size))
}

fn row(name: String, entry: &Entry) -> Vec<String> {
    const LONGEST_DTYPE: usize = 120;
    let [dtype, shape, order] = match entry.header() {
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
    let compression = match entry.member() {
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
    matrix: Option<&AnySparse>,
    error: Option<String>,
) -> Value {
    let matrix = matrix.map(|own| {
        let (dtype, stored) = matrix::values(own);
        json!({"format": own.format(), "shape": own.shape(), "dtype": dtype, "stored": stored})
    });
    let header = entry.header().ok();
    json!({
        "file": input.path.to_string_lossy(),
        "name": input.has_members().then_some(entry.name()),
        "dtype": header.map(|header| header.dtype().to_string()),
        "shape": header.map(Header::shape),
        "order": header.map(order),
        "size": size(entry),
        "compressed_size": entry.member().filter(|member| member.is_compressed()).map(Member::compressed_size),
        "error": error,
        "sparse": matrix,
    })
}
