//! Takes the code out of the manual's page, so that what runs is what the page shows.

use std::{env, fs, io, path::Path};

const PAGE: &str = "../../docs/other-crates.md";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={PAGE}");
    let page = fs::read_to_string(PAGE)?;
    let code: String = page.split("```").filter_map(|part| part.strip_prefix("rust")).collect();
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("Cargo sets it")).join("recipes.rs"), code)
}
