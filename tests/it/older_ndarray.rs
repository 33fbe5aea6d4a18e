//! The arrays of ndarray 0.16 and 0.15, beyond what ndarray-npy's idioms cover.

macro_rules! tests {
    ($module:ident, $ndarray:ident) => {
        mod $module {
            use std::collections::HashMap;

            use ndnpy::{FromNpz, Npz, NpzReader, NpzWriter, Object, ToNpz};
            use $ndarray::{Array2, Array3, ArrayD, Axis, Slice, array};

            use crate::support::{array, native, npy, read, rounds, saved};

            #[test]
            fn any_view_is_written_and_filled_as_ours_is() {
                let (mut old, mut new): (Array3<i32>, ndarray::Array3<i32>) =
                    (read(&array("i4")), read(&array("i4")));
                assert_eq!(saved(&old), native(array("i4")));
                assert_eq!(read::<Array3<i32>>(&array("i4_big_fortran")), old);
                let mut rng = fastrand::Rng::with_seed(1);
                for _ in 0..rounds(200) {
                    let (mut old_part, mut new_part) = (old.view_mut(), new.view_mut());
                    for axis in 0..3 {
                        let (start, step) = (rng.isize(0..3), [1, -1, 2, -2][rng.usize(..4)]);
                        old_part.slice_axis_inplace(Axis(axis), Slice::new(start, None, step));
                        new_part.slice_axis_inplace(
                            ndarray::Axis(axis),
                            ndarray::Slice::new(start, None, step),
                        );
                    }
                    let other = rng.usize(..3);
                    old_part.swap_axes(0, other);
                    new_part.swap_axes(0, other);
                    assert_eq!(saved(&old_part), saved(&new_part));
                    let file = saved(&new_part.mapv(|_| rng.i32(..)));
                    npy(&file).read_into(&mut old_part).unwrap();
                    npy(&file).read_into(&mut new_part).unwrap();
                    assert_eq!(old.as_slice(), new.as_slice());
                }
                let row = array![1u8, 2];
                assert_eq!(
                    saved(&row.broadcast((2, 2)).unwrap()),
                    saved(&vec![row.clone(), row.clone()])
                );
                assert_eq!(Object::from(&row), Object::from(ndarray::array![1u8, 2]));
            }

            #[test]
            fn a_struct_holds_them_beside_ours() {
                #[derive(Npz, Debug, PartialEq)]
                struct Mixed {
                    old: Vec<Array2<f32>>,
                    named: HashMap<String, ArrayD<i8>>,
                    new: ndarray::Array1<u8>,
                }
                let named = [("a".into(), array![1].into_dyn())].into();
                let value = Mixed { old: vec![array![[0.5, 1.5]]], named, new: ndarray::array![2] };
                let mut npz = NpzWriter::new(Vec::new());
                value.to_npz(&mut npz).unwrap();
                assert_eq!(
                    Mixed::from_npz(&NpzReader::from_bytes(npz.finish().unwrap()).unwrap())
                        .unwrap(),
                    value
                );
            }
        }
    };
}

#[cfg(feature = "ndarray-0_15")]
tests!(on_0_15, ndarray_0_15);
#[cfg(feature = "ndarray-0_16")]
tests!(on_0_16, ndarray_0_16);
