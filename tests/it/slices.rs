//! Slices, rows, batches and reading into an array, against ndarray's own.

use fastrand::Rng;
use ndarray::{Array2, Array3, ArrayD, Axis, IxDyn, Order, ShapeBuilder, SliceInfoElem, s};
use ndnpy::{AnyArray, Cast, Element, WriteOptions};

use crate::support::{array, npy, rounds, saved, saved_with, says, storing};

/// Long axes give gaps that are read over, and gaps that are not.
fn random_array(rng: &mut Rng) -> ArrayD<i32> {
    let mut shape: Vec<usize> =
        (0..rng.usize(..5)).map(|_| if rng.u8(..30) == 0 { 0 } else { rng.usize(1..6) }).collect();
    if !shape.is_empty() && rng.u8(..4) == 0 {
        let axis = rng.usize(..shape.len());
        shape[axis] = rng.usize(100..2500).min(20_000 / shape.iter().product::<usize>().max(1));
    }
    let mut next = 0..;
    ArrayD::from_shape_simple_fn(IxDyn(&shape).set_f(rng.bool()), || next.next().unwrap())
}

pub fn random_slice(rng: &mut Rng, shape: &[usize]) -> Vec<SliceInfoElem> {
    let mut slice = Vec::new();
    for len in shape.iter().map(|&len| len as isize) {
        slice.extend((rng.u8(..8) == 0).then_some(SliceInfoElem::NewAxis));
        let step = [1, 1, 1, -1, 2, -2, 3, 1100][rng.usize(..8)];
        slice.push(match rng.u8(..6) {
            0 if len > 0 => SliceInfoElem::Index(rng.isize(-len..len)),
            1 => SliceInfoElem::Slice {
                start: rng.isize(-len..=len),
                end: Some(rng.isize(-len..=len)),
                step,
            },
            2 => SliceInfoElem::Slice {
                start: rng.isize(0..=len / 2),
                end: Some(rng.isize(len / 2..=len)),
                step,
            },
            _ => SliceInfoElem::Slice { start: 0, end: None, step },
        });
    }
    slice
}

#[derive(Element, Debug, PartialEq, Clone, Default)]
struct Row {
    name: String,
    number: i32,
}

fn check<A: Element + Clone + Default + PartialEq + std::fmt::Debug>(
    rng: &mut Rng,
    whole: &ArrayD<A>,
    file: &[u8],
    field: Option<&str>,
) {
    let slice = random_slice(rng, whole.shape());
    let part = whole.slice(&slice[..]);
    let order = Order::column_major(rng.bool());
    let (size, scatter) = (rng.usize(1..5) * (1 + part.len() / 100), rng.bool());
    let row_count = part.shape().first().copied().unwrap_or(0);
    let rows: Vec<usize> =
        (0..rng.usize(..6).min(6 * row_count)).map(|_| rng.usize(..row_count)).collect();
    let context = format!("{:?} {slice:?} {order:?}", npy(file).header());

    each_source!(file, |open| {
        let open =
            || field.into_iter().fold(open(), |npy, name| npy.field(name)).cast(Cast::Lossless);
        assert_eq!(open().read_slice::<ArrayD<A>>(&slice).unwrap(), part, "{context}");
        let ordered: ArrayD<A> = open().order(order).read_slice(&slice).unwrap();
        assert!(
            ordered == part
                && if order == Order::F { ordered.t() } else { ordered.view() }
                    .is_standard_layout(),
            "{context}"
        );

        let doubled: Vec<usize> = part.shape().iter().map(|len| len * 2).collect();
        let mut room = ArrayD::<A>::default(IxDyn(&doubled).set_f(order == Order::F));
        let every = |axis: ndarray::AxisDescription| {
            if scatter { ndarray::Slice::new(0, None, -2) } else { (..axis.len / 2).into() }
        };
        open().read_slice_into(&slice, &mut room.slice_each_axis_mut(every)).unwrap();
        assert_eq!(room.slice_each_axis(every), part, "{context}");

        let copied =
            saved_with(&WriteOptions::new().order(order), &open().slice(&slice).into_lazy());
        assert_eq!(
            npy(&copied).cast(Cast::Lossless).read::<ArrayD<A>>().unwrap(),
            part,
            "{context}"
        );

        let in_order = |array: ndarray::ArrayViewD<'_, A>| -> Vec<A> {
            if order == Order::F { array.t() } else { array.view() }.iter().cloned().collect()
        };
        let blocks = open()
            .slice(&slice)
            .order(order)
            .blocks::<ArrayD<A>>(size)
            .unwrap()
            .map(Result::unwrap);
        let items: Vec<A> = blocks
            .inspect(|block| assert!(block.len() <= size))
            .flat_map(|block| in_order(block.view()))
            .collect();
        assert_eq!(items, in_order(part.view()), "{context}");

        if part.ndim() > 0 {
            let picked: ArrayD<A> = open().slice(&slice).order(order).read_rows(&rows).unwrap();
            assert_eq!(picked, part.select(Axis(0), &rows), "{context} {rows:?}");
            let batches: Vec<ArrayD<A>> =
                open().slice(&slice).batches(size).unwrap().map(Result::unwrap).collect();
            let wanted: Vec<_> =
                part.axis_chunks_iter(Axis(0), size).filter(|batch| !batch.is_empty()).collect();
            assert_eq!(batches, wanted, "{context}");
        }
    });
}

