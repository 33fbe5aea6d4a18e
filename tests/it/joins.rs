//! Shards that are joined check, cost and convert as each does alone.

use ndarray::{Array2, Array3, Axis, ShapeBuilder, concatenate, s, stack};
use ndnpy::{AnyArray, Cast, Compression, Dataset, ErrorKind, Hint, NpzReader, WriteNpyExt};

use crate::support::{
    Counting, fixture, folder, numbered, saved, written, zipped, zipped_by_others,
};

fn of(array: &impl WriteNpyExt) -> Dataset {
    Dataset::from_source(saved(array)).unwrap()
}

fn only_member(archive: impl ndnpy::ReadAt + Send + Sync + 'static) -> Dataset {
    let npz = NpzReader::from_source(archive).unwrap();
    npz.dataset(&npz.names().unwrap()[0]).unwrap()
}

#[test]
fn every_whole_read_of_a_join_checks_each_crc() {
    let matrix = numbered(100, 30);
    let mut damaged = zipped(&saved(&matrix), Compression::stored());
    damaged[5000] ^= 1;
    for axis in [0, 1] {
        let joined =
            Dataset::concat_along(axis, [of(&matrix), only_member(damaged.clone())]).unwrap();
        assert_eq!(joined.read::<Array2<u32>>().unwrap_err().kind(), ErrorKind::Archive);
        let batches: Result<Vec<Array2<u32>>, _> = joined.batches(7).unwrap().collect();
        assert_eq!(batches.unwrap_err().kind(), ErrorKind::Archive);
        assert_eq!(
            joined.into_lazy().write_npy(Vec::new()).unwrap_err().kind(),
            ErrorKind::Archive
        );
    }
}

#[test]
fn batches_of_a_deflated_fortran_member_inflate_it_once() {
    let mut random = fastrand::Rng::with_seed(1);
    let matrix = Array2::from_shape_simple_fn((4000, 100).f(), || random.u32(..));
    let archive = zipped_by_others(&saved(&matrix), 1);
    let (len, source) = (archive.len(), Counting::new(archive));
    let joined =
        Dataset::concat([only_member(source.clone()), of(&matrix.slice(s![..1, ..]))]).unwrap();
    for (batch, wanted) in
        joined.batches::<Array2<u32>>(250).unwrap().zip(matrix.axis_chunks_iter(Axis(0), 250))
    {
        assert_eq!(batch.unwrap(), wanted);
    }
    assert!(source.take().1 < 2 * len);
}

#[test]
fn folding_many_shards_takes_no_stack() {
    let all =
        (1..30_000u32).fold(of(&[0u32]), |all, row| Dataset::concat([all, of(&[row])]).unwrap());
    assert!(all.read::<Vec<u32>>().unwrap().into_iter().eq(0..30_000));
}

#[test]
fn shards_join_along_any_axis_in_any_order_and_dtype() {
    let a = Array3::from_shape_fn((2, 3, 4), |(i, j, k)| (i * 100 + j * 10 + k) as i16);
    let b = Array3::from_shape_fn((2, 3, 4).f(), |(i, j, k)| -((i * 100 + j * 10 + k) as f32));
    let (wide, shards) = (a.mapv(f32::from), [of(&a).cast(Cast::Lossless), of(&b)]);
    for axis in 0..3 {
        let joined = Dataset::concat_along(axis as isize, shards.clone()).unwrap();
        assert_eq!(joined.read::<Array3<f32>>().unwrap(), concatenate![Axis(axis), wide, b]);
        let stacked = Dataset::stack_along(axis as isize - 4, shards.clone()).unwrap();
        assert_eq!(stacked.read::<ndarray::Array4<f32>>().unwrap(), stack![Axis(axis), wide, b]);
    }
    let strict = Dataset::concat([of(&a), of(&b)]).unwrap_err();
    assert_eq!(strict.hint(), Some(ndnpy::Hint::Cast(Cast::Lossless)));
    let texts = Dataset::concat([of(&["a"]).cast(Cast::Lossless), of(&["bcd"])]).unwrap();
    assert_eq!(texts.read::<AnyArray>().unwrap(), AnyArray::new(&["a", "bcd"]).unwrap());
}

#[test]
fn files_of_several_dtypes_open_together_and_read_under_a_cast() {
    let folder = folder();
    let paths = [
        written(&folder, "0.npy", &saved(&[1u16, 2])),
        written(&folder, "1.npy", &saved(&[70_000u32])),
    ];
    let tokens = Dataset::open_all(&paths).unwrap();
    let refusal = tokens.read::<Vec<u32>>().unwrap_err();
    assert_eq!(
        (refusal.path(), refusal.hint()),
        (Some(&*paths[1]), Some(Hint::Cast(Cast::Lossless)))
    );
    assert!(Dataset::concat([tokens.clone(), tokens.clone()]).is_err());
    assert_eq!(tokens.cast(Cast::Lossless).read::<Vec<u32>>().unwrap(), [1, 2, 70_000]);

    let archive = fixture("archives/stored.npz");
    assert_eq!(
        Dataset::open_raw(archive, "u1".parse().unwrap(), &[]).unwrap_err().kind(),
        ErrorKind::Header
    );
}
