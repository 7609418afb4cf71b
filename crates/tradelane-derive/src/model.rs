//! The annotated type, with its fields and variants in wire order.
//!
//! Wire order is by name, so two programs may declare them in different orders. A field with a
//! `rate` comes after the field that it names.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, GenericArgument, Ident, LitStr, Member, PathArguments, Result, Type};

use crate::attributes::{self, FieldAttributes};

pub struct Item<'a> {
    pub input: &'a DeriveInput,
    pub name: Option<LitStr>,
    pub is_enum: bool,
    /// One for a struct, and one per variant for an enum.
    pub records: Vec<Record<'a>>,
}

pub struct Record<'a> {
    pub name: String,
    /// `Self` or `Self::Variant`.
    pub path: TokenStream,
    pub sent: Vec<Field<'a>>,
    pub skipped: Vec<Field<'a>>,
}

pub struct Field<'a> {
    pub member: Member,
    pub name: String,
    /// `Type.field`, for messages.
    pub label: String,
    pub ty: &'a Type,
    pub attributes: FieldAttributes,
    /// The local variable that holds the field in generated code. `options` is the constant that holds its options.
    pub binding: Ident,
    pub options: Ident,
}

impl<'a> Item<'a> {
    pub fn read(input: &'a DeriveInput) -> Result<Self> {
        if let Some(lifetime) = input.generics.lifetimes().next() {
            return Err(Error::new(
                lifetime.span(),
                "a replicated type owns its data: write `String` for `&str`, and so on",
            ));
        }
        let type_name = input.ident.unraw().to_string();
        let mut records = match &input.data {
            Data::Struct(data) => vec![Record::read(0, String::new(), &type_name, quote!(Self), &data.fields)?],
            Data::Enum(data) if data.variants.is_empty() => {
                return Err(Error::new(input.ident.span(), "an enum with no variants has no value to send: add one"));
            }
            Data::Enum(data) => {
                let read = |(number, variant): (usize, &'a syn::Variant)| {
                    attributes::refuse_on_variant(&variant.attrs)?;
                    let (ident, name) = (&variant.ident, variant.ident.unraw().to_string());
                    let label = format!("{type_name}::{name}");
                    Record::read(number, name, &label, quote!(Self::#ident), &variant.fields)
                };
                data.variants.iter().enumerate().map(read).collect::<Result<_>>()?
            }
            Data::Union(data) => return Err(Error::new(data.union_token.span, "a union cannot travel: write an enum")),
        };
        records.sort_by(|a, b| a.name.cmp(&b.name));
        let item = Self {
            input,
            name: attributes::type_name(&input.attrs)?,
            is_enum: matches!(input.data, Data::Enum(_)),
            records,
        };
        item.refuse_recursion()?;
        if let Some(rule) =
            item.sent_fields().find_map(|field| field.attributes.rules().next()).filter(|_| item.is_enum)
        {
            return Err(Error::new(
                rule.span(),
                format!("`{rule}` is for a struct's own fields: put the enum in a struct, and mark that field"),
            ));
        }
        if let Some(function) =
            item.sent_fields().find_map(|field| field.attributes.custom_blend()).filter(|_| item.is_enum)
        {
            return Err(Error::new(
                function.span(),
                "a blending function is for a struct's fields: put the enum in a struct, and blend that field",
            ));
        }
        Ok(item)
    }

    pub fn sent_fields(&self) -> impl Iterator<Item = &Field<'a>> {
        self.records.iter().flat_map(|record| &record.sent)
    }

    fn refuse_recursion(&self) -> Result<()> {
        let mut direct = self.sent_fields().filter(|field| field.attributes.with.is_none());
        match direct.find_map(|field| find_name(field.ty, &self.input.ident)) {
            Some(span) => Err(Error::new(
                span,
                "a replicated type cannot contain itself: keep the nodes in a `Vec` and link them by index",
            )),
            None => Ok(()),
        }
    }
}

/// Finds `Self` or `name` within the standard containers. Other types are not searched, as there it may be only a marker.
fn find_name(ty: &Type, name: &Ident) -> Option<Span> {
    const CONTAINERS: [&str; 6] = ["Box", "Option", "Vec", "VecDeque", "BTreeMap", "HashMap"];
    match ty {
        Type::Array(array) => find_name(&array.elem, name),
        Type::Tuple(tuple) => tuple.elems.iter().find_map(|part| find_name(part, name)),
        Type::Path(path) if path.path.is_ident(name) || path.path.is_ident("Self") => Some(path.span()),
        Type::Path(path) => {
            let container =
                path.path.segments.last().filter(|last| CONTAINERS.iter().any(|known| last.ident == known))?;
            let PathArguments::AngleBracketed(arguments) = &container.arguments else { return None };
            arguments
                .args
                .iter()
                .find_map(|argument| if let GenericArgument::Type(ty) = argument { find_name(ty, name) } else { None })
        }
        _ => None,
    }
}

impl<'a> Record<'a> {
    fn read(number: usize, name: String, label: &str, path: TokenStream, fields: &'a Fields) -> Result<Self> {
        let (mut waiting, mut skipped) = (Vec::new(), Vec::new());
        for (place, (field, member)) in fields.iter().zip(fields.members()).enumerate() {
            let name = member_name(&member);
            let field = Field {
                label: format!("{label}.{name}"),
                ty: &field.ty,
                attributes: FieldAttributes::read(&field.attrs)?,
                binding: format_ident!("__field_{place}"),
                options: format_ident!("__OPTIONS_{number}_{place}"),
                member,
                name,
            };
            if field.attributes.has("skip") { &mut skipped } else { &mut waiting }.push(field);
        }
        waiting.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Self { name, path, sent: order_after_rates(waiting)?, skipped })
    }

    pub fn rate_source(&self, field: &Field) -> Option<&Field<'a>> {
        self.sent.iter().find(|source| Some(&source.member) == field.attributes.rate.as_ref())
    }
}

fn order_after_rates(mut waiting: Vec<Field>) -> Result<Vec<Field>> {
    let mut placed: Vec<Field> = Vec::new();
    while let Some(first) = waiting.first() {
        let is_ready = |field: &Field| match &field.attributes.rate {
            Some(rate) => placed.iter().any(|source| source.member == *rate && source.attributes.has("step")),
            None => true,
        };
        let Some(next) = waiting.iter().position(is_ready) else {
            let advice =
                "`rate` names another field that has a `step`, and never in a circle: write, say, `rate = velocity`";
            return Err(Error::new(first.attributes.rate.span(), advice));
        };
        placed.push(waiting.remove(next));
    }
    Ok(placed)
}

fn member_name(member: &Member) -> String {
    match member {
        Member::Named(ident) => ident.unraw().to_string(),
        Member::Unnamed(index) => index.index.to_string(),
    }
}

impl Field<'_> {
    /// The type that travels.
    pub fn wire_type(&self) -> TokenStream {
        match self.adapter() {
            Some(adapter) => quote::quote_spanned!(self.attributes.with.span()=> #adapter::Wire),
            None => self.ty.to_token_stream(),
        }
    }

    pub fn adapter(&self) -> Option<TokenStream> {
        let ty = self.ty;
        self.attributes
            .with
            .as_ref()
            .map(|with| quote::quote_spanned!(with.span()=> <#with as ::tradelane::Adapter<#ty>>))
    }
}
