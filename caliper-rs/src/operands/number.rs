//! What `count` takes.
#![cfg_attr(not(feature = "record"), allow(dead_code))]

/// Any primitive integer or float. Users cannot name this trait, so they cannot implement it.
pub trait Number: Copy {
    fn to_f64(self) -> f64;

    /// `None` for a float, and for an integer that does not fit.
    fn to_whole(self) -> Option<u64>;
}

#[inline(always)]
fn whole(integer: impl TryInto<u64>) -> Option<u64> {
    integer.try_into().ok()
}

macro_rules! numbers {
    ($to_whole:expr; $($number:ty)*) => {$(
        impl Number for $number {
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }

            #[inline(always)]
            fn to_whole(self) -> Option<u64> {
                $to_whole(self)
            }
        }
    )*};
}
numbers!(whole; i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);
numbers!(|_| None; f32 f64);
