//! Numbers to and from text. Large profiles are little else, so the common cases have short cuts.

const NANOSECONDS: u64 = 1_000_000_000;
#[rustfmt::skip]
const DECIMAL_PLACES: [u32; 9] = [100_000_000, 10_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1];

/// Every whole number below this is exact as an `f64`.
const EXACT: u64 = 1 << 53;

pub fn push_integer(text: &mut Vec<u8>, value: impl itoa::Integer) {
    text.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// The shortest text that reads back as the finite `value`.
pub fn push_exact(text: &mut Vec<u8>, value: f64) {
    let whole = value as i64;
    if whole as f64 == value && whole.unsigned_abs() < EXACT {
        push_integer(text, whole);
    } else {
        text.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    }
}

/// Rounds to nanoseconds. The point is always there, so that pandas makes a column of floats.
pub fn push_seconds(text: &mut Vec<u8>, seconds: f64) {
    let nanoseconds = seconds * NANOSECONDS as f64 + 0.5;
    if seconds == 0.0 {
        text.extend_from_slice(b"0.0");
    } else if seconds > 0.0 && nanoseconds < EXACT as f64 {
        let nanoseconds = nanoseconds as u64;
        match nanoseconds / NANOSECONDS {
            digit @ ..10 => text.push(b'0' + digit as u8),
            whole => push_integer(text, whole),
        }
        let (fraction, point) = ((nanoseconds % NANOSECONDS) as u32, text.len());
        text.push(b'.');
        text.extend(DECIMAL_PLACES.map(|place| b'0' + (fraction / place % 10) as u8));
        while text.len() > point + 2 && text.last() == Some(&b'0') {
            text.pop();
        }
    } else {
        text.extend_from_slice(zmij::Buffer::new().format_finite(seconds).as_bytes());
    }
}

/// The number at the start of `text`, and its length. C's `nan` and `inf` count as numbers.
#[inline(always)]
pub fn parse_prefix(text: &[u8]) -> Option<(f64, usize)> {
    fast_float2::parse_partial(text).ok()
}

pub fn parse(text: &[u8]) -> Option<f64> {
    fast_float2::parse(text).ok()
}

/// `value`, if it is a whole number that `T` can hold.
pub fn whole<T: TryFrom<u64>>(value: f64) -> Option<T> {
    let whole = value as i64;
    T::try_from(
        u64::try_from(whole)
            .ok()
            .filter(|_| whole as f64 == value)?,
    )
    .ok()
}
