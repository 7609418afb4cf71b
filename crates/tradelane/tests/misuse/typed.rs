use tradelane::Replicate;
use tradelane::glam::{Quat, Vec2, Vec3};

struct Foreign;

#[derive(Replicate)]
struct Unknown(Foreign); //~ `Foreign` cannot be replicated
#[derive(Replicate)]
struct NotAnAdapter(#[replicate(with = String)] u8); //~ `String` is not an adapter for `u8`
#[derive(Replicate)]
struct NoDefault(#[replicate(skip)] Foreign); //~ `Foreign` has no `Default`
#[derive(Replicate)]
struct Text(#[replicate(step = 0.01)] String); //~ `step` does not suit `Text.0`: it is for floats
#[derive(Replicate)]
struct Rotation(#[replicate(step = 0.01)] Quat); //~ write `degrees = 0.25`
#[derive(Replicate)]
struct Unstepped(#[replicate(max = 100)] f32); //~ add `step = 0.01`
#[derive(Replicate)]
struct Axes(#[replicate(step = 0.01, rate = 1)] Vec3, #[replicate(step = 0.01)] Vec2); //~ as many axes
#[derive(Replicate)]
struct TooWide(#[replicate(min = 300, max = 400)] u8); //~ whole numbers that the type can hold
#[derive(Replicate)]
struct ZeroStep(#[replicate(step = 0)] f32); //~ write, say, `step = 0.01`
#[derive(Replicate)]
struct Backwards(#[replicate(step = 1, min = 5, max = 1)] f32); //~ swap them
#[derive(Replicate)]
struct PressedNumber(#[replicate(press)] u8); //~ it is for a `bool`
#[derive(Replicate)]
struct BlendedText(#[replicate(blend = linear)] String); //~ `linear` is for numbers
#[derive(Replicate)]
struct Lenient(#[replicate(threshold = -1)] f32); //~ a threshold is not negative
