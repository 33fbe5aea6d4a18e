//! A few cheap measures of some bytes, which change when the nature of the data does.

/// The bytes that are looked at, and the last of them, which are measured.
const SEEN: usize = 8 << 10;
const MEASURED: usize = 2 << 10;

/// Each measure is a share of the bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Texture {
    /// Those that start three bytes which have been seen before. By chance, a tenth seem to.
    repeats: f32,
    /// Those that equal the byte 1, 2, 4 or 8 before, which tells the size of an item.
    echoes: [f32; 4],
}

impl Texture {
    /// Of the bytes just before the end of `bytes`, which must have at least [`SEEN`].
    pub fn of(bytes: &[u8]) -> Self {
        let bytes = &bytes[bytes.len() - SEEN..];
        let (mut seen, mut repeats) = ([false; 1 << u16::BITS], 0);
        let mut note = |key: &[u8]| {
            let key = u32::from_le(bytemuck::pod_read_unaligned(key)) << 8;
            std::mem::replace(
                &mut seen[(key.wrapping_mul(0x9e37_79b1) >> u16::BITS) as usize],
                true,
            )
        };
        let (before, measured) = bytes.split_at(SEEN - MEASURED);
        before.windows(4).for_each(|key| _ = note(key));
        measured.windows(4).for_each(|key| repeats += u32::from(note(key)));
        let echoes = [1, 2, 4, 8].map(|distance| {
            let pairs = measured.iter().zip(&bytes[before.len() - distance..]);
            f32::from(pairs.map(|(byte, earlier)| u16::from(byte == earlier)).sum::<u16>())
                / MEASURED as f32
        });
        Self { repeats: repeats as f32 / MEASURED as f32, echoes }
    }

    /// The largest difference in any measure. Where hardly anything repeats, as in floats, the echoes
    /// drift from place to place and make no difference to a strategy.
    pub fn change_from(self, other: Self) -> f32 {
        let repeats = (self.repeats - other.repeats).abs();
        if self.repeats.max(other.repeats) < 0.2 {
            return repeats;
        }
        let echoes = self.echoes.iter().zip(other.echoes).map(|(own, other)| (own - other).abs());
        echoes.fold(repeats, f32::max)
    }
}
