//! The shape of a GRIB field, and the order in which its points are stored.

use super::octets::set;
use crate::formats::scientific::Attributes;

const I_NEGATIVE: u8 = 0x80;
const J_POSITIVE: u8 = 0x40;
const BY_COLUMNS: u8 = 0x20;
const ALTERNATING: u8 = 0x10;

pub const FIRST_LATITUDE: &str = "latitudeOfFirstGridPointInDegrees";
pub const FIRST_LONGITUDE: &str = "longitudeOfFirstGridPointInDegrees";
pub const LAST_LATITUDE: &str = "latitudeOfLastGridPointInDegrees";
pub const LAST_LONGITUDE: &str = "longitudeOfLastGridPointInDegrees";
pub const POLE_LATITUDE: &str = "latitudeOfSouthernPoleInDegrees";
pub const POLE_LONGITUDE: &str = "longitudeOfSouthernPoleInDegrees";

#[derive(Clone, Copy)]
pub struct Grid {
    pub points: usize,
    /// Nj and Ni, if the points make a rectangle.
    rectangle: Option<[usize; 2]>,
    scanning: u8,
}

impl Grid {
    pub fn new(points: usize, rows: Option<u64>, columns: Option<u64>, scanning: u8) -> Self {
        let fits = |&(rows, columns): &(u64, u64)| points != 0 && rows * columns == points as u64;
        let rectangle = rows.zip(columns).filter(fits).map(|(j, i)| [j as usize, i as usize]);
        Self { points, rectangle, scanning }
    }

    pub fn shape(&self) -> Vec<usize> {
        self.rectangle.map_or(vec![self.points], Vec::from)
    }

    /// For each item of the array, the number of its point in the message. Every row runs the way
    /// that the first does.
    pub fn scan_order(self) -> impl Iterator<Item = usize> {
        let [rows, columns] = self.rectangle.unwrap_or([1, self.points]);
        let index = move |row: usize, column: usize| {
            let (line, along, len) = match self.scanning & BY_COLUMNS {
                _ if self.rectangle.is_none() => return column,
                0 => (row, column, columns),
                _ => (column, row, rows),
            };
            let is_reversed = self.scanning & ALTERNATING != 0 && line % 2 == 1;
            line * len + if is_reversed { len - 1 - along } else { along }
        };
        (0..rows).flat_map(move |row| (0..columns).map(move |column| index(row, column)))
    }
}

pub fn describe_direction(attributes: &mut Attributes, scanning: u8) {
    set(attributes, "iScansNegatively", u8::from(scanning & I_NEGATIVE != 0));
    set(attributes, "jScansPositively", u8::from(scanning & J_POSITIVE != 0));
}