#[test]
fn numbers_slice_as_in_ndarray() {
    let rng = &mut Rng::with_seed(1);
    for _ in 0..rounds(200) {
        let whole = random_array(rng);
        check(rng, &whole, &saved(&whole), None);
        check(rng, &whole.mapv(f64::from), &saved_with(&storing(">i4"), &whole), None);
    }
}

#[test]
fn records_and_fields_slice_as_in_ndarray() {
    let rng = &mut Rng::with_seed(2);
    for _ in 0..rounds(100) {
        let numbers = random_array(rng);
        let rows = numbers.mapv(|number| Row { name: (number % 1000).to_string(), number });
        check(rng, &rows, &saved(&rows), None);
        check(rng, &numbers.mapv(i64::from), &saved(&rows), Some("number"));
    }
}

#[test]
fn what_ndarray_panics_on_is_an_error() {
    let file = array("i4");
    let reader = npy(&file);
    let zero_step = [SliceInfoElem::Slice { start: 0, end: None, step: 0 }; 3];
    let cases: [(&[SliceInfoElem], &str); 6] = [
        (&s![2, .., ..][..], "out of range for axis 0"),
        (&s![.., -4, ..][..], "out of range for axis 1"),
        (&s![.., .., 1..5][..], "of length 4"),
        (&s![isize::MIN.., .., ..][..], "out of range"),
        (&s![.., ..][..], "has 2 axes"),
        (&zero_step, "zero"),
    ];
    for (slice, message) in cases {
        assert!(matches!(
            says(reader.read_slice::<AnyArray>(slice), &[message]),
            error if error.kind() == ndnpy::ErrorKind::Slice
        ));
    }
    assert_eq!(reader.read_slice::<Vec<i32>>(s![..;isize::MIN, 0, 0]).unwrap(), [0]);
    says(reader.read_rows::<Array3<i32>>(&[0, 2]), &["row 2"]);
    says(reader.read_into(&mut Array3::<i32>::zeros((2, 3, 5))), &["(2, 3, 4)", "(2, 3, 5)"]);
    says(reader.batches::<Array3<i32>>(0), &["at least 1"]);
    says(npy(&array("scalar")).batches::<AnyArray>(1), &["0-d"]);
}

#[test]
fn a_file_or_member_can_be_asked_again_in_any_order() {
    let file = array("long");
    let deflated =
        ndnpy::NpzReader::from_bytes(crate::support::zipped(&file, ndnpy::Compression::deflate()))
            .unwrap();
    let (member, on_disk) = (
        deflated.array("x").unwrap(),
        ndnpy::NpyReader::open(crate::support::fixture("arrays/long.npy")).unwrap(),
    );
    for row in [19, 3, 3, 10, 0] {
        assert_eq!(member.read_slice::<i16>(s![row, 1]).unwrap(), row as i16 * 55 + 1);
        assert_eq!(on_disk.read_slice::<i16>(s![row, 1]).unwrap(), row as i16 * 55 + 1);
    }
    assert_eq!(member.read::<Array2<i16>>().unwrap(), on_disk.read::<Array2<i16>>().unwrap());
}
