//! Programs written for ndarray-npy, on each version of ndarray. `benches/tests` compiles the same code against that crate.

macro_rules! idioms {
    ($module:ident, $library:ident, $ndarray:ident) => {
        mod $module {
            use std::fs::File;
            use std::io::{Cursor, ErrorKind, Read, Seek, Write};
            use std::ops::Deref;
            use std::path::Path;

            use $ndarray::{Array1, Array2, Array3, ArrayBase, ArrayD, ArrayView1, ArrayView3, ArrayViewMut1, Data, Ix1, Ix2, OwnedRepr, array};
            use $library::{
                NpzReader, NpzWriter, ReadNpyError, ReadNpyExt, ReadNpzError, ReadableElement, ViewElement, ViewMutElement,
                ViewMutNpyExt, ViewNpyError, ViewNpyExt, WritableElement, WriteNpyError, WriteNpyExt, WriteNpzError,
                create_new_npy, read_npy, write_npy, write_zeroed_npy,
            };

            use crate::support::{array, fixture, folder};

            #[derive(Debug, thiserror::Error)]
            #[error(transparent)]
            enum AppError {
                Io(#[from] std::io::Error),
                ReadNpy(#[from] ReadNpyError),
                WriteNpy(#[from] WriteNpyError),
                View(#[from] ViewNpyError),
                ReadNpz(#[from] ReadNpzError),
                WriteNpz(#[from] WriteNpzError),
            }

            fn load<A: ReadableElement>(path: &Path) -> Result<ArrayD<A>, ReadNpyError> {
                read_npy(path)
            }

            fn store<A: WritableElement, S: Data<Elem = A>>(path: &Path, array: &ArrayBase<S, Ix2>) -> Result<(), WriteNpyError> {
                write_npy(path, array)
            }

            fn view<A: ViewElement>(bytes: &[u8]) -> Result<ArrayView1<'_, A>, ViewNpyError> {
                ArrayView1::view_npy(bytes)
            }

            fn view_mut<A: ViewMutElement>(bytes: &mut [u8]) -> Result<ArrayViewMut1<'_, A>, ViewNpyError> {
                ArrayViewMut1::view_mut_npy(bytes)
            }

            fn pack<W: Write + Seek, T: WriteNpyExt + ?Sized>(mut npz: NpzWriter<W>, array: &T) -> Result<W, WriteNpzError> {
                npz.add_array::<&str, T>("a", array)?;
                npz.add_array(String::from("b"), array)?;
                npz.finish()
            }

            fn unpack<R: Read + Seek, A: ReadableElement>(npz: &mut NpzReader<R>) -> Result<Array1<A>, ReadNpzError> {
                npz.by_name::<OwnedRepr<A>, Ix1>("a.npy")?;
                let _: Array1<A> = npz.by_name::<_, Ix1>("a")?;
                let _: ArrayD<A> = npz.by_name("a")?;
                npz.by_index::<OwnedRepr<A>, _>(1)
            }

            struct Wrapper(Array1<i32>);

            impl WriteNpyExt for Wrapper {
                fn write_npy<W: Write>(&self, writer: W) -> Result<(), WriteNpyError> {
                    self.0.write_npy(writer)
                }
            }

            impl ReadNpyExt for Wrapper {
                fn read_npy<R: Read>(reader: R) -> Result<Self, ReadNpyError> {
                    Array1::read_npy(reader).map(Self)
                }
            }

            #[test]
            fn files() -> Result<(), AppError> {
                let folder = folder();
                let path = folder.path().join("a.npy");
                let a = array![[1.0f32, 2.0], [3.0, 4.0]];
                create_new_npy::<_, Array2<f32>>(&path, &a)?;
                store(&path, &a.t())?;
                assert_eq!(load::<f32>(&path)?, a.t().into_dyn());
                // In ndarray 0.17 this is an `ArrayRef`.
                write_npy(&path, ndarray::array![7].deref())?;
                a.view().write_npy(File::create(&path)?)?;
                assert_eq!(read_npy::<_, Array2<f32>>(&path)?, Array2::<f32>::read_npy(File::open(&path)?)?);
                write_npy::<_, Wrapper>(&path, &Wrapper(array![5]))?;
                assert_eq!(read_npy::<_, Wrapper>(&path)?.0, array![5]);

                write_zeroed_npy::<u8, _>(&File::create(&path)?, 3)?;
                let mut bytes = std::fs::read(&path)?;
                view_mut::<u8>(&mut bytes)?[1] = 7;
                assert_eq!(view::<u8>(&bytes)?, array![0, 7, 0]);
                Ok(())
            }

            #[test]
            fn archives() -> Result<(), AppError> {
                for start in [NpzWriter::new, NpzWriter::new_compressed] {
                    let mut npz = NpzReader::new(pack(start(Cursor::new(Vec::new())), &Wrapper(array![1, 2]))?)?;
                    assert_eq!((npz.len(), npz.is_empty(), npz.names()?), (2, false, vec!["a".to_owned(), "b".to_owned()]));
                    assert_eq!(unpack::<_, i32>(&mut npz)?, array![1, 2]);
                    assert!(matches!(unpack::<_, f32>(&mut npz), Err(ReadNpzError::Npy(ReadNpyError::WrongDescriptor(_)))));
                }
                Ok(())
            }

            #[test]
            fn error_patterns() {
                assert!(matches!(load::<f32>(Path::new("absent")), Err(ReadNpyError::Io(e)) if e.kind() == ErrorKind::NotFound));
                assert!(matches!(load::<f32>(&fixture("arrays/f8.npy")), Err(ReadNpyError::WrongDescriptor(_))));
                match Array2::<f64>::read_npy(&array("f8")[..]) {
                    Err(ReadNpyError::WrongNdim(wanted, found)) => assert_eq!(format!("{wanted:?} {found}"), "Some(2) 3"),
                    Err(ReadNpyError::ParseData(error)) => panic!("{error}"),
                    other => panic!("{other:?}"),
                }
                assert!(matches!(view::<bool>(&array("bool_bytes")), Err(ViewNpyError::InvalidData(_))));
                let native = if cfg!(target_endian = "little") { "i4" } else { "i4_big_fortran" };
                let shifted = [&[0][..], &array(native)].concat();
                assert!(matches!(ArrayView3::<i32>::view_npy(&shifted[1..]), Err(ViewNpyError::MisalignedData)));
                assert!(matches!(NpzReader::new(Cursor::new([0; 40])), Err(ReadNpzError::Zip(_))));
                let full = Array3::<f64>::zeros((9, 9, 9)).write_npy(&mut [0; 10][..]);
                assert!(matches!(full, Err(WriteNpyError::Io(_))));
                assert!(!matches!(pack(NpzWriter::new(Cursor::new(Vec::new())), &array![1]), Err(WriteNpzError::Zip(_) | WriteNpzError::Npy(_))));
            }
        }
    };
}

idioms!(ours, ndnpy, ndarray);
#[cfg(feature = "ndarray-0_16")]
idioms!(on_0_16, ndnpy, ndarray_0_16);
#[cfg(feature = "ndarray-0_15")]
idioms!(on_0_15, ndnpy, ndarray_0_15);
