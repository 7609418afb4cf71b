//! Smoothing a *handover*: a component's change from predicted to interpolated, or from one view to the other.

use std::time::Duration;

use glam::DVec4;

use crate::base::{NetId, Time};
use crate::codec::TypeIndex;
use crate::schema::Schema;
use crate::sim::{BlendedValue, Cause, CorrectionOffset, FADED, HANDOVER_TRAVEL, InterpolationSpan};
use crate::value::View;

/// A longer frame is a stall or a pause, in which nothing was seen to move.
const MAX_LAG: Duration = Duration::from_millis(100);

/// At half speed, a body takes twice the longest lead to give up that lead. An offset that lasts longer is an error, and fades.
const MAX_SLOWING: Duration = HANDOVER_TRAVEL.saturating_mul(2);

/// How a component was last drawn, before its source changed.
pub(super) struct Handover {
    pub entity: NetId,
    pub component: TypeIndex,
    view: View,
    was: BlendedValue,
    speed_m_per_s: f64,
    /// When `was` was drawn, and how far it lagged behind that time.
    drawn: (Time, Duration),
}

impl Handover {
    pub fn new(
        (entity, component): (NetId, TypeIndex),
        was: InterpolationSpan,
        drawn: (Time, Duration),
        schema: &Schema,
    ) -> Self {
        let shape = schema[component].plain_shape(was.view);
        Self {
            entity,
            component,
            view: was.view,
            was: BlendedValue::of(shape, was),
            speed_m_per_s: was.speed(shape),
            drawn,
        }
    }

    /// The offset that makes `is`, the new source, look as the old source would have by `now`.
    pub fn offset(self, is: InterpolationSpan, now: Time, schema: &Schema) -> Option<HandoverOffset> {
        let registered = &schema[self.component];
        let (shapes, tuning) =
            ([self.view, is.view].map(|view| registered.plain_shape(view)), registered.declared.tuning());
        let is = BlendedValue::of(shapes[1], InterpolationSpan { offset: None, ..is });
        (shapes[0].parent(&self.was.words) == shapes[1].parent(&is.words)).then_some(())?;
        let lag = (now.since(self.drawn.0) + self.drawn.1).min(MAX_LAG);
        let was = self.was.advanced(shapes[0], lag.as_secs_f64()).recast(shapes, &is);
        let cause = Cause::Handover { speed_m_per_s: self.speed_m_per_s };
        let offset = CorrectionOffset::between(shapes[1], [&was, &is], cause, &tuning, now)?;
        let position = offset.longest_in(&is, shapes[1]).map(|[position, _]| position);
        Some(HandoverOffset { component: self.component, offset, share: 1.0, position, made_at: now, updated_at: now })
    }
}

/// The remaining visual offset of a handover, on an interpolated component.
///
/// A body that was predicted was drawn ahead in time. Its offset shrinks by at most half of the distance that the
/// interpolated body moves, so the drawn body slows down and never goes backwards.
pub(super) struct HandoverOffset {
    pub component: TypeIndex,
    pub offset: CorrectionOffset,
    /// How much of the offset still shows.
    pub share: f64,
    /// The body's interpolated position in the last frame, without the offset.
    position: Option<DVec4>,
    made_at: Time,
    updated_at: Time,
}

impl HandoverOffset {
    /// Moves on to a frame that interpolates `span`. Returns whether any of the offset is left.
    pub fn advance(&mut self, span: InterpolationSpan, is_waiting_for_state: bool, now: Time, schema: &Schema) -> bool {
        let (registered, elapsed) = (&schema[self.component], now.since(std::mem::replace(&mut self.updated_at, now)));
        let shape = registered.plain_shape(span.view);
        let mut share = self.share * 0.1f64.powf(elapsed.div_duration_f64(registered.declared.tuning().absorb_in));
        if let Some([position, way]) = self.offset.longest_in(&BlendedValue::of(shape, span), shape) {
            let moved = position - self.position.replace(position).unwrap_or(position);
            if (is_waiting_for_state || moved.dot(way) > 0.0) && now.since(self.made_at) < MAX_SLOWING {
                share = share.max(self.share - moved.length() / 2.0 / way.length());
            }
        }
        self.share = share;
        share > FADED
    }
}
