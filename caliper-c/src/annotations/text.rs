//! Strings as other languages pass them.

use std::borrow::Cow;
use std::ffi::{CStr, c_char};

pub trait Text: Copy {
    fn address(self) -> usize;
    fn is(self, other: &str) -> bool;
    fn read<'a>(self) -> Cow<'a, str>;
}

/// A C string, or null. Only a caller in another language makes one, and vouches for it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CText(*const c_char);

/// Bytes with no zero at their end.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Counted {
    start: *const u8,
    length: usize,
}

impl Text for CText {
    #[inline(always)]
    fn address(self) -> usize {
        self.0.addr()
    }

    #[inline(always)]
    fn is(self, other: &str) -> bool {
        // SAFETY: if the first call finds no difference, there are that many bytes before the zero.
        !self.0.is_null()
            && unsafe {
                libc::strncmp(self.0, other.as_ptr().cast(), other.len()) == 0
                    && *self.0.add(other.len()) == 0
            }
    }

    fn read<'a>(self) -> Cow<'a, str> {
        match self.0.is_null() {
            true => "".into(),
            // SAFETY: the caller of the exported function passed a C string.
            false => unsafe { CStr::from_ptr(self.0) }.to_string_lossy(),
        }
    }
}

impl Counted {
    #[inline(always)]
    fn bytes<'a>(self) -> &'a [u8] {
        match self.length {
            0 => &[],
            // SAFETY: the caller of the exported function passed that many bytes.
            length => unsafe { std::slice::from_raw_parts(self.start, length) },
        }
    }
}

impl Text for Counted {
    #[inline(always)]
    fn address(self) -> usize {
        self.start.addr()
    }

    #[inline(always)]
    fn is(self, other: &str) -> bool {
        self.bytes() == other.as_bytes()
    }

    /// As in C, a zero ends it. So no name holds one, which [`CText::is`] relies on.
    fn read<'a>(self) -> Cow<'a, str> {
        let mut parts = self.bytes().split(|&byte| byte == 0);
        String::from_utf8_lossy(parts.next().unwrap_or_default())
    }
}
