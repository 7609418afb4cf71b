//! Parsing `#[replicate(...)]`.

use proc_macro2::Span;
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, Ident, LitStr, Member, Result, Token, Type};

/// The attributes whose value is a number, each with an example for error messages.
const NUMBERS: [(&str, &str); 9] = [
    ("step", "0.01"),
    ("owner_step", "0.001"),
    ("min", "0"),
    ("max", "100"),
    ("wrap", "360"),
    ("degrees", "0.25"),
    ("owner_degrees", "0.01"),
    ("max_len", "32"),
    ("threshold", "0.1"),
];

/// Pairs in which the first means nothing without the second.
const NEEDS: [(&str, &str); 4] =
    [("validate", "from"), ("owner_step", "step"), ("wrap", "step"), ("owner_degrees", "degrees")];

/// A field has at most one of these.
const RULES: [&str; 3] = ["initial", "when", "from"];

/// The value of `blend`.
pub enum Blend {
    /// A variant of the engine's `Blend`.
    Named(Ident),
    Custom(Box<Expr>),
}

impl Blend {
    fn from(value: Expr) -> Result<Self> {
        let word = if let Expr::Path(path) = &value { path.path.get_ident() } else { None };
        let named = ["Linear", "Angle", "Hermite", "Step"].into_iter().find_map(|variant| {
            word.filter(|word| **word == variant.to_lowercase()).map(|word| Ident::new(variant, word.span()))
        });
        match (named, value) {
            (Some(variant), _) => Ok(Self::Named(variant)),
            (None, Expr::Lit(literal)) => Err(Error::new(
                literal.span(),
                "write `blend = linear`, `angle`, `hermite`, `step` or a function's name, without quotes",
            )),
            (None, function) => Ok(Self::Custom(Box::new(function))),
        }
    }
}

#[derive(Default)]
pub struct FieldAttributes {
    /// Every key that was written, in order.
    keys: Vec<Ident>,
    pub numbers: Vec<(Ident, Expr)>,
    /// A variant of the engine's `FieldAudience`.
    pub to: Option<Ident>,
    pub rate: Option<Member>,
    pub with: Option<Type>,
    pub when: Option<Expr>,
    pub validate: Option<Expr>,
    pub blend: Option<Blend>,
}

impl FieldAttributes {
    pub fn read(attributes: &[Attribute]) -> Result<Self> {
        let mut parsed = Self::default();
        for attribute in replicate_attributes(attributes) {
            attribute.parse_nested_meta(|meta| parsed.add(&meta))?;
        }
        parsed.check_together()?;
        Ok(parsed)
    }

    /// Where `key` was written, if it was.
    pub fn span_of(&self, key: &str) -> Option<Span> {
        self.keys.iter().find(|written| *written == key).map(Ident::span)
    }

    pub fn rules(&self) -> impl Iterator<Item = &Ident> {
        self.keys.iter().filter(|key| RULES.iter().any(|rule| key == rule))
    }

    pub fn blends_by(&self, variant: &str) -> bool {
        matches!(&self.blend, Some(Blend::Named(named)) if named == variant)
    }

    pub fn custom_blend(&self) -> Option<&Expr> {
        if let Some(Blend::Custom(function)) = &self.blend { Some(function) } else { None }
    }

    pub fn has(&self, key: &str) -> bool {
        self.span_of(key).is_some()
    }

