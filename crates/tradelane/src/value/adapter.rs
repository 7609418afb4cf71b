//! Replicating types that the game does not own.

use std::marker::PhantomData;

use super::Replicate;

/// Sends a field of the foreign type `T` as some type that can be replicated.
///
/// ```
/// use core::net::Ipv4Addr;
/// use tradelane::{Adapter, As, Each, Replicate};
///
/// struct Octets;
///
/// impl Adapter<Ipv4Addr> for Octets {
///     type Wire = [u8; 4];
///
///     fn to_wire(address: &Ipv4Addr) -> [u8; 4] {
///         address.octets()
///     }
///
///     fn from_wire(octets: [u8; 4]) -> Ipv4Addr {
///         octets.into()
///     }
/// }
///
/// #[derive(Replicate)]
/// struct Portal {
///     #[replicate(with = Octets)]
///     leads_to: Ipv4Addr,
///     #[replicate(with = Each<As<u32>>)]
///     mirrors: Vec<Ipv4Addr>,
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an adapter for `{T}`",
    note = "write `impl tradelane::Adapter<{T}> for {Self}`, with a `Wire` type, `to_wire` and `from_wire`",
    note = "for an `Option` or a `Vec` of the adapted type, write `with = Each<YourAdapter>`"
)]
pub trait Adapter<T> {
    /// What travels. The field's other attributes apply to it.
    type Wire: Replicate;

    /// Converts on the sending side.
    fn to_wire(value: &T) -> Self::Wire;

    /// Converts on the receiving side. A peer can send any `Wire` value, so this must not panic.
    fn from_wire(wire: Self::Wire) -> T;
}

/// Adapts any type that converts to and from `W`, such as the `Vec3` of another glam version with
/// `As<[f32; 3]>`, or its `Quat` with `As<mint::Quaternion<f32>>`.
pub struct As<W>(PhantomData<W>);

impl<T: Clone + Into<W>, W: Replicate + Into<T>> Adapter<T> for As<W> {
    type Wire = W;

    fn to_wire(value: &T) -> W {
        value.clone().into()
    }

    fn from_wire(wire: W) -> T {
        wire.into()
    }
}

/// Applies the adapter `A` to what an `Option` or a `Vec` holds.
pub struct Each<A>(PhantomData<A>);

impl<T, A: Adapter<T>> Adapter<Option<T>> for Each<A> {
    type Wire = Option<A::Wire>;

    fn to_wire(value: &Option<T>) -> Self::Wire {
        value.as_ref().map(A::to_wire)
    }

    fn from_wire(wire: Self::Wire) -> Option<T> {
        wire.map(A::from_wire)
    }
}

impl<T, A: Adapter<T>> Adapter<Vec<T>> for Each<A> {
    type Wire = Vec<A::Wire>;

    fn to_wire(values: &Vec<T>) -> Self::Wire {
        values.iter().map(A::to_wire).collect()
    }

    fn from_wire(wire: Self::Wire) -> Vec<T> {
        wire.into_iter().map(A::from_wire).collect()
    }
}
