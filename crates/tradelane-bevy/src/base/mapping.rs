//! How a Bevy component maps to the type that the engine replicates: itself, or a stand-in.

use std::convert::Infallible;
use std::fmt::Display;
use std::marker::PhantomData;

use bevy_ecs::component::{ComponentMutability, Immutable, Mutable};
use bevy_ecs::prelude::*;
use tradelane::Replicate;

/// A type that travels in place of the component `T`, which may be from another crate. The stand-in's attributes say how
/// `T` is rounded, blended and hidden.
///
/// ```
/// use bevy_ecs::prelude::*;
/// use tradelane::Replicate;
/// use tradelane_bevy::*;
///
/// #[derive(Component, Clone, PartialEq)]
/// struct Foreign(f32);
///
/// #[derive(Replicate, Default)]
/// struct NetForeign(#[replicate(step = 0.01)] f32);
///
/// impl StandIn<Foreign> for NetForeign {
///     fn from_component(foreign: &Foreign) -> Self {
///         Self(foreign.0)
///     }
///
///     fn into_component(self) -> Foreign {
///         Foreign(self.0)
///     }
/// }
///
/// bevy_app::App::new().add_plugins(TradelanePlugin::default()).interpolate_as::<Foreign, NetForeign>();
/// ```
#[doc(alias = "proxy", alias = "remote derive", alias = "foreign component")]
pub trait StandIn<T>: Replicate {
    /// Converts on the sending side.
    fn from_component(component: &T) -> Self;

    /// Converts on the receiving side. A peer can send any value, so this must not panic.
    fn into_component(self) -> T;

    /// Updates a component that exists. Override this if the stand-in covers only some of its fields.
    fn apply_to(self, component: &mut T) {
        *component = self.into_component();
    }
}

/// Implemented for both mutable and immutable components.
pub trait AnyMutability: ComponentMutability + Sized {
    /// `None` for an immutable component, which has to be inserted anew.
    #[doc(hidden)]
    fn get_mut<T: Component<Mutability = Self>>(world: &mut World, entity: Entity) -> Option<Mut<'_, T>>;
}

impl AnyMutability for Mutable {
    #[inline]
    fn get_mut<T: Component<Mutability = Self>>(world: &mut World, entity: Entity) -> Option<Mut<'_, T>> {
        world.get_mut(entity)
    }
}

impl AnyMutability for Immutable {
    fn get_mut<T: Component<Mutability = Self>>(_: &mut World, _: Entity) -> Option<Mut<'_, T>> {
        None
    }
}

/// Any component or resource, whether it is mutable or not.
pub trait AnyComponent: Component<Mutability: AnyMutability> {}

impl<T: Component<Mutability: AnyMutability>> AnyComponent for T {}

/// What a component needs in order to be interpolated or predicted through a [`StandIn`]. Every type that qualifies
/// implements this trait.
pub trait Comparable: Component<Mutability = Mutable> + Clone + PartialEq {}

impl<T: Component<Mutability = Mutable> + Clone + PartialEq> Comparable for T {}

/// What a component needs in order to be interpolated or predicted. Every type that qualifies implements this trait.
pub trait Drawable: Comparable + Replicate + Default {}

impl<T: Comparable + Replicate + Default> Drawable for T {}

pub(crate) trait Mapping: Send + Sync + 'static {
    type Component: AnyComponent;
    type Wire: Replicate;
    type Error: Display;

    fn read<R>(value: &Self::Component, read: impl FnOnce(&Self::Wire) -> R) -> Result<R, Self::Error>;

    fn change<R>(value: &mut Self::Component, change: impl FnOnce(&mut Self::Wire) -> R) -> Result<R, Self::Error>;

    fn build(wire: Self::Wire) -> Result<Self::Component, Self::Error>;
}

/// The mapping of a component that is interpolated or predicted.
pub(crate) trait Blended: Mapping<Component: Comparable, Wire: Default, Error = Infallible> {
    #[inline]
    fn view<R>(value: &Self::Component, read: impl FnOnce(&Self::Wire) -> R) -> R {
        let Ok(result) = Self::read(value, read);
        result
    }

    #[inline]
    fn edit<R>(value: &mut Self::Component, change: impl FnOnce(&mut Self::Wire) -> R) -> R {
        let Ok(result) = Self::change(value, change);
        result
    }

    fn default_value() -> Self::Component {
        let Ok(value) = Self::build(Default::default());
        value
    }
}

impl<M: Mapping<Component: Comparable, Wire: Default, Error = Infallible>> Blended for M {}

/// For a component that implements `Replicate`.
pub(crate) struct Direct<T>(PhantomData<fn(T)>);

impl<T: AnyComponent + Replicate> Mapping for Direct<T> {
    type Component = T;
    type Wire = T;
    type Error = Infallible;

    #[inline]
    fn read<R>(value: &T, read: impl FnOnce(&T) -> R) -> Result<R, Infallible> {
        Ok(read(value))
    }

    #[inline]
    fn change<R>(value: &mut T, change: impl FnOnce(&mut T) -> R) -> Result<R, Infallible> {
        Ok(change(value))
    }

    fn build(wire: T) -> Result<T, Infallible> {
        Ok(wire)
    }
}

/// For a component with the stand-in `S`.
pub(crate) struct Via<T, S>(PhantomData<fn(T, S)>);

impl<T: AnyComponent, S: StandIn<T>> Mapping for Via<T, S> {
    type Component = T;
    type Wire = S;
    type Error = Infallible;

    fn read<R>(value: &T, read: impl FnOnce(&S) -> R) -> Result<R, Infallible> {
        Ok(read(&S::from_component(value)))
    }

    fn change<R>(value: &mut T, change: impl FnOnce(&mut S) -> R) -> Result<R, Infallible> {
        let mut wire = S::from_component(value);
        let result = change(&mut wire);
        wire.apply_to(value);
        Ok(result)
    }

    fn build(wire: S) -> Result<T, Infallible> {
        Ok(wire.into_component())
    }
}
