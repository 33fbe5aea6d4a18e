use ndnpy::Npz;

#[derive(Npz)]
struct NoNames(i32, i32);

#[derive(Npz)]
struct SameName {
    a: i32,
    #[npy(rename = "a")]
    b: i32,
}

fn main() {}
