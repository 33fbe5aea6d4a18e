//! Writes archives at the limits of ZIP, for `zip_limits.py`: `PATH file|pipe stored|deflated MEMBERS
//! BYTES`. A member of so many bytes comes first, and then that many small ones. The zip crate reads
//! the result back.

use std::fs::File;

use ndnpy::{Compression, NpzWriter};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [path, target, method, members, bytes] = &arguments[..] else {
        return Err("five arguments".into());
    };
    let (members, mut left) = (members.parse::<usize>()?, bytes.parse::<usize>()? - 128);
    let npz = if target == "pipe" {
        NpzWriter::new(File::create(path)?)
    } else {
        NpzWriter::create(path)?
    };
    let mut npz = npz.compression(if method == "stored" {
        Compression::stored()
    } else {
        Compression::deflate()
    });

    let (mut large, ones) = (npz.start_array::<u8>("large", &[left])?, vec![1; 1 << 20]);
    while left != 0 {
        let len = left.min(ones.len());
        large.push_batch(&ones[..len])?;
        left -= len;
    }
    large.finish()?;
    (0..members).try_for_each(|number| npz.add_array(number.to_string(), &(number as i64)))?;
    npz.finish()?;

    let mut zip = zip::ZipArchive::new(File::open(path)?)?;
    let lens =
        (0..zip.len()).map(|index| std::io::copy(&mut zip.by_index(index)?, &mut std::io::sink()));
    println!("{} {}", members + 1, lens.sum::<std::io::Result<u64>>()?);
    assert_eq!(zip.len(), members + 1);
    let last: i64 = ndnpy::NpzReader::open(path)?.read(&(members - 1).to_string())?;
    assert_eq!(last as usize, members - 1);
    Ok(())
}
