//! Canonical Huffman codes. Ties are broken by a fixed rule, so every machine builds the same code.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::bits::Code;

pub(super) const MAX_CODE_BITS: u32 = 20;
/// Codes up to this long are read with one look at a table.
const QUICK_BITS: u32 = 10;
const LEN_BITS: u32 = 5;

/// A code or a symbol, packed above the code's length in the low `LEN_BITS`.
#[derive(Clone, Copy, Default)]
struct WithLen(u32);

impl WithLen {
    fn new(value: u32, len: u32) -> Self {
        Self(value << LEN_BITS | len)
    }

    #[inline]
    fn split(self) -> (u32, u32) {
        (self.0 >> LEN_BITS, self.0 % (1 << LEN_BITS))
    }
}

pub(super) struct Huffman {
    /// By symbol.
    codes: Vec<WithLen>,
    /// Indexed by the next `QUICK_BITS` of the input. An entry is a symbol, or has a length of zero if the code is longer.
    quick: Box<[WithLen; 1 << QUICK_BITS]>,
    /// The symbols in the order of their codes, and how many codes have each length.
    sorted: Vec<u16>,
    counts: [u32; MAX_CODE_BITS as usize + 1],
}

/// Each symbol's code length, by Huffman's algorithm. Of nodes with equal weights, the earliest made is merged first.
fn lengths(weights: &[u64]) -> Vec<u32> {
    let mut nodes: BinaryHeap<_> = weights.iter().copied().zip(0..).map(Reverse).collect();
    let mut parents = vec![0; weights.len()];
    while let (Some(Reverse(lightest)), Some(Reverse(next))) = (nodes.pop(), nodes.pop()) {
        let parent = parents.len();
        (parents[lightest.1], parents[next.1]) = (parent, parent);
        parents.push(parent);
        nodes.push(Reverse((lightest.0 + next.0, parent)));
    }
    let mut depths = vec![0; parents.len()];
    for node in (0..parents.len() - 1).rev() {
        depths[node] = depths[parents[node]] + 1;
    }
    depths.truncate(weights.len());
    depths
}

impl Huffman {
    /// The weights must be even enough that no code is longer than [`MAX_CODE_BITS`].
    pub fn new(weights: &[u64]) -> Self {
        let lengths = lengths(weights);
        let mut sorted: Vec<u16> = (0..weights.len() as u16).collect();
        sorted.sort_by_key(|&symbol| lengths[usize::from(symbol)]);
        let (mut codes, mut counts) = (vec![WithLen::default(); weights.len()], [0; _]);
        let mut quick = Box::new([WithLen::default(); _]);
        // The next code, as a binary fraction. Reversed, it is in the order that bits are written.
        let mut next = 0u32;
        for &symbol in &sorted {
            let (len, bits) = (lengths[usize::from(symbol)], next.reverse_bits());
            codes[usize::from(symbol)] = WithLen::new(bits, len);
            counts[len as usize] += 1;
            if len <= QUICK_BITS {
                quick[bits as usize..]
                    .iter_mut()
                    .step_by(1 << len)
                    .for_each(|one| *one = WithLen::new(symbol.into(), len));
            }
            next = next.wrapping_add(1 << (32 - len));
        }
        Self { codes, quick, sorted, counts }
    }

    #[inline]
    pub fn code(&self, symbol: usize) -> Code {
        let (bits, len) = self.codes[symbol].split();
        Code { bits: bits.into(), len }
    }

    /// The symbol at the start of `bits`, and the length of its code. The code is complete, so any bits give a symbol.
    #[inline]
    pub fn symbol(&self, bits: u64) -> (usize, u32) {
        match self.quick[bits as usize % (1 << QUICK_BITS)].split() {
            (_, 0) => self.rare_symbol(bits),
            (symbol, len) => (symbol as usize, len),
        }
    }

    fn rare_symbol(&self, bits: u64) -> (usize, u32) {
        let (mut beyond_shorter, mut shorter) = (0, 0);
        for len in 1..=MAX_CODE_BITS {
            let (place, count) = (beyond_shorter * 2 + (bits >> (len - 1)) as u32 % 2, self.counts[len as usize]);
            if place < count {
                return (self.sorted[(shorter + place) as usize].into(), len);
            }
            (beyond_shorter, shorter) = (place - count, shorter + count);
        }
        unreachable!("a Huffman code leaves no bits unused")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_code_is_optimal_and_reads_back() {
        let weights: Vec<u64> = (0..16).map(|n| 1 << n).chain([1]).collect();
        let huffman = Huffman::new(&weights);
        for (symbol, weight) in weights.into_iter().enumerate() {
            let code = huffman.code(symbol);
            assert_eq!(code.len, 16 - weight.ilog2());
            assert_eq!(huffman.symbol(code.bits | u64::MAX << code.len), (symbol, code.len));
        }
    }
}
