use ndnpy::Element;

#[derive(Element)]
enum NoStruct {
    A,
}

#[derive(Element)]
struct NoFields;

#[derive(Element)]
struct UnknownOption {
    #[npy(width = "6")]
    name: String,
}

#[derive(Element)]
struct NoWidth {
    #[npy(dtype = "U")]
    name: String,
}

#[derive(Element)]
struct SameName {
    a: i32,
    #[npy(rename = "a")]
    b: i32,
}

#[derive(Element)]
struct RenamedNewtype(#[npy(rename = "a")] i32);

#[derive(Element)]
struct GivenTwice {
    #[npy(rename = "a", rename = "b")]
    a: i32,
}

fn main() {}
