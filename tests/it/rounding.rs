//! `Cast::Round`, and the advice that leads to it.

use ndnpy::{Cast, Element, ErrorKind, Hint, Npz, read_npz, write_npz};

use crate::support::{folder, npy, saved};

/// `np.longdouble(1) / 3` on x86-64.
const X87_THIRD: [u8; 16] = *b"\xab\xaa\xaa\xaa\xaa\xaa\xaa\xaa\xfd\x3f\0\0\0\0\0\0";

#[test]
fn a_float_rounds_and_nothing_else_changes() {
    assert_eq!(
        npy(&saved(&[0.001, f64::INFINITY])).cast(Cast::Round).read::<Vec<f32>>().unwrap(),
        [0.001, f32::INFINITY]
    );
    assert_eq!(
        npy(&saved(&[1e300])).cast(Cast::Round).read::<Vec<f32>>().unwrap_err().kind(),
        ErrorKind::Value
    );
    assert_eq!(
        npy(&saved(&[-1i64])).cast(Cast::Round).read::<Vec<u64>>().unwrap_err().kind(),
        ErrorKind::Value
    );
    assert_eq!(
        npy(&saved(&[70_000i64])).cast(Cast::Round).read::<Vec<half::f16>>().unwrap_err().kind(),
        ErrorKind::Value
    );
    assert_eq!(
        npy(&saved(&[0.5])).cast(Cast::Round).read::<Vec<i32>>().unwrap_err().kind(),
        ErrorKind::Value
    );
}

/// The casts that errors advise, one after the other, until the read succeeds.
fn advice<T: Element>(file: &[u8]) -> Vec<Cast> {
    let mut casts = vec![Cast::Exact];
    while let Err(error) = npy(file)
        .assume(ndnpy::Assume::X87)
        .cast(casts[casts.len() - 1])
        .read::<ndarray::ArrayD<T>>()
    {
        let Some(Hint::Cast(cast)) = error.hint() else { panic!("{error}") };
        assert!(!casts.contains(&cast), "{error}");
        casts.push(cast);
    }
    casts.split_off(1)
}

#[test]
fn errors_advise_the_narrowest_cast_that_would_do() {
    assert_eq!(advice::<f64>(&saved(&[0.5f32])), [Cast::Lossless]);
    assert_eq!(advice::<u8>(&saved(&[7i64])), [Cast::Checked]);
    assert_eq!(advice::<f32>(&saved(&[0.001])), [Cast::Round]);
    assert_eq!(advice::<u8>(&saved(&[-1i64])), [Cast::Checked, Cast::Lossy]);
    assert_eq!(advice::<f32>(&crate::support::file_of("'<f16'", "()", &X87_THIRD)), [Cast::Round]);
}

#[test]
fn a_field_that_is_stored_wider_reads_back() {
    #[derive(Npz, Debug, PartialEq)]
    struct Run {
        #[npy(dtype = "f8")]
        rate: f32,
        #[npy(dtype = "f4")]
        loss: f64,
    }
    let folder = folder();
    let (path, run) = (folder.path().join("run.npz"), Run { rate: 0.001, loss: 0.5 });
    write_npz(&path, &run).unwrap();
    assert_eq!(read_npz::<_, Run>(&path).unwrap(), run);
}
