//! Copying items between any two layouts: whole rows where both have them, and tiles where the
//! two run in different directions.

use std::ptr;

use crate::geometry::Layout;

const CACHE_LINE: usize = 64;

/// One axis of a copy, with its stride in bytes on each side.
#[derive(Clone, Copy)]
struct Step {
    len: usize,
    from: isize,
    to: isize,
}

const ONCE: Step = Step { len: 1, from: 0, to: 0 };

/// Where a copy stands on each side.
#[derive(Clone, Copy)]
struct Cursor {
    from: *const u8,
    to: *mut u8,
}

impl Cursor {
    #[inline(always)]
    fn advance(self, step: Step, times: usize) -> Self {
        Self {
            from: self.from.wrapping_offset(step.from * times as isize),
            to: self.to.wrapping_offset(step.to * times as isize),
        }
    }
}

/// # Safety
///
/// The layouts must have one non-empty shape. All items of the first must be readable and all of
/// the second writable, and no item of one may overlap an item of the other.
pub(super) unsafe fn copy_items(
    from: *const u8,
    from_layout: &Layout,
    to: *mut u8,
    to_layout: &Layout,
    mut size: usize,
) {
    let pairs = from_layout.axes.iter().zip(&to_layout.axes);
    let mut steps: Vec<Step> = pairs
        .map(|(from, to)| Step { len: to.len, from: from.stride as isize, to: to.stride as isize })
        .collect();
    // A row that is contiguous on both sides is one large item.
    if let Some(row) = steps.pop_if(|row| row.from == size as isize && row.to == size as isize) {
        size *= row.len;
    }
    let inner = steps.pop().unwrap_or(ONCE);
    // The axis along which the source is densest joins the destination's own in a plane.
    let densest = (0..steps.len()).rev().min_by_key(|&axis| steps[axis].from.unsigned_abs());
    let across = densest.map_or(ONCE, |axis| steps.remove(axis));

    let plane: unsafe fn(Cursor, Step, Step, usize) = match size {
        1 => copy_plane::<1>,
        2 => copy_plane::<2>,
        4 => copy_plane::<4>,
        8 => copy_plane::<8>,
        12 => copy_plane::<12>,
        16 => copy_plane::<16>,
        _ => copy_plane::<0>,
    };
    let start = Cursor {
        from: from.wrapping_offset(from_layout.offset as isize),
        to: to.wrapping_offset(to_layout.offset as isize),
    };
    // SAFETY: between them, `steps`, `across`, `inner` and `size` visit exactly the caller's items.
    for_each_start(start, &steps, &mut |at| unsafe { plane(at, across, inner, size) });
}

fn for_each_start(at: Cursor, steps: &[Step], visit: &mut dyn FnMut(Cursor)) {
    match steps {
        [] => visit(at),
        [outer, rest @ ..] => {
            (0..outer.len).for_each(|i| for_each_start(at.advance(*outer, i), rest, visit));
        }
    }
}

/// Copies items of `N` bytes, or of `size` bytes if `N` is zero.
///
/// # Safety
///
/// As [`copy_items`], for the items that the two steps reach from `at`.
unsafe fn copy_plane<const N: usize>(at: Cursor, across: Step, inner: Step, size: usize) {
    let size = if N == 0 { size } else { N };
    let transposes = across.len > 1 && across.from.unsigned_abs() < inner.from.unsigned_abs();
    if !transposes || size >= CACHE_LINE {
        // SAFETY: the same items.
        return unsafe { copy_rows(at, across, inner, size) };
    }
    // A tile uses up each cache line that it touches, on both sides.
    let side = (CACHE_LINE / size).clamp(8, 32);
    #[cfg(target_arch = "x86_64")]
    let square = x86::square_kernel::<N>(across, inner);
    for column in (0..inner.len).step_by(side) {
        for row in (0..across.len).step_by(side) {
            let at = at.advance(across, row).advance(inner, column);
            let across = Step { len: side.min(across.len - row), ..across };
            let inner = Step { len: side.min(inner.len - column), ..inner };
            #[cfg(target_arch = "x86_64")]
            if let Some(square) = square.filter(|_| across.len == side && inner.len == side) {
                // SAFETY: the kernel was chosen for these steps and this processor, and the tile
                // is a whole square within the plane.
                unsafe { square(at.from, inner.from, at.to, across.to) };
                continue;
            }
            // SAFETY: the tile lies within the plane.
            unsafe { copy_rows(at, across, inner, size) };
        }
    }
}

/// # Safety
///
/// As [`copy_plane`].
#[inline(always)]
unsafe fn copy_rows(at: Cursor, across: Step, inner: Step, size: usize) {
    for row in 0..across.len {
        let at = at.advance(across, row);
        for column in 0..inner.len {
            let at = at.advance(inner, column);
            // SAFETY: this is one of the caller's items on each side.
            unsafe { ptr::copy_nonoverlapping(at.from, at.to, size) };
        }
    }
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::x86_64::*;
    use std::array;

    use super::Step;

    /// Transposes a square of one cache line a side, given the distance between rows on each side.
    type Square = unsafe fn(*const u8, isize, *mut u8, isize);

    pub(super) fn square_kernel<const N: usize>(across: Step, inner: Step) -> Option<Square> {
        let dense = across.from == N as isize && inner.to == N as isize;
        match N {
            4 if dense && is_x86_feature_detected!("avx") => Some(square_of_16),
            _ => None,
        }
    }

    /// # Safety
    ///
    /// Needs AVX, and 16 rows of 64 bytes to read and as many to write.
    #[target_feature(enable = "avx")]
    unsafe fn square_of_16(from: *const u8, from_row: isize, to: *mut u8, to_row: isize) {
        for (down, right) in [(0, 0), (8, 0), (0, 8), (8, 8)] {
            let rows: [__m256; 8] = array::from_fn(|row| {
                let offset = (down + row as isize) * from_row + right * 4;
                // SAFETY: half of one of the caller's rows.
                unsafe { _mm256_loadu_ps(from.offset(offset).cast()) }
            });
            let pairs: [__m256; 8] = array::from_fn(|i| match i % 2 {
                0 => _mm256_unpacklo_ps(rows[i], rows[i + 1]),
                _ => _mm256_unpackhi_ps(rows[i - 1], rows[i]),
            });
            let quads: [__m256; 8] = array::from_fn(|i| {
                let first = i / 4 * 4 + i % 4 / 2;
                match i % 2 {
                    0 => _mm256_shuffle_ps::<0x44>(pairs[first], pairs[first + 2]),
                    _ => _mm256_shuffle_ps::<0xEE>(pairs[first], pairs[first + 2]),
                }
            });
            for i in 0..8 {
                let column = match i / 4 {
                    0 => _mm256_permute2f128_ps::<0x20>(quads[i], quads[i + 4]),
                    _ => _mm256_permute2f128_ps::<0x31>(quads[i - 4], quads[i]),
                };
                let offset = (right + i as isize) * to_row + down * 4;
                // SAFETY: half of one of the caller's rows.
                unsafe { _mm256_storeu_ps(to.offset(offset).cast(), column) };
            }
        }
    }
}
