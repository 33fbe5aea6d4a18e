//! Opens the URL in its argument, for `servers.py`. For each line of input, a row's number, it prints
//! that row or the error.

use ndnpy::{Dataset, remote};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let dataset = Dataset::from_source(remote::open(&std::env::args().nth(1).ok_or("no URL")?)?)?;
    for line in std::io::stdin().lines() {
        match dataset.read_slice::<Vec<i64>>(ndarray::s![line?.parse::<usize>()?, ..]) {
            Ok(row) => println!("{row:?}"),
            Err(error) => println!("{error:#}"),
        }
    }
    Ok(())
}
