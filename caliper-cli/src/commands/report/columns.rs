//! Long tables of whole numbers, packed for `viewer/columns.js`.
//!
//! A column is the base64 of its differences, each zigzag-coded and then written seven bits to a
//! byte. Times and positions change little from row to row, so most take one or two bytes.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Serialize, Serializer};

/// JavaScript's numbers hold the coded difference of any two such values exactly.
const LARGEST: i64 = 1 << 50;

pub struct Columns<const N: usize> {
    names: [&'static str; N],
    bytes: [Vec<u8>; N],
    previous: [i64; N],
    rows: usize,
}

/// A position in some list, or -1.
pub fn position(index: Option<u32>) -> i64 {
    index.map_or(-1, i64::from)
}

impl<const N: usize> Columns<N> {
    pub fn new(names: [&'static str; N]) -> Self {
        Self {
            names,
            bytes: [const { Vec::new() }; N],
            previous: [0; N],
            rows: 0,
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn push(&mut self, row: [i64; N]) {
        for ((value, previous), bytes) in row.iter().zip(&mut self.previous).zip(&mut self.bytes) {
            let value = (*value).clamp(-LARGEST, LARGEST);
            let difference = value - std::mem::replace(previous, value);
            let mut rest = (difference << 1) ^ (difference >> 63);
            while rest >= 0x80 {
                bytes.push(rest as u8 | 0x80);
                rest >>= 7;
            }
            bytes.push(rest as u8);
        }
        self.rows += 1;
    }
}

impl<const N: usize> Serialize for Columns<N> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Packed {
            rows: usize,
            columns: BTreeMap<&'static str, String>,
        }
        let texts = self.bytes.iter().map(|bytes| BASE64_STANDARD.encode(bytes));
        let columns = self.names.into_iter().zip(texts).collect();
        let rows = self.rows;
        Packed { rows, columns }.serialize(serializer)
    }
}
