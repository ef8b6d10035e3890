//! Numbers to and from text. Large profiles are little else, so the common cases have short cuts.

const NANOSECONDS: u64 = 1_000_000_000;

/// Every whole number below this is exact as an `f64`.
const EXACT: u64 = 1 << 53;

const POWERS_OF_TEN: [f64; 19] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16,
    1e17, 1e18,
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
#[inline]
pub fn parse_prefix(text: &[u8]) -> Option<(f64, usize)> {
    let (mut digits, mut at) = (0, 0);
    take_digits(text, &mut at, &mut digits);
    let whole = at;
    let mut decimals = 0;
    if text.get(at) == Some(&b'.') {
        at += 1;
        take_digits(text, &mut at, &mut digits);
        decimals = at - whole - 1;
    }
    let exponent = matches!(text.get(at), Some(b'e' | b'E'));
    if whole == 0 || at > POWERS_OF_TEN.len() || digits >= EXACT || exponent {
        return parse_any(text);
    }
    // Both operands are exact, so the quotient is correctly rounded.
    Some((digits as i64 as f64 / POWERS_OF_TEN[decimals], at))
}

#[inline]
fn take_digits(text: &[u8], at: &mut usize, digits: &mut u64) {
    while let Some(digit @ 0..=9) = text.get(*at).map(|byte| byte.wrapping_sub(b'0')) {
        *digits = digits.wrapping_mul(10).wrapping_add(u64::from(digit));
        *at += 1;
    }
}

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
    let whole = value as u64;
    (whole as f64 == value).then(|| T::try_from(whole).ok())?
}
