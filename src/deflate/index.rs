//! The list of a stream's chunks, and its bytes. docs/archives.md describes them.

use super::CHUNK;
use crate::source::join_crcs;

const VERSION: u8 = 1;
const ENTRY_LEN: usize = 12;
/// With the other extra fields, the bytes must fit the 64 KiB that ZIP gives them.
const MAX_CHUNKS: usize = 5000;

/// The first chunk is kept this small, because a listing reads it from every member.
pub(super) const MAX_FIRST_CHUNK: usize = 64 << 10;
/// The most that one chunk takes in by referring to the data before, rather than starting afresh.
pub(super) const MAX_JOINED: usize = 32 * CHUNK;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Chunk {
    pub len: u64,
    pub compressed_len: u64,
    pub crc: u32,
}

impl Chunk {
    /// This and the chunk after it as one.
    pub fn join(self, next: Self) -> Self {
        Self {
            len: self.len + next.len,
            compressed_len: self.compressed_len + next.compressed_len,
            crc: join_crcs(self.crc, next.crc, next.len),
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Index(pub(super) Vec<Chunk>);

impl Index {
    /// `None` if the bytes are of another version, or are not about a stream with these totals. A tool
    /// that compresses a member again may well keep its extra fields.
    pub fn parse(bytes: &[u8], len: u64, compressed_len: u64, crc: u32) -> Option<Self> {
        let (entries, []) = bytes.strip_prefix(&[VERSION])?.as_chunks::<ENTRY_LEN>() else {
            return None;
        };
        let parse = |entry: &[u8; ENTRY_LEN]| {
            let [len, compressed_len, crc] =
                bytemuck::pod_read_unaligned::<[u32; 3]>(entry).map(u32::from_le);
            Chunk { len: len.into(), compressed_len: compressed_len.into(), crc }
        };
        let index = Self(entries.iter().map(parse).collect());
        let total = index.total();
        // A read inflates all of each chunk that it touches, so their size bounds the work it wastes.
        let max_len = (2 * MAX_JOINED as u64).saturating_add(len / 256);
        let is_sound = index.0.first()?.len <= MAX_FIRST_CHUNK as u64
            && index.0.iter().all(|chunk| (1..=max_len).contains(&chunk.len));
        (is_sound && (total.len, total.compressed_len, total.crc) == (len, compressed_len, crc))
            .then_some(index)
    }

    /// `None` if there is nothing to seek in, or the stream is too long for the format.
    pub fn encode(&self) -> Option<Vec<u8>> {
        let (first, rest) = self.0.split_first().filter(|(_, rest)| !rest.is_empty())?;
        // Where there are too many, neighbours are joined until each is at least this long.
        let least =
            if self.0.len() > MAX_CHUNKS { self.total().len / (MAX_CHUNKS as u64 - 3) } else { 0 };
        let mut chunks = vec![*first];
        for (number, &chunk) in rest.iter().enumerate() {
            match chunks.last_mut() {
                Some(last) if number != 0 && last.len <= least => *last = last.join(chunk),
                _ => chunks.push(chunk),
            }
        }
        let mut bytes = vec![VERSION];
        for Chunk { len, compressed_len, crc } in chunks {
            let fields = [len.try_into().ok()?, compressed_len.try_into().ok()?, crc];
            bytes.extend(fields.map(u32::to_le_bytes).as_flattened());
        }
        Some(bytes)
    }

    /// The CRC of the whole stream.
    pub fn crc(&self) -> u32 {
        self.total().crc
    }

    fn total(&self) -> Chunk {
        self.0.iter().copied().reduce(Chunk::join).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No test can afford a member of 50 GiB, so its chunks are made up.
    #[test]
    fn the_index_of_a_huge_stream_is_coarser_and_still_valid() {
        let chunk = |number: u32| Chunk {
            len: if number == 0 { 128 } else { CHUNK as u64 },
            compressed_len: 900_000,
            crc: number,
        };
        for count in [MAX_CHUNKS as u32, MAX_CHUNKS as u32 + 1, 51_200] {
            let index = Index((0..count).map(chunk).collect());
            let (bytes, total) = (index.encode().unwrap(), index.total());
            assert!(
                bytes.len() <= 1 + MAX_CHUNKS * ENTRY_LEN
                    && bytes.len() > MAX_CHUNKS * ENTRY_LEN / 2
            );
            assert_eq!(
                Index::parse(&bytes, total.len, total.compressed_len, total.crc).unwrap().0[0].len,
                128
            );
        }
    }
}
