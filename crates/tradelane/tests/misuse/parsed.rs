use tradelane::Replicate;

#[derive(Replicate)]
struct Misspelt(#[replicate(stepp = 0.01)] f32); //~ unknown attribute `stepp`: write `step`, `owner_step`,
#[derive(Replicate)]
struct NoValue(#[replicate(step)] f32); //~ write, say, `step = 0.01`
#[derive(Replicate)]
struct Quoted(#[replicate(step = "0.01")] f32); //~ drop the quotes
#[derive(Replicate)]
struct Audience(#[replicate(to = everyone)] f32); //~ write `to = owner` or `to = others`
#[derive(Replicate)]
struct SkippedAndSent(#[replicate(skip, step = 0.01)] f32); //~ remove `step` or `skip`
#[derive(Replicate)]
struct NoStep(#[replicate(wrap = 360)] f32); //~ add `step = 0.01`
#[derive(Replicate)]
struct NoSuchRate(#[replicate(step = 0.01, rate = velocity)] f32); //~ names another field that has a `step`
#[derive(Replicate)]
#[replicate(step = 0.01)] //~ put this on a field
struct OnTheType(f32);
#[derive(Replicate)]
struct Borrowed<'a>(&'a str); //~ write `String` for `&str`
#[derive(Replicate)]
struct Tree(Vec<Tree>); //~ link them by index
#[derive(Replicate)]
struct TwoRules(#[replicate(initial, from = owner)] u8); //~ only one of `initial`, `when` and `from`
#[derive(Replicate)]
struct NothingToValidate(#[replicate(validate = check)] u8); //~ add `from = owner`
#[derive(Replicate)]
struct NoRate(#[replicate(step = 0.01, blend = hermite)] f32); //~ add `rate = velocity`
#[derive(Replicate)]
struct QuotedBlend(#[replicate(blend = "step")] f32); //~ without quotes
#[derive(Replicate)]
enum BlendedVariant { One(#[replicate(blend = mine)] u8) } //~ blend that field
#[derive(Replicate)]
enum InAVariant { One(#[replicate(initial)] u8) } //~ put the enum in a struct
