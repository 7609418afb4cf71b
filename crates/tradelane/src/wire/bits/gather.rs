//! Joining short codes in a register, which is quicker than writing each.

use super::{BitWriter, Code};

/// Where the codes of a field go.
pub(in crate::wire) trait Sink {
    fn put(&mut self, code: Code);

    /// For what is not one code.
    fn writer(&mut self) -> &mut BitWriter;

    /// Returns `flag`, so that a condition can be written and acted on at once.
    #[inline(always)]
    fn put_flag(&mut self, flag: bool) -> bool {
        self.put(Code::flag(flag));
        flag
    }
}

impl Sink for BitWriter {
    #[inline(always)]
    fn put(&mut self, code: Code) {
        BitWriter::put(self, code);
    }

    #[inline(always)]
    fn writer(&mut self) -> &mut BitWriter {
        self
    }
}

/// Holds codes back for as long as they make one.
pub(in crate::wire) struct Gather<'a> {
    out: &'a mut BitWriter,
    pending: Code,
}

impl<'a> Gather<'a> {
    #[inline(always)]
    pub fn new(first: Code, out: &'a mut BitWriter) -> Self {
        Self { out, pending: first }
    }

    /// Of the writer, with what is held back.
    #[inline(always)]
    pub fn len_bits(&self) -> usize {
        self.out.len_bits() + self.pending.len as usize
    }

    /// What the caller has yet to write.
    #[inline(always)]
    pub fn finish(self) -> Code {
        self.pending
    }
}

impl Sink for Gather<'_> {
    #[inline(always)]
    fn put(&mut self, code: Code) {
        if self.pending.len + code.len > Code::MAX_BITS {
            self.writer();
        }
        self.pending = self.pending.then(code);
    }

    #[inline(always)]
    fn writer(&mut self) -> &mut BitWriter {
        put_apart(self.out, std::mem::take(&mut self.pending));
        self.out
    }
}

/// Inlined at every code, it would crowd the registers.
#[cold]
#[inline(never)]
fn put_apart(out: &mut BitWriter, code: Code) {
    out.put(code);
}
