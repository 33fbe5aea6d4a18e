//! Counting differences, and describing the largest.

use ndarray::{ArrayD, Order};
use ndnpy::Object;
use serde_json::{Map, Value};

use super::tolerance::Difference;
use crate::blocks::{fastest_axes_first, index_at};
use crate::json;

pub struct Tally {
    shape: Vec<usize>,
    /// Of equal differences, the first in this order is reported.
    order: Order,
    differing: usize,
    worst: Difference,
    /// Counted in `order`.
    worst_position: usize,
    /// Its index, where the values are only some of an array's.
    located: Option<Vec<usize>>,
}

impl Tally {
    pub fn new(shape: &[usize], order: Order) -> Self {
        Self {
            shape: shape.to_vec(),
            order,
            differing: 0,
            worst: Difference::NONE,
            worst_position: 0,
            located: None,
        }
    }

    pub fn has_differences(&self) -> bool {
        self.differing != 0
    }

    /// Adds a part of the array, whose first item has the index `origin`.
    pub fn add(&mut self, part: &ArrayD<Difference>, origin: &[usize]) {
        let in_order = if self.order.is_column_major() { part.t() } else { part.view() };
        let (mut worst, mut worst_number, mut number) = (Difference::NONE, 0, 0);
        in_order.iter().for_each(|&difference| {
            if difference > worst {
                (worst, worst_number) = (difference, number);
            }
            self.differing += usize::from(difference.counts);
            number += 1;
        });

        let within = index_at(worst_number, part.shape(), self.order);
        let mut position = 0;
        for axis in fastest_axes_first(self.shape.len(), self.order).rev() {
            position = position * self.shape[axis] + origin[axis] + within[axis];
        }
        if worst > self.worst || (worst == self.worst && position < self.worst_position) {
            (self.worst, self.worst_position) = (worst, position);
        }
    }

    /// Tells where in their array the values were, after all have been added.
    pub fn locate_among<'a>(&mut self, mut indices: impl Iterator<Item = &'a [usize]>) {
        self.located = indices.nth(self.worst_position).map(<[usize]>::to_vec);
    }

    fn worst_index(&self) -> Vec<usize> {
        self.located.clone().unwrap_or(index_at(self.worst_position, &self.shape, self.order))
    }

    /// The number of values, how many differ, and the largest error with its index.
    pub fn json(&self) -> Map<String, Value> {
        let index = self.worst_index();
        let entries = [
            ("count", self.shape.iter().product::<usize>().into()),
            ("differing", self.differing.into()),
            ("max_error", json::float(self.worst.error)),
            ("index", (self.worst != Difference::NONE).then_some(index).into()),
        ];
        entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
    }

    pub fn summary(&self) -> String {
        let count: usize = self.shape.iter().product();
        if self.worst == Difference::NONE {
            return match count {
                1 => "the one value is equal".into(),
                _ => format!("all {count} values are equal"),
            };
        }
        let which = match self.worst.error {
            _ if !self.worst.is_known => "an object whose class cannot be compared is".into(),
            0.0 => "the first is".into(),
            f64::MAX => "the largest error is over 1e+308".into(),
            error => format!("the largest error is {}", Object::Float(error)),
        };
        let index = self.worst_index();
        format!("{} of {count} values differ; {which} at {index:?}", self.differing)
    }
}
