//! What the tests of the library and of the command share.

use ndarray::Array2;
use ndnpy::WriteNpyExt;

use crate::server::Server;

pub fn numbered(rows: usize) -> Array2<u32> {
    Array2::from_shape_fn((rows, 1024), |(row, column)| (row * 1024 + column) as u32)
}

pub fn saved(matrix: &Array2<u32>) -> Vec<u8> {
    let mut file = Vec::new();
    matrix.write_npy(&mut file).unwrap();
    file
}

pub fn url(server: &Server) -> String {
    format!("{}/x.npy?signature=SECRET", server.address)
}

#[track_caller]
pub fn assert_took(server: &Server, most_requests: usize, most_bytes: usize) {
    let mut state = server.state();
    let (requests, bytes) =
        (state.requests.drain(..).count(), std::mem::take(&mut state.bytes_sent));
    assert!(requests <= most_requests && bytes <= most_bytes, "{requests} requests, {bytes} bytes");
}
