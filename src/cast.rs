//! What a caller may allow a conversion to do, and say about ambiguous bytes.

/// How far values may be converted from one dtype to another: NumPy's `astype(casting=...)`.
///
/// Each level allows all that those before it do. Byte order is always converted, and text is
/// never cut. Time values never overflow silently, not even under [`Cast::Lossy`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Cast {
    /// No conversion: `casting="equiv"`.
    #[default]
    Exact,
    /// To a type that holds every value of the other, such as `f16` to `f32` or `i32` to `f64`.
    /// Stricter than `casting="safe"`, which lets `i64` become `f64`.
    Lossless,
    /// To any type, if each value stays the same: `casting="same_value"`. The error names the first
    /// that does not.
    Checked,
    /// As `Checked`, except that a float may round to a narrower float. It never becomes infinite.
    Round,
    /// To any type, as Rust's `as` does: integers wrap, floats round, and floats saturate as
    /// integers. Complex numbers lose their imaginary part, and all but zero is `true`.
    Lossy,
}

/// What a dtype means, where the header cannot say. See [`Dataset::assume`](crate::Dataset::assume).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Assume {
    /// `V2` is the `bfloat16` of ml_dtypes, JAX and TensorFlow.
    BFloat16,
    /// `f12` and `f16` are x87 long doubles, as NumPy writes them on x86. On x86, this is the default.
    X87,
    /// `f16` is IEEE binary128, as NumPy writes long doubles on 64-bit Arm Linux.
    Binary128,
    /// `V1` is the `float8_e3m4` of ml_dtypes.
    Float8E3M4,
    /// `V1` is the `float8_e4m3` of ml_dtypes.
    Float8E4M3,
    /// `V1` is the `float8_e4m3b11fnuz` of ml_dtypes.
    Float8E4M3B11Fnuz,
    /// `V1` is the `float8_e4m3fn` of ml_dtypes.
    Float8E4M3Fn,
    /// `V1` is the `float8_e4m3fnuz` of ml_dtypes.
    Float8E4M3Fnuz,
    /// `V1` is the `float8_e5m2` of ml_dtypes. That saves it as `<f1`, which needs no assumption.
    Float8E5M2,
    /// `V1` is the `float8_e5m2fnuz` of ml_dtypes.
    Float8E5M2Fnuz,
    /// `V1` is the `float8_e8m0fnu` of ml_dtypes.
    Float8E8M0Fnu,
    /// `V1` is the `float6_e2m3fn` of ml_dtypes.
    Float6E2M3Fn,
    /// `V1` is the `float6_e3m2fn` of ml_dtypes.
    Float6E3M2Fn,
    /// `V1` is the `float4_e2m1fn` of ml_dtypes.
    Float4E2M1Fn,
    /// `V1` is the `int2` of ml_dtypes.
    Int2,
    /// `V1` is the `int4` of ml_dtypes.
    Int4,
    /// `V1` is the `uint2` of ml_dtypes.
    UInt2,
    /// `V1` is the `uint4` of ml_dtypes.
    UInt4,
}

pub(crate) const NAMES: [(Assume, &str); 18] = [
    (Assume::BFloat16, "bfloat16"),
    (Assume::Float8E3M4, "float8_e3m4"),
    (Assume::Float8E4M3, "float8_e4m3"),
    (Assume::Float8E4M3B11Fnuz, "float8_e4m3b11fnuz"),
    (Assume::Float8E4M3Fn, "float8_e4m3fn"),
    (Assume::Float8E4M3Fnuz, "float8_e4m3fnuz"),
    (Assume::Float8E5M2, "float8_e5m2"),
    (Assume::Float8E5M2Fnuz, "float8_e5m2fnuz"),
    (Assume::Float8E8M0Fnu, "float8_e8m0fnu"),
    (Assume::Float6E2M3Fn, "float6_e2m3fn"),
    (Assume::Float6E3M2Fn, "float6_e3m2fn"),
    (Assume::Float4E2M1Fn, "float4_e2m1fn"),
    (Assume::Int2, "int2"),
    (Assume::Int4, "int4"),
    (Assume::UInt2, "uint2"),
    (Assume::UInt4, "uint4"),
    (Assume::X87, "x87"),
    (Assume::Binary128, "binary128"),
];

impl Assume {
    /// The type's name in ml_dtypes, or `x87` or `binary128`. It parses back to this value.
    pub fn name(self) -> &'static str {
        NAMES.iter().find(|&&(own, _)| own == self).map_or("", |&(_, name)| name)
    }
}
