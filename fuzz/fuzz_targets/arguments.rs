//! Dtypes and slices, as the command takes them.

#![no_main]

#[path = "../../cli/src/slice.rs"]
mod slice;

use ndnpy::DType;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(dtype) = text.parse::<DType>() {
        let written = dtype.to_string();
        assert_eq!(written.parse::<DType>().unwrap().to_string(), written);
    }
    for shape in [&[3, 1, 4][..], &[0, 2]] {
        if let Ok(Ok(axis)) = text.parse().map(|axis| slice::axis(axis, shape.len())) {
            assert!(axis < shape.len());
        }
        if let Ok(slice) = slice::parse(text, shape) {
            ndarray::ArrayD::<u8>::zeros(shape).slice(&slice[..]);
        }
    }
});
