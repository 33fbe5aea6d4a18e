//! Quick looks at a chunk, which tell whether a slower attempt is worth making.

use super::compare::{AHEAD, ahead_of, equal_bytes};
use crate::deflate::format::WINDOW;

/// Whether some of the chunk repeats earlier bytes, other than in runs.
pub(super) fn has_far_repeats(chunk: &[u8]) -> bool {
    const PROBES: usize = 12;
    let probes = (WINDOW.min(chunk.len() / 2)..chunk.len()).step_by((chunk.len() / PROBES).max(1));
    probes
        .filter_map(|from| key_from(chunk, from, 16))
        .any(|(at, key)| contains(&chunk[at.saturating_sub(WINDOW)..at], key))
}

/// Whether the chunk starts by repeating a long stretch of the window before it.
pub(super) fn continues_pattern(window: &[u8], chunk: &[u8]) -> bool {
    const KEY: usize = 256;
    (0..4)
        .filter_map(|number| key_from(chunk, number * KEY, KEY))
        .any(|(_, key)| contains(window, key))
}

/// The `len` bytes after the run at `from`, unless they too are little but runs.
fn key_from(chunk: &[u8], from: usize, len: usize) -> Option<(usize, &[u8])> {
    let at =
        from + 1 + chunk[from..].windows(2).take(WINDOW / 8).position(|pair| pair[0] != pair[1])?;
    let key = chunk.get(at..at + len)?;
    (key.windows(2).filter(|pair| pair[0] != pair[1]).count() >= 4).then_some((at, key))
}

fn contains(bytes: &[u8], key: &[u8]) -> bool {
    // In some data the first bytes match all over, and the whole key never does.
    let mut tries = 256;
    let starts = (0..bytes.len().saturating_sub(key.len() + AHEAD)).step_by(AHEAD);
    for start in starts {
        let matches_at =
            |at: usize| equal_bytes(ahead_of(bytes, start + at), &[key[at]; AHEAD], AHEAD);
        let mut candidates = matches_at(0) & matches_at(1);
        if candidates == 0 {
            continue;
        }
        candidates &= matches_at(key.len() / 2);
        while candidates != 0 && tries != 0 {
            if bytes[start + candidates.trailing_zeros() as usize..].starts_with(key) {
                return true;
            }
            (candidates, tries) = (candidates & (candidates - 1), tries - 1);
        }
    }
    false
}
