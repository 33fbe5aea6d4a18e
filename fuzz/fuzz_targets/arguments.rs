//! Dtypes and slices, as the command takes them.

#![no_main]

use ndnpy::DType;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(dtype) = text.parse::<DType>() {
        let written = dtype.to_string();
        assert_eq!(written.parse::<DType>().unwrap().to_string(), written);
    }
    for shape in [&[3, 1, 4][..], &[0, 2]] {
        if let Ok(slice) = ndnpy::numpy_slice(text, shape) {
            ndarray::ArrayD::<u8>::zeros(shape).slice(&slice[..]);
        }
    }
});
