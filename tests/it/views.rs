//! Views of bytes, mapped files and borrowed members.

#![allow(unsafe_code)]

use std::fs;

use ndarray::{Array3, ArrayView1, ArrayView2, ArrayView3, ArrayViewMut3, Ix1, Ix2, Ix3, Order};
use ndnpy::{
    Compression, MappedArray, MappedArrayMut, NpzReader, NpzWriter, ViewMutNpyExt, ViewNpyError,
    ViewNpyExt, write_npy, write_zeroed_npy,
};

use crate::support::{array, fixture, folder, native, read, saved, says, special, zipped};

/// A copy that starts `offset` bytes after an aligned address.
fn placed(file: &[u8], offset: usize) -> &'static mut [u8] {
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(vec![0u64; file.len() / 8 + 2].leak());
    bytes[offset..][..file.len()].copy_from_slice(file);
    &mut bytes[offset..][..file.len()]
}

#[test]
fn bytes_are_viewed_and_changed_in_place() {
    let file = placed(&native(special("view_transposed")), 0);
    assert_eq!(ArrayView3::<i32>::view_npy(file).unwrap(), read::<Array3<i32>>(file));
    ArrayViewMut3::<i32>::view_mut_npy(file).unwrap()[[3, 0, 1]] = -5;
    assert_eq!(read::<Array3<i32>>(file)[[3, 0, 1]], -5);
    assert_eq!(
        ArrayView2::<f32>::view_npy(placed(&native(array("empty")), 1)).unwrap().dim(),
        (0, 3)
    );
    assert_eq!(
        ArrayView1::<half::bf16>::view_npy(placed(&native(array("bfloat16")), 0)).unwrap()[1]
            .to_f32(),
        -2.5
    );
}

#[test]
fn what_cannot_be_viewed_says_why() {
    let view = |name, offset| ArrayView3::<i32>::view_npy(placed(&native(array(name)), offset));
    assert!(matches!(view("i4", 1), Err(ViewNpyError::MisalignedData)));
    let (name, dtype) =
        if cfg!(target_endian = "little") { ("i4_big_fortran", ">i4") } else { ("i4", "<i4") };
    assert!(matches!(
        says(ArrayView3::<i32>::view_npy(placed(&array(name), 0)), &[dtype, "NpyReader"]),
        ViewNpyError::WrongDescriptor(_)
    ));
    assert!(matches!(view("column", 0), Err(ViewNpyError::WrongNdim(_, _))));
    says(
        ArrayView3::<i32>::view_npy(placed(&native(array("i4"))[..200], 0)),
        &["expected 96 bytes, found 72"],
    );
    let error = says(ArrayView1::<bool>::view_npy(&array("bool_bytes")), &["[2]", "byte 2"]);
    assert!(matches!(error, ViewNpyError::InvalidData(_)));
}

#[test]
fn zeros_replace_what_a_file_held() {
    let folder = folder();
    let path = folder.path().join("x.npy");
    fs::write(&path, [7; 5000]).unwrap();
    let shape = [&[1; 13][..], &[100]].concat();
    write_zeroed_npy::<f64, _>(&fs::File::options().write(true).open(&path).unwrap(), shape)
        .unwrap();
    assert_eq!(fs::read(&path).unwrap(), native(array("header_on_boundary")));
}

#[test]
fn a_mapping_creates_its_file_in_either_order() {
    let folder = folder();
    let path = folder.path().join("x.npy");
    for (name, order) in [("view_transposed", Order::F), ("view_permuted", Order::C)] {
        let values: Array3<i32> = read(&special(name));
        // SAFETY: the folder is this test's own.
        let mut mapped =
            unsafe { MappedArrayMut::<i32, _>::create(&path, values.dim(), order) }.unwrap();
        mapped.view_mut().assign(&values);
        mapped.sync().unwrap();
        drop(mapped);
        assert_eq!(fs::read(&path).unwrap(), native(special(name)));

        // SAFETY: as above.
        unsafe { MappedArrayMut::<i32, Ix3>::open(&path) }.unwrap().view_mut()[[0, 0, 0]] = 9;
        assert_eq!(read::<Array3<i32>>(&fs::read(&path).unwrap())[[0, 0, 0]], 9);
    }
}

#[test]
fn a_mapping_is_checked_against_the_file() {
    let folder = folder();
    let path = folder.path().join("x.npy");
    for (file, message) in
        [(&native(array("i4"))[..130], "cut short"), (&[], "empty"), (&array("f4"), "<f4")]
    {
        fs::write(&path, file).unwrap();
        // SAFETY: the folder is this test's own.
        says(unsafe { MappedArray::<i32, Ix3>::open(&path) }, &["x.npy", message]);
    }
}

#[test]
fn a_mapped_array_can_be_saved_over_its_own_file() {
    let folder = folder();
    let path = folder.path().join("x.npy");
    fs::write(&path, native(special("view_transposed"))).unwrap();
    // SAFETY: the folder is this test's own, and saving makes a new file.
    let mapped = unsafe { MappedArray::<i32, Ix3>::open(&path) }.unwrap();
    write_npy(&path, &mapped.view().t().permuted_axes([2, 0, 1])).unwrap();
    assert_eq!(fs::read(&path).unwrap(), native(special("view_permuted")));
    assert_eq!(saved(&mapped.view()), native(special("view_transposed")));
}

#[test]
fn members_that_we_stored_always_borrow() {
    let folder = folder();
    let path = folder.path().join("x.npz");
    let names: Vec<String> = (0..70).map(|len| "n".repeat(len)).collect();
    let (mut in_file, mut in_memory) =
        (NpzWriter::create(&path).unwrap(), NpzWriter::new(Vec::new()));
    for name in &names {
        in_file.add_array(name, &vec![1.5; name.len() + 1]).unwrap();
        in_memory.add_array(name, &vec![1.5; name.len() + 1]).unwrap();
    }
    in_file.finish().unwrap();
    // SAFETY: the folder is this test's own.
    let mapped = unsafe { NpzReader::map(&path) }.unwrap();
    let from_bytes = NpzReader::from_bytes(placed(&in_memory.finish().unwrap(), 0)).unwrap();
    for name in &names {
        let view = mapped.view::<f64, Ix1>(name).unwrap();
        assert!(
            view.is_view()
                && view.as_ptr().addr().is_multiple_of(64)
                && view.len() == name.len() + 1
        );
        assert!(from_bytes.view::<f64, Ix1>(name).unwrap().is_view());
    }
}

#[test]
fn other_members_are_copied() {
    for name in ["stored", "deflated"] {
        let npz = NpzReader::from_bytes(placed(
            &fs::read(fixture(&format!("archives/{name}.npz"))).unwrap(),
            0,
        ))
        .unwrap();
        let copy = npz.view::<f64, Ix2>("x").unwrap();
        assert!(copy.is_owned() && copy[[1, 2]] == 5.0);
        says(npz.view::<f32, Ix2>("x"), &["<f8", "member \"x\""]);
    }
    let big =
        NpzReader::from_bytes(zipped(&array("i4_big_fortran"), Compression::stored())).unwrap();
    assert_eq!(big.view::<i32, Ix3>("x").unwrap(), read::<Array3<i32>>(&array("i4")));
}
