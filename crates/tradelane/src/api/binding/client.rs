//! A client's methods for bindings.

use crate::base::{Clocks, NetId, Tick};
use crate::client::{Client, ClientNotice};
use crate::messages::Disconnect;
use crate::schema::{ComponentKind, Role};
use crate::value::{Handles, Replicate, View};

impl Client {
    /// For a binding to a game engine: what [`HandleRef`](crate::binding::HandleRef) fields are mapped by.
    pub fn handles(&mut self) -> &mut Handles {
        &mut self.session.schema.handles
    }

    /// For a binding to a game engine: like [`get`](Self::get), for a type that need not have a `Default`.
    pub fn build<T: Replicate>(&self, entity: NetId) -> Option<T> {
        let (schema, is_here) = (&self.session.schema, |entity| self.contains(entity));
        let (words, view) = self.session.shown(entity)?.get(schema.find::<T>(Role::Component)?)?;
        let restore = schema.restore(words, view).resolving(&is_here);
        let Some(mut value) = T::default_value() else { return Some(restore.build()) };
        restore.update(&mut value);
        Some(value)
    }

    /// For a binding to a game engine: whether the server's protocol has the component `T`.
    pub fn is_in_protocol<T: Replicate>(&self) -> bool {
        self.session.schema.find::<T>(Role::Component).is_some()
    }

    /// For a binding to a game engine: the entities whose `Spawned` notices are still to be polled, except those that replace
    /// provisional ones.
    pub fn coming_spawns(&self) -> Vec<NetId> {
        let (mut coming, mut replacing) = (Vec::new(), Vec::new());
        for notice in self.session.notices.others() {
            match *notice {
                ClientNotice::Replaced { real, .. } => replacing.push(real),
                ClientNotice::Spawned(entity) if !replacing.contains(&entity) => coming.push(entity),
                _ => {}
            }
        }
        coming
    }

    /// For a binding to a game engine, while it [polls](Self::poll): takes the next notice if that is a change to `component`,
    /// and gives its entity.
    #[inline]
    pub fn poll_change(&mut self, component: ComponentKind) -> Option<NetId> {
        self.session.notices.pop_frequent_if(|(_, changed)| changed == component).map(|(entity, _)| entity)
    }

    /// For a binding to a game engine: ends the connection with [`Disconnect::BadData`].
    pub fn end_for_bad_data(&mut self, cause: String) {
        self.session.end(Disconnect::BadData(cause).into());
    }

    /// For a binding to a game engine: the server's clocks as of the tick that is being predicted or replayed.
    pub fn tick_clocks(&self) -> Option<Clocks> {
        let (tick, rate) = self.tick().zip(self.tick_rate())?;
        Some(self.session.timing.calendar.clocks(rate.time_of(tick), rate))
    }

    /// For a binding to a game engine: how much of the time until the next tick has passed, from 0 to 1.
    pub fn tick_fraction(&self) -> f64 {
        let timing = &self.session.timing;
        timing.present().zip(timing.tick).map_or(1.0, |(now, tick)| now.moment.ticks_since(tick).clamp(0.0, 1.0))
    }

    /// For a binding to a game engine: has a new client's login carry a [secret](crate::Server::resume_token), by which the server
    /// knows the player again. It is that of `earlier`, which must have joined the same server, or else a new one.
    pub fn make_resumable(&mut self, earlier: Option<&Self>) {
        let connection = &mut self.session.connection;
        connection.is_resumable = true;
        connection.earlier_token = earlier.and_then(|earlier| earlier.session.connection.resume_token());
    }

    /// For a binding to a game engine, on a [host](crate::Server::set_host): draws a component between its values before and
    /// after the server's last tick, as a guest draws its prediction. Follow a frame's calls with
    /// [`end_drawn_overrides`](Self::end_drawn_overrides).
    pub fn override_drawn<T: Replicate>(&mut self, entity: NetId, ends: [&T; 2], fraction: f64) {
        let (span_s, schema) = (self.session.timing.rate().interval().as_secs_f64(), &self.session.schema);
        let Some(component) = schema.find::<T>(Role::Component) else { return };
        let drawn = self.session.overrides.0.entry((entity, component)).or_default();
        // A value with an asset name that this client has not been told yet is drawn late, like any other.
        drawn.is_fresh =
            drawn.ends.iter_mut().zip(ends).all(|(words, end)| schema.capture(words, View::Owner).run(end).is_ok());
        (drawn.span_s, drawn.elapsed_s) = (span_s, span_s * fraction);
    }

    /// For a binding to a game engine, on a [host](crate::Server::set_host): fires at once an event that one of its bodies
    /// emitted in the server's tick, as a guest's prediction would. The server's copy is then dropped. An event that cannot
    /// fire here arrives as that copy.
    pub fn emit_as_host<E: Replicate + Send + Sync>(&mut self, body: NetId, tick: Tick, event: &E) {
        if self.session.is_ours(body) {
            self.session.emit(body, tick, event).ok();
        }
    }

    /// For a binding to a game engine: ends the overrides that were not set again since the last call.
    pub fn end_drawn_overrides(&mut self) {
        self.session.overrides.0.retain(|_, drawn| std::mem::take(&mut drawn.is_fresh));
        self.session.smooth_reparenting();
    }
}
