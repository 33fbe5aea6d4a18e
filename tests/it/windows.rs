//! Runs of rows, many at a time.

use fastrand::Rng;
use ndarray::{Array1, Array2, Array3, ArrayView2, Axis, Order, s};
use ndnpy::{Cast, Dataset, ErrorKind, WriteOptions};

use crate::datasets::{contained, sharded};
use crate::support::{folder, npy, numbered, rounds, saved, saved_with};

fn stacked(matrix: ArrayView2<'_, u32>, starts: &[usize], width: usize) -> Array3<u32> {
    Array3::from_shape_fn((starts.len(), width, matrix.ncols()), |(window, row, column)| {
        matrix[[starts[window] + row, column]]
    })
}

/// At random, repeated, or evenly spaced in either direction, which the engine takes for a slice.
fn starts(rng: &mut Rng, last: usize) -> Vec<usize> {
    let (count, step) = (rng.usize(..7), rng.usize(1..4));
    match rng.u8(..4) {
        0 => (0..=last).step_by(step).take(count).collect(),
        1 => (0..=last).rev().step_by(step).take(count).collect(),
        2 => vec![rng.usize(..=last); count],
        _ => (0..count).map(|_| rng.usize(..=last)).collect(),
    }
}

#[test]
fn windows_of_joined_shards_are_slices_of_the_whole() {
    for seed in 0..rounds(150) {
        let (mut rng, folder) = (Rng::with_seed(seed), folder());
        let matrix = numbered(rng.usize(1..60), rng.usize(1..4));
        let step = [1, -1, 2][rng.usize(..3)];
        let dataset =
            sharded(&matrix, &mut rng, &folder).slice(s![..;step, ..]).cast(Cast::Lossless);
        let matrix = matrix.slice(s![..;step, ..]);
        for _ in 0..5 {
            let width = rng.usize(..=matrix.nrows());
            let starts = starts(&mut rng, matrix.nrows() - width);
            let expected = stacked(matrix, &starts, width);
            let mut same = Array3::<u32>::zeros(expected.dim());
            dataset.read_windows_into(&starts, &mut same).unwrap();
            assert_eq!(same, expected, "seed {seed}");
            let mut wide = Array3::<f64>::zeros(expected.t().dim()).reversed_axes();
            dataset.read_windows_into(&starts, &mut wide).unwrap();
            assert_eq!(wide, expected.mapv(f64::from), "seed {seed}");
        }
    }
}

#[test]
fn windows_that_overlap_read_from_every_source() {
    let (matrix, mut rng) = (numbered(40, 2), Rng::with_seed(1));
    for order in [Order::C, Order::F] {
        let file = saved_with(&WriteOptions::new().order(order), &matrix);
        each_source!(&file, |open| {
            for _ in 0..rounds(30) {
                let width = rng.usize(1..12);
                let starts = starts(&mut rng, 40 - width);
                let mut out = Array3::<u32>::zeros((starts.len(), width, 2));
                open().read_windows_into(&starts, &mut out).unwrap();
                assert_eq!(out, stacked(matrix.view(), &starts, width), "{starts:?}");
            }
        });
    }
}

#[test]
fn long_windows_overlap_across_chunks() {
    let (tokens, folder) = (Array1::from_iter(0..700_000u32), folder());
    for container in [0, 4, 5, 7] {
        let dataset: Dataset =
            contained(&saved(&tokens), container, &folder, &container.to_string());
        for starts in [[400_000, 0, 100_001], [0, 150_000, 300_000]] {
            let mut out = Array2::<u32>::zeros((3, 300_000));
            dataset.read_windows_into(&starts, &mut out).unwrap();
            for (start, window) in starts.into_iter().zip(out.axis_iter(Axis(0))) {
                assert!(window == tokens.slice(s![start..start + 300_000]), "{container} {start}");
            }
        }
    }
}

#[test]
fn a_window_past_the_end_or_a_wrong_buffer_is_an_error() {
    let file = saved(&["a", "b", "c"]);
    let kind = |starts: &[usize], shape: &[usize]| {
        let mut out = ndarray::ArrayD::<String>::default(shape);
        npy(&file)
            .read_windows_into(starts, &mut out)
            .map(|()| Vec::from_iter(out))
            .map_err(|error| error.kind())
    };
    assert_eq!(kind(&[1, 0], &[2, 2]).unwrap(), ["b", "c", "a", "b"]);
    assert_eq!(kind(&[2], &[1, 2]), Err(ErrorKind::Slice));
    assert_eq!(kind(&[usize::MAX], &[1, 2]), Err(ErrorKind::Slice));
    assert_eq!(kind(&[0], &[1, 4]), Err(ErrorKind::Slice));
    assert_eq!(kind(&[0, 1], &[1, 2]), Err(ErrorKind::Shape));
    assert_eq!(kind(&[0], &[1]), Err(ErrorKind::Rank));
}

#[test]
fn windows_of_records_with_gaps_cross_shards_of_several_widths() {
    #[derive(ndnpy::Element, Clone, Debug, Default, PartialEq)]
    struct Event {
        name: String,
        level: Option<f32>,
    }
    let events = [("a", Some(0.5)), ("b", None), ("longer", None), ("c", Some(2.0))]
        .map(|(name, level)| Event { name: name.into(), level });
    let shards = events.chunks(2).map(|shard| Dataset::from_source(saved(shard)).unwrap());
    let mut out = Array2::<Event>::default((2, 3));
    Dataset::concat(shards).unwrap().read_windows_into(&[1, 0], &mut out).unwrap();
    assert_eq!(Vec::from_iter(out), [&events[1..], &events[..3]].concat());
}
