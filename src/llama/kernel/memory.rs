//! Fetching memory before it is needed.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

/// Bytes in a cache line.
pub const LINE: usize = 64;

#[inline(always)]
pub fn prefetch(start: *const u8, lines: usize) {
    for line in 0..lines {
        // SAFETY: a prefetch never faults, whatever the address.
        unsafe { _mm_prefetch(start.wrapping_add(line * LINE).cast(), _MM_HINT_T0) };
    }
}
