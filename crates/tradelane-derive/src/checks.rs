//! Constant assertions that an attribute suits its field's type, which a macro cannot see.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

use crate::model::{Field, Record};

pub fn assertions(record: &Record) -> TokenStream {
    record.sent.iter().flat_map(|field| field_assertions(record, field)).collect()
}

fn takes(field: &Field) -> TokenStream {
    let wire = field.wire_type();
    quote!(<#wire as ::tradelane::Replicate>::TAKES)
}

fn field_assertions(record: &Record, field: &Field) -> Vec<TokenStream> {
    let (label, attributes, takes) = (&field.label, &field.attributes, takes(field));
    let options = &field.options;
    // Naming the constant makes the compiler evaluate its assertions, even if nothing else here uses it.
    let mut found = vec![quote!(let _ = &Self::#options;)];
    let mut require = |key: &str, condition: TokenStream, advice: &str| {
        if let Some(span) = attributes.span_of(key) {
            let message = format!("`{key}` does not suit `{label}`: {advice}");
            found.push(quote_spanned!(span=> ::core::assert!(#condition, #message);));
        }
    };
    require("step", quote!(!#takes.degrees), "for a quaternion, write `degrees = 0.25`");
    require("step", quote!(!#takes.bounds), "an integer is exact already, so remove it");
    require(
        "step",
        quote!(#takes.step),
        "it is for floats and vectors, so remove it or put it on the nested type's own fields",
    );
    require("degrees", quote!(#takes.degrees), "it is for quaternions; for an angle, write `step = 0.25, wrap = 360`");
    require("max_len", quote!(#takes.max_len), "it is for text and collections, so remove it");
    let is_bool = matches!(field.ty, syn::Type::Path(path) if path.path.is_ident("bool"));
    require("press", quote!(#is_bool), "it is for a `bool`, so remove it");
    if attributes.blends_by("Linear") {
        let is_number = quote!(#takes.step || #takes.bounds || #takes.degrees);
        require("blend", is_number, "`linear` is for numbers, so write `step` or a function's name");
    }
    if attributes.blends_by("Angle") {
        require("blend", quote!(#takes.step), "`angle` is for floats, so write `linear`, `step` or a function's name");
    }
    if !attributes.has("step") {
        require("rate", quote!(#takes.degrees), "a float needs a step too, so add `step = 0.01`");
        for bound in ["min", "max"] {
            require(bound, quote!(!#takes.step), "a float needs a step too, so add `step = 0.01`");
            require(bound, quote!(#takes.bounds), "it is for numbers, so remove it");
            let advice = "write whole numbers that the type can hold";
            require(bound, quote!(Self::#options.bounds_suit(#takes)), advice);
        }
    }
    if let Some(source) = record.rate_source(field).map(self::takes) {
        let alike = quote!(#takes.axes > 0 && #takes.axes == #source.axes);
        require("rate", alike, "name a float or vector with as many axes as this one, which is three for a quaternion");
    }
    found
}
