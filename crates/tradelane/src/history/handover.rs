//! A component that goes on from how it was drawn, when its source changes.

use std::time::Duration;

use super::drawing::Drawing;
use super::stretch::Stretch;
use crate::ids::NetId;
use crate::predict::{Cause, Offset};
use crate::schema::{Schema, TypeIndex};
use crate::time::Time;
use crate::value::View;

/// A longer frame is a stall or a pause, in which nothing was seen to move.
const MAX_LAG: Duration = Duration::from_millis(100);

pub(super) struct Handover {
    pub entity: NetId,
    pub component: TypeIndex,
    view: View,
    was: Drawing,
    /// When it looked like that, and how far behind that time it was.
    drawn: (Time, Duration),
}

impl Handover {
    pub fn new(
        (entity, component): (NetId, TypeIndex),
        was: Stretch,
        drawn: (Time, Duration),
        schema: &Schema,
    ) -> Self {
        Self {
            entity,
            component,
            view: was.view,
            was: Drawing::of(schema[component].plain_shape(was.view), was),
            drawn,
        }
    }

    /// What makes `is` look as the component would have by `now`.
    pub fn offset(self, is: Stretch, now: Time, schema: &Schema) -> Option<Offset> {
        let registered = &schema[self.component];
        let shapes = [self.view, is.view].map(|view| registered.plain_shape(view));
        let is = Drawing::of(shapes[1], Stretch { offset: None, ..is });
        (shapes[0].parent(&self.was.words) == shapes[1].parent(&is.words)).then_some(())?;
        let lag = (now.since(self.drawn.0) + self.drawn.1).min(MAX_LAG);
        let was = self.was.advanced(shapes[0], lag.as_secs_f64()).recast(shapes, &is);
        Offset::between(shapes[1], [&was, &is], Cause::Handover, &registered.declared.tuning(), now)
    }
}
