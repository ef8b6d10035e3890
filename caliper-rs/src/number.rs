//! What `count` takes.

/// Any primitive integer or float. Users cannot name this trait, so they cannot implement it.
pub trait Number {
    #[cfg_attr(not(feature = "record"), allow(dead_code))]
    fn to_f64(self) -> f64;
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Number for $number {
            #[inline(always)]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )*};
}
numbers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize f32 f64);
