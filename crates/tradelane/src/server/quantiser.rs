//! Where a game's value is turned into words.

use crate::schema::Schema;
use crate::value::{Adjustments, AssetAccess, AssetScope, Capture, View};

/// The buffers that a value is quantised into, and the counts of values that were clamped.
#[derive(Default)]
pub(crate) struct Quantiser {
    /// The value that was last captured in each view.
    pub by_view: [Vec<i64>; 2],
    pub adjustments: Adjustments,
}

impl Quantiser {
    /// Starts capturing a value. Its asset names are added to the schema's table.
    #[inline]
    pub fn start<'a>(&'a mut self, view: View, schema: &'a mut Schema) -> Capture<'a> {
        let assets = AssetAccess::Growing(&mut schema.assets, AssetScope::Private);
        Capture::new(&mut self.by_view[view as usize], view, assets)
            .mapping(&schema.handles)
            .counting(&mut self.adjustments)
    }

    #[inline]
    pub fn words(&self, view: View) -> &[i64] {
        &self.by_view[view as usize]
    }
}
