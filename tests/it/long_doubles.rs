//! Long doubles keep all their digits when they are printed or become objects.

use ndarray::s;
use ndnpy::{Assume, Object};

use crate::support::{file_of, npy, unzip};

fn member(name: &str) -> Vec<u8> {
    unzip(include_bytes!("../../fixtures/long_doubles.npz"), name)
}

fn printed(name: &str) -> String {
    String::from_utf8(member(&format!("{name}.printed"))).unwrap()
}

#[test]
fn x87_numbers_print_as_in_numpy() {
    let file = member("alone.npy");
    for (index, wanted) in printed("alone").lines().enumerate() {
        assert_eq!(npy(&file).assume(Assume::X87).slice(s![index]).preview().unwrap(), wanted);
    }
    for name in ["thirds", "huge", "complex"] {
        let file = member(&format!("{name}.npy"));
        assert_eq!(npy(&file).assume(Assume::X87).preview().unwrap(), printed(name));
    }
}

#[test]
fn binary128_numbers_print_with_their_own_precision() {
    // 1 + 2^-112, where 2^-112 is 1.93e-34.
    let file = file_of("'<f16'", "()", &(16383u128 << 112 | 1).to_le_bytes());
    let wanted = format!("1.{}2", "0".repeat(33));
    assert_eq!(npy(&file).assume(Assume::Binary128).preview().unwrap(), wanted);
}

#[test]
fn an_object_is_a_float_only_if_that_is_exact() {
    let file = member("thirds.npy");
    let objects = npy(&file).assume(Assume::X87).read_objects().unwrap();
    assert_eq!(objects[0].as_array().unwrap().as_bytes(), &file[128..144]);
    assert_eq!(objects[2], Object::Float(1.0));
}
