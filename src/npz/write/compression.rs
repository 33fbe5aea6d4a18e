//! How members are compressed.

/// How an [`NpzWriter`](crate::NpzWriter) compresses members. The default is [`stored`](Self::stored).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Compression(pub(super) Method);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Method {
    #[default]
    Stored,
    /// At the level given, or else as suits the data.
    #[cfg(feature = "compressed_npz")]
    Deflated(Option<u8>),
}

impl Compression {
    /// No compression: NumPy's `np.savez`. The data is aligned to 64 bytes, so it can be viewed.
    pub const fn stored() -> Self {
        Self(Method::Stored)
    }

    /// Deflate: NumPy's `np.savez_compressed`. For each part of the data, this takes the fastest
    /// setting that gives about NumPy's size.
    #[cfg(feature = "compressed_npz")]
    pub const fn deflate() -> Self {
        Self(Method::Deflated(None))
    }

    /// Deflate at one level, from 0 (none) through 1 (fastest) to 9 (smallest). A higher number
    /// counts as 9.
    #[cfg(feature = "compressed_npz")]
    pub const fn deflate_level(level: u8) -> Self {
        Self(Method::Deflated(Some(if level < 9 { level } else { 9 })))
    }
}
