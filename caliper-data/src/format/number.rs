//! Numbers to and from text. Large profiles are little else, so the common cases have short cuts.

const NANOSECONDS: u64 = 1_000_000_000;

/// Every whole number below this is exact as an `f64`.
const EXACT: u64 = 1 << 53;

/// So is every whole number of this many digits.
const EXACT_DIGITS: usize = 15;

const POWERS_OF_TEN: [f64; EXACT_DIGITS] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14,
];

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
        push_integer(text, nanoseconds / NANOSECONDS);
        // The leading 1 keeps the fraction's zeros, and then gives way to the point.
        let point = text.len();
        push_integer(text, NANOSECONDS + nanoseconds % NANOSECONDS);
        text[point] = b'.';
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
    parse_plain(text).or_else(|| parse_any(text))
}

/// Like [`parse_prefix`], but only for short numbers without a sign or an exponent.
#[inline(always)]
pub fn parse_plain(text: &[u8]) -> Option<(f64, usize)> {
    let (mut digits, mut at) = (0, 0);
    take_digits(text, &mut at, &mut digits);
    let whole = at;
    let mut value = digits as i64 as f64;
    if text.get(at) == Some(&b'.') {
        at += 1;
        if let Some(eight) = text[at..].first_chunk().and_then(eight_digits) {
            digits = digits.wrapping_mul(100_000_000).wrapping_add(eight);
            at += 8;
        }
        take_digits(text, &mut at, &mut digits);
        // Where both operands are exact, the quotient is correctly rounded.
        value = digits as i64 as f64 / POWERS_OF_TEN.get(at - whole - 1).unwrap_or(&1.0);
    }
    let exponent = text.get(at).is_some_and(|byte| byte | 0x20 == b'e');
    (whole > 0 && at <= EXACT_DIGITS && !exponent).then_some((value, at))
}

#[inline(always)]
fn take_digits(text: &[u8], at: &mut usize, digits: &mut u64) {
    while let Some(digit @ 0..=9) = text.get(*at).map(|byte| byte.wrapping_sub(b'0')) {
        *digits = digits.wrapping_mul(10).wrapping_add(u64::from(digit));
        *at += 1;
    }
}

/// The value of `text` if it is all digits, computed in one word.
#[inline(always)]
fn eight_digits(text: &[u8; 8]) -> Option<u64> {
    const EACH_BYTE: u64 = 0x0101_0101_0101_0101;
    let digits = u64::from_le_bytes(*text) ^ (u64::from(b'0') * EACH_BYTE);
    // Adding 6 carries a byte above 9 into its upper half.
    if (digits | digits.wrapping_add(6 * EACH_BYTE)) & (0xf0 * EACH_BYTE) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some((fours & 0xffff) * 10_000 + (fours >> 32))
}

#[cold]
fn parse_any(text: &[u8]) -> Option<(f64, usize)> {
    let in_number = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let length = text.iter().take_while(in_number).count();
    let value = str::from_utf8(&text[..length]).ok()?.parse().ok()?;
    Some((value, length))
}

pub fn parse(text: &[u8]) -> Option<f64> {
    parse_prefix(text).and_then(|(value, length)| (length == text.len()).then_some(value))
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
