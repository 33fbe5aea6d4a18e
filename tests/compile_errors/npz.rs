use ndnpy::Npz;

#[derive(Npz)]
struct NoNames(i32, i32);

#[derive(Npz)]
struct SameName {
    a: i32,
    #[npy(rename = "a")]
    b: i32,
}

#[derive(Npz)]
struct UnknownCast {
    #[npy(cast = "safe")]
    a: i32,
}

#[derive(Npz)]
struct OptionWithDefault {
    #[npy(default = "one")]
    a: Option<i32>,
}

fn main() {}
