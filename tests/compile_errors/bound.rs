use ndarray::Array2;

fn load<T>() -> Array2<T> {
    ndnpy::read_npy("a.npy").unwrap()
}

fn main() {}
