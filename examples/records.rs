//! Writes a table of records, and reads it back whole, in part and by column.

use ndnpy::{Cast, Element, NpyReader, read_npy, write_npy};

/// NumPy sees `[('name', '<U6'), ('stock', '<i4'), ('unit price', '<i4')]`.
#[derive(Element, Debug, PartialEq)]
struct Fruit {
    #[npy(dtype = "U6")]
    name: String,
    stock: i32,
    #[npy(rename = "unit price")]
    price: i32,
}

/// A struct may take only some of the fields, in any order.
#[derive(Element, Debug)]
struct Shelf {
    stock: i32,
    name: String,
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::temp_dir().join("ndnpy-fruit.npy");
    let table = vec![
        Fruit { name: "apple".into(), stock: 10, price: 50 },
        Fruit { name: "mango".into(), stock: 4, price: 120 },
    ];
    write_npy(&path, &table)?;

    let again: Vec<Fruit> = read_npy(&path)?;
    assert_eq!(again, table);
    let shelves: Vec<Shelf> = read_npy(&path)?;
    let prices: Vec<f64> =
        NpyReader::open(&path)?.field("unit price").cast(Cast::Lossless).read()?;
    println!("{shelves:?}\n{prices:?}");
    Ok(())
}
