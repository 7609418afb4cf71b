//! Turning a game's values into quantised words and back.

mod adapter;
mod asset;
#[cfg(any(feature = "bevy_0_19", feature = "bevy_0_20"))]
mod bevy;
mod capture;
#[cfg(test)]
mod codec_tests;
mod collections;
mod condition;
mod maths;
mod options;
mod reference;
mod restore;
mod scalars;
mod shaping;

pub use tradelane_derive::Replicate;

pub use adapter::{Adapter, As, Each};
pub use asset::AssetName;
pub(crate) use asset::{AssetAccess, AssetScope, AssetTable};
pub(crate) use capture::Adjustments;
pub use capture::{Adjusted, Capture, ValueError};
pub(crate) use condition::ComponentReader;
pub use condition::Condition;
pub(crate) use options::View;
pub use options::{Attributes, FieldAudience, Options, Takes};
pub use reference::{EntityRef, Handle, HandleRef, Handles};
pub(crate) use restore::BlendedRestore;
pub use restore::{DefaultOf, NoDefault, Restore, Unsent};
pub(crate) use shaping::{Layout, ShapeError};
pub use shaping::{Member, Rule, Shaping};

use crate::codec::Shape;

/// A type whose values can travel. Derive it; for a foreign type, write an [`Adapter`].
///
/// ```
/// use tradelane::{AssetName, Replicate};
///
/// #[derive(Replicate, Default)]
/// struct Ship {
///     model: AssetName,
///     #[replicate(step = 0.01, rate = velocity)]
///     position: [f64; 3],
///     #[replicate(step = 0.01)]
///     velocity: [f32; 3],
///     #[replicate(step = 0.25, wrap = 360)]
///     heading: f32,
///     #[replicate(step = 0.5, min = 0, max = 100)]
///     shield: f32,
///     #[replicate(to = owner, max_len = 40)]
///     cargo: Vec<Cargo>,
///     #[replicate(skip)]
///     route: Vec<[f64; 3]>,
/// }
///
/// #[derive(Replicate)]
/// enum Cargo {
///     Ore { tonnes: u16 },
///     Passenger(String),
/// }
/// ```
///
/// Fields may be integers, floats, `bool`, `char`, `String`, [`AssetName`], [`EntityRef`],
/// [`AttachedTo`](crate::AttachedTo), the engine's ids and ticks, `Duration`, `Option`, `Box`, tuples of up to four,
/// arrays, `Vec`, `VecDeque`, maps, sets, the vectors and quaternions of glam 0.32 and mint, and other types that
/// derive this trait. With the Bevy plugin they may also be Bevy's `Transform`, `Name`, `Dir2`, `Dir3`, `Rot2`, `HashMap` and
/// `HashSet`. A type cannot contain itself.
///
/// | Attribute | On | Meaning |
/// |---|---|---|
/// | `step = 0.01` | floats and vectors | Rounds to the nearest multiple. Without it a float travels bit for bit. |
/// | `min = 0`, `max = 100` | stepped floats, integers | Clamps. |
/// | `wrap = 360` | stepped floats | An angle, kept in `min..min + wrap`; `min` defaults to 0. |
/// | `rate = velocity` | stepped floats, quaternions | Names the field that is this one's change per second, which saves bytes and steers blending. A quaternion's is its axis scaled by radians a second. |
/// | `degrees = 0.25` | quaternions | Rounds the rotation, by at most this angle. |
/// | `owner_step`, `owner_degrees` | as `step` and `degrees` | A finer precision for the owner, who predicts. |
/// | `max_len = 40` | text, collections | The most bytes or elements. |
/// | `to = owner`, `to = others` | a component's fields | Who is sent it. The rest read the `Default` of the field's type. |
/// | `initial` | a component's own fields | Sent when a client gets the component, and never again. |
/// | `when = predicate` | a component's own fields | Sent only while `predicate(&Condition)` holds; see [`Condition`](crate::Condition). |
/// | `from = owner` | a component's own fields | The owner may write it with [`Client::set`](crate::Client::set). Add `to = owner` to keep it from others. |
/// | `validate = check` | with `from = owner` | `check(&Self, proposed) -> Option<accepted>` decides, on the server. |
/// | `blend = step` | an interpolated component's fields | How it is drawn between two states; see below. |
/// | `threshold = 0.5` | a predicted component's numbers | How wrong it may be before a correction, in its own unit, or in degrees for a rotation. It overrides the type's [`Tuning`](crate::Tuning). |
/// | `press` | an input's `bool`s | Something that happens once, like a jump. It is true for exactly one tick, and is never repeated in place of a lost input. |
/// | `with = MyAdapter` | anything | Sends the field as the [`Adapter`]'s wire type, to which the other attributes apply. |
/// | `skip` | anything | Never sent. A client reads it as in the component's `Default`, or its own type's within a collection or an event. |
/// | `name = "ship"` | the type | Its name in the handshake, when two types share one. |
///
/// On an option or a collection, the attributes for numbers apply to the elements or the map's values.
///
/// # Blending
///
/// | `blend =` | The default for | Between two states |
/// |---|---|---|
/// | `linear` | floats, vectors and quaternions | A straight line, or the shorter arc. An integer is rounded. |
/// | `angle` | those with `wrap` | The short way round. Without `wrap`, the unit is radians. |
/// | `hermite` | those with `rate` | A curve that has the right rate at both ends. An angle or a quaternion makes as many turns as its rate says. |
/// | `step` | all else | The earlier value. |
/// | `your_function` | | `your_function(&earlier, &later, fraction: f32)`, for a field of a struct that is not within an option or a collection. |
///
/// On a nested type, `blend = step` and `threshold` apply to all within it that has none of its own.
///
/// # Values that do not fit
///
/// Nothing wraps unless `wrap` says so. A number beyond `min` or `max`, or beyond 2^52 steps, is
/// clamped. A stepped NaN becomes the allowed value nearest to zero, and a quaternion that is zero
/// or not finite becomes the identity. Each is logged once per field and counted in
/// [`Server::adjusted`](crate::Server::adjusted) or [`Client::adjusted`](crate::Client::adjusted).
/// Text or a collection beyond `max_len` is an error, and nothing is written. An unquantised NaN or infinity reaches a
/// client as it is, but one from a client reaches the server as zero.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be replicated",
    label = "this type does not implement `Replicate`",
    note = "if the type is yours, add `#[derive(Replicate)]` to it",
    note = "if it is foreign, mark the field `#[replicate(with = As<[f32; 3]>)]` (any type that it converts to and from) or `with = YourAdapter`",
    note = "to keep the field off the network, mark it `#[replicate(skip)]`",
    note = "in Bevy, mark an `Entity` field `#[replicate(with = Mapped)]`, and register a whole component that is foreign with `replicate_as` or `replicate_serde`"
)]
#[doc(alias("delta compression", "quantization", "serialize"))]
pub trait Replicate: Sized + 'static {
    /// The attributes that apply to this type.
    #[doc(hidden)]
    const TAKES: Takes = Takes::NOTHING;

    /// The name in the handshake.
    #[doc(hidden)]
    fn name() -> String {
        shaping::without_paths(std::any::type_name::<Self>())
    }

    /// The type's `Default`, if it derives this trait and has one.
    #[doc(hidden)]
    fn default_value() -> Option<Self> {
        None
    }

    #[doc(hidden)]
    fn shape(options: &Options, shaping: &mut Shaping) -> Shape;

    #[doc(hidden)]
    fn capture(&self, options: &Options, out: &mut Capture);

    /// Captures an array's elements. Floats override this to quantise all axes at once.
    #[doc(hidden)]
    #[inline]
    fn capture_each<const N: usize>(values: &[Self; N], options: &Options, out: &mut Capture) {
        values.iter().for_each(|value| value.capture(options, out));
    }

    #[doc(hidden)]
    fn restore(options: &Options, input: &mut Restore) -> Self;

    /// Restores an array's elements. Floats override this to convert all axes at once.
    #[doc(hidden)]
    #[inline]
    fn restore_each<const N: usize>(options: &Options, input: &mut Restore) -> [Self; N] {
        std::array::from_fn(|_| Self::restore(options, input))
    }

    /// Takes the owner's value for the field at `index` in wire order, unless its validator refuses.
    #[doc(hidden)]
    fn accept_field(&mut self, _index: usize, _input: &mut Restore) -> bool {
        false
    }

    /// Sets the `press` fields to false.
    #[doc(hidden)]
    fn release_presses(&mut self) {}

    /// Whether [`blend_custom`](Self::blend_custom) does anything.
    #[doc(hidden)]
    const HAS_CUSTOM_BLEND: bool = false;

    /// Sets the fields that have a blending function of their own.
    #[doc(hidden)]
    fn blend_custom(&mut self, _from: &Self, _to: &Self, _fraction: f32) {}

    /// Like `restore`, but leaves skipped fields as they are.
    #[doc(hidden)]
    #[inline]
    fn restore_into(&mut self, options: &Options, input: &mut Restore) {
        *self = Self::restore(options, input);
    }
}