    fn add(&mut self, meta: &ParseNestedMeta) -> Result<()> {
        let key = meta.path.require_ident()?.clone();
        let name = key.to_string();
        if self.has(&name) {
            return Err(meta.error(format!("`{name}` is given twice: remove one")));
        }
        match name.as_str() {
            "skip" | "initial" | "press" if meta.input.peek(Token![=]) => {
                return Err(meta.error(format!("`{name}` takes no value: write `{name}`")));
            }
            "skip" | "initial" | "press" => {}
            "blend" => self.blend = Some(Blend::from(value(meta, "blend = step")?)?),
            "when" => self.when = Some(value(meta, "when = your_predicate")?),
            "validate" => self.validate = Some(value(meta, "validate = your_check")?),
            "from" if value::<Ident>(meta, "from = owner")? == "owner" => {}
            "from" => return Err(Error::new(key.span(), "only the owner can write a field: write `from = owner`")),
            "rate" => self.rate = Some(value(meta, "rate = velocity")?),
            "with" => self.with = Some(value(meta, "with = YourAdapter")?),
            "to" => {
                let audience: Ident = value(meta, "to = owner")?;
                let variant = match audience.to_string().as_str() {
                    "owner" => "Owner",
                    "others" => "Others",
                    _ => return Err(Error::new(audience.span(), "write `to = owner` or `to = others`")),
                };
                self.to = Some(Ident::new(variant, audience.span()));
            }
            _ if NUMBERS.iter().any(|(number, _)| *number == name) => {
                let expression = value(meta, &example(&name))?;
                if let Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) = &expression {
                    return Err(Error::new(text.span(), format!("drop the quotes: write `{}`", example(&name))));
                }
                self.numbers.push((key.clone(), expression));
            }
            _ => {
                let numbers = NUMBERS.map(|(number, _)| format!("`{number}`")).join(", ");
                return Err(
                    meta.error(format!("unknown attribute `{name}`: write {numbers}, `rate`, `to`, `from`, `validate`, `initial`, `when`, `blend`, `press`, `with` or `skip`"))
                );
            }
        }
        self.keys.push(key);
        Ok(())
    }

    fn check_together(&self) -> Result<()> {
        if let Some(other) = self.keys.iter().find(|key| *key != "skip").filter(|_| self.has("skip")) {
            return Err(Error::new(other.span(), format!("a skipped field is never sent: remove `{other}` or `skip`")));
        }
        for (key, needed) in NEEDS {
            if let Some(span) = self.span_of(key).filter(|_| !self.has(needed)) {
                return Err(Error::new(span, format!("`{key}` needs `{needed}`: add `{}`", example(needed))));
            }
        }
        if let Some(span) = self.span_of("blend").filter(|_| self.blends_by("Hermite") && !self.has("rate")) {
            return Err(Error::new(span, "a Hermite curve needs the field's rate: add `rate = velocity`"));
        }
        if let Some(second) = self.rules().nth(1) {
            return Err(Error::new(second.span(), "a field has only one of `initial`, `when` and `from`: remove one"));
        }
        if let Some(audience) = self.to.as_ref().filter(|audience| *audience == "Others" && self.has("from")) {
            return Err(Error::new(audience.span(), "the owner must see a field that it writes: remove `to = others`"));
        }
        match self.span_of("max").filter(|_| self.has("wrap")) {
            Some(span) => Err(Error::new(span, "an angle runs from `min` for one `wrap`: remove `max`")),
            None => Ok(()),
        }
    }
}

/// The `name` of a struct or an enum.
pub fn type_name(attributes: &[Attribute]) -> Result<Option<LitStr>> {
    let mut name = None;
    for attribute in replicate_attributes(attributes) {
        attribute.parse_nested_meta(|meta| {
            if !meta.path.is_ident("name") {
                return Err(meta.error("a type takes only `name = \"...\"`: put this on a field"));
            }
            name = Some(value(&meta, "name = \"ship\"")?);
            Ok(())
        })?;
    }
    Ok(name)
}

pub fn refuse_on_variant(attributes: &[Attribute]) -> Result<()> {
    match replicate_attributes(attributes).next() {
        Some(attribute) => Err(Error::new(attribute.span(), "a variant takes no attributes: put this on its field")),
        None => Ok(()),
    }
}

fn replicate_attributes(attributes: &[Attribute]) -> impl Iterator<Item = &Attribute> {
    attributes.iter().filter(|attribute| attribute.path().is_ident("replicate"))
}

fn example(key: &str) -> String {
    let value = NUMBERS.iter().find(|(number, _)| *number == key).map_or("owner", |(_, value)| value);
    format!("{key} = {value}")
}

fn value<T: syn::parse::Parse>(meta: &ParseNestedMeta, example: &str) -> Result<T> {
    let parsed = meta.value().and_then(|input| input.parse());
    parsed.map_err(|_| meta.error(format!("this needs a value: write, say, `{example}`")))
}
