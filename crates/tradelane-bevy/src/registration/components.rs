//! Adding the systems that replicate and draw a component, a resource or a state.

use std::any::{TypeId, type_name};

use bevy_app::{App, First};
use bevy_ecs::prelude::*;
use bevy_ecs::resource::IsResource;
use bevy_state::state::{FreelyMutableState, NextState};
use bevy_transform::components::Transform;
use tradelane::binding::{Globals, SiblingRank};
use tradelane::{ComponentKind, Protocol, Replicate};

use crate::base::entered::Entered;
use crate::base::entities::NetEntity;
use crate::base::mapping::{Blended, Comparable, Direct, Mapping};
use crate::base::parent::Parent;
use crate::base::phase::Phase;
use crate::client::drawn::{self, Drawn};
use crate::client::transforms::{self, Smoothing};
use crate::client::{self, globals};
use crate::registry::{ComponentFns, GlobalFns, Registry, Role, add_role, add_to_phase, declare};
use crate::server::changes::is_in_use;
use crate::server::{self, capture, siblings};

fn is_resource<T: Component>(app: &mut App) -> bool {
    let world = app.world_mut();
    let (id, marker) = (world.register_component::<T>(), world.register_component::<IsResource>());
    world.components().get_info(id).is_some_and(|info| info.required_components().iter_ids().any(|one| one == marker))
}

/// Has clients copy a component into their worlds.
fn mirror<M: Mapping>(app: &mut App) {
    let fns = ComponentFns {
        id: app.world_mut().register_component::<M::Component>(),
        push: client::components::push::<M>,
        overwrite_run: client::components::overwrite_run::<M>,
        mirror: client::components::mirror::<M>,
        apply_write: server::receive::apply_write::<M>,
    };
    let registry = Registry::of(app);
    registry.components.insert(ComponentKind::of::<M::Wire>(), fns);
    registry.in_order.push(fns);
}

fn add_global<T: Replicate>(app: &mut App, fns: GlobalFns) {
    declare(app, Protocol::component::<Globals>).globals.push((ComponentKind::of::<T>(), fns));
}

pub(super) fn replicate<M: Mapping>(app: &mut App, is_ordered: bool) -> &mut App {
    if !declare(app, |protocol| protocol.any_component::<M::Wire>(is_ordered)).add_mapping::<M>() {
        return app;
    }
    if is_resource::<M::Component>(app) {
        let (mirror, restore) = (globals::mirror_resource::<M>, globals::restore_resource::<M::Component>);
        add_global::<M::Wire>(app, GlobalFns { mirror, begin_leaving: |_, _| {}, restore });
        add_to_phase(app, Phase::Capture, server::globals::capture_resource::<M>);
    } else {
        mirror::<M>(app);
        Registry::of(app).writers.push(|entity, server, id| _ = capture::write::<M>(server, id, entity.get()));
        add_to_phase(app, Phase::Capture, capture::system(capture::write::<M>));
        add_to_phase(app, Phase::OwnerWrites, client::send::submit_owner_writes::<M>);
        if TypeId::of::<M::Component>() == TypeId::of::<Transform>() {
            add_to_phase(app, Phase::Capture, server::plain_parents::check.run_if(is_in_use::<ChildOf>));
        }
    }
    app
}

pub(super) fn replicate_state<S: FreelyMutableState + Replicate>(app: &mut App) -> &mut App {
    let name = type_name::<S>();
    assert!(app.world().contains_resource::<NextState<S>>(), "call `init_state::<{name}>()` before `replicate_state`");
    if add_role::<S>(app, Role::Global) {
        declare(app, |protocol| protocol.any_component::<Entered<S>>(true));
        let (mirror, restore) = (globals::mirror_state::<S>, globals::restore_state::<S>);
        add_global::<Entered<S>>(app, GlobalFns { mirror, begin_leaving: globals::begin_leaving_state::<S>, restore });
        add_to_phase(app, Phase::StartServer, globals::note_own_state::<S>);
        add_to_phase(app, Phase::Capture, server::globals::capture_state::<S>);
    }
    app
}

pub(crate) fn replicate_hierarchy(app: &mut App) {
    declare(app, Protocol::component::<Parent>);
    mirror::<Direct<Parent>>(app);
    Registry::of(app).writers.push(|entity, server, id| _ = capture::write_parent(server, id, entity.get()));
    declare(app, Protocol::component::<SiblingRank>);
    mirror::<Direct<SiblingRank>>(app);
    let write_rank = capture::write::<Direct<SiblingRank>>;
    Registry::of(app)
        .writers
        .push(|entity, server, id| _ = capture::write::<Direct<SiblingRank>>(server, id, entity.get()));
    let systems = (capture::system(capture::write_parent), siblings::rank, capture::system(write_rank));
    add_to_phase(app, Phase::Capture, systems.chain().run_if(is_in_use::<ChildOf>));
}

pub(super) fn interpolate<M: Blended>(app: &mut App) -> &mut App {
    let name = type_name::<M::Component>();
    assert!(
        !is_resource::<M::Component>(app),
        "the resource `{name}` cannot be interpolated or predicted: make it a component"
    );
    declare(app, Protocol::interpolated::<M::Wire>).features.drawing = true;
    if add_role::<M::Component>(app, Role::Drawn) {
        // Nearly every entity has a `Transform`.
        if TypeId::of::<M::Component>() == TypeId::of::<Transform>() {
            add_to_phase(app, Phase::Draw, drawn::draw::<M, With<NetEntity>>);
            smooth_transform::<Transform>(app, |drawn, transform| *transform = *drawn);
        } else {
            add_to_phase(app, Phase::Draw, drawn::draw::<M, ()>);
        }
    }
    replicate::<M>(app, false)
}

pub(super) fn smooth_transform<T: Comparable>(app: &mut App, place: fn(&T, &mut Transform)) -> &mut App {
    assert!(add_role::<T>(app, Role::Smoothed), "`{}` has a `smooth_transform` already", type_name::<T>());
    if !std::mem::replace(&mut Registry::of(app).features.smoothing, true) {
        app.add_systems(First, |world: &mut World| Phase::Unsmooth.run(world));
        add_to_phase(app, Phase::Unsmooth, (transforms::report_writes_over_movement, transforms::unsmooth).chain());
        add_to_phase(app, Phase::BeforeDraw, transforms::follow_parents);
    }
    add_to_phase(app, Phase::Smooth, transforms::smooth(place));
    app.register_required_components::<Drawn<T>, Smoothing>().register_required_components::<Drawn<T>, Transform>()
}
