//! The client's methods for taking actions.

use std::sync::Arc;

use super::writing::check_room;
use crate::api::action::Action;
use crate::base::{MAX_PENDING_ACTIONS, NetId, Tick};
use crate::client::{Client, Connection, Session};
use crate::error::{ActionError, SendError};
use crate::messages::{ActionHeader, ActionId};
use crate::schema::{Event, Role};
use crate::sim::StepMessage;
use crate::value::View;

impl Client {
    /// Has an owned entity take an action, which shows at once. It is for the first tick in which `body` has not yet
    /// moved. It also tells the server what is [drawn](Self::drawn) now, for [`Server::rewind`](crate::Server::rewind).
    /// Its [`Verdict`](crate::Verdict) comes as a notice.
    pub fn act<A: Action>(&mut self, body: NetId, action: &A) -> Result<ActionId, ActionError> {
        self.session.act(body, None, action)
    }

    /// Like [`act`](Self::act), but names an entity that the server has sent, such as a chest or whatever a shot
    /// seemed to hit. A target that is sent less often than the rest is then rewound exactly too, or if it is
    /// attached, the entity that carries it.
    pub fn act_at<A: Action>(&mut self, body: NetId, target: NetId, action: &A) -> Result<ActionId, ActionError> {
        let Session { replicas, interpolator, .. } = &self.session;
        if replicas.get(target).is_none_or(|shown| shown.is_local) && !interpolator.has_left(target) {
            return Err(ActionError::NoSuchEntity(target));
        }
        self.session.act(body, Some(target), action)
    }

    /// The tick that an action is expected to run on, until its verdict. It moves on if the action is late.
    pub fn tick_of_action(&self, action: ActionId) -> Option<Tick> {
        self.session.actions.expected_on(action)
    }

    /// How many actions await their verdicts.
    pub fn pending_actions(&self) -> usize {
        self.session.actions.count()
    }
}

impl Session {
    fn act<A: Action>(&mut self, body: NetId, target: Option<NetId>, action: &A) -> Result<ActionId, ActionError> {
        let rates = self.timing.rates().filter(|_| self.connection.has_joined()).ok_or(SendError::NotJoined)?;
        let tick = self.tick_to_act_on(body);
        let scene = self.drawn();
        let mover = target.map(|target| scene.topmost(target));
        let Self {
            schema,
            replicas,
            predictor,
            interpolator,
            actions,
            connection: Connection { link, .. },
            adjustments,
            ..
        } = self;
        let (index, mut words) = (schema.require::<A>(Role::Action)?, Vec::new());
        replicas.get(body).filter(|shown| shown.is_owned()).ok_or(ActionError::NotOwned(body))?;
        if actions.count() == MAX_PENDING_ACTIONS {
            return Err(ActionError::TooManyPending);
        }
        schema.capture(&mut words, View::Others).counting(adjustments).run(action)?;
        let view_time = interpolator.view_time(rates);
        let target_view_time =
            mover.and_then(|mover| interpolator.view_time_of(mover, rates)).filter(|own| *own != view_time);
        let (header, mut costs) = (ActionHeader { body, tick, view_time, target, target_view_time }, Vec::new());
        let mut message = header.encode((index, &words), schema, &mut costs);
        check_room(message.finish(), &link.actions_out)?;

        let mut value = Event::new(index, target, words);
        value.build(schema, &|entity| replicas.get(entity).is_some());
        let value = Arc::new(value);
        let id = actions.add(header, value.clone(), (schema, replicas, predictor))?;
        link.actions_out.push_for_game(message.finish());
        link.counted_out.add_costs(&costs);
        predictor.schedule.add(tick, body, StepMessage { value, action: Some(id) });
        self.show_forecast();
        Ok(id)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use crate::base::MAX_PENDING_ACTIONS;
    use crate::{Action, Client, ClientConfig, MemoryTransport, Protocol, Replicate, Server, ServerConfig};

    #[derive(Replicate)]
    struct Wave;

    impl Action for Wave {}

    #[test]
    fn a_client_with_too_many_pending_actions_is_cut_off() {
        let (protocol, (listener, connector)) = (Protocol::new().action::<Wave>(), MemoryTransport::listen());
        let mut server = Server::new(protocol.clone(), ServerConfig::default()).unwrap();
        let mut client = Client::new(protocol, ClientConfig::named("Ada"), connector.connect()).unwrap();
        server.add_transport(listener);
        let body = server.spawn().unwrap();
        for frame in 0..200 {
            let now = Duration::from_millis(10 * frame);
            server.receive(now);
            while server.next_tick().is_some() {}
            let player = server.players().next().map(|player| player.id());
            player.into_iter().for_each(|player| server.set_owner(body, player).unwrap());
            server.send();
            client.receive(now);
            while client.next_tick().is_some() {}
            for _ in (0..=MAX_PENDING_ACTIONS).filter(|_| frame == 100) {
                // Like a cheating client, this one forgets its pending actions.
                client.session.actions = Default::default();
                client.act(body, &Wave).unwrap();
            }
            client.send();
        }
        let status = client.status().to_string();
        assert!(status.contains("the number of pending actions"), "{status}");
    }
}
