//! `#[derive(Element)]`: a struct as a record.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{DeriveInput, Generics, Type, parse_quote_spanned};

use crate::input::Record;

pub fn impls(item: &DeriveInput, record: &Record<'_>) -> TokenStream {
    let Record { ndnpy, fields, is_newtype } = record;
    let private = quote!(#ndnpy::__private);
    let (writable, element) = (quote!(#ndnpy::WritableElement), quote!(#ndnpy::Element));
    let as_trait = |name: &TokenStream| -> Vec<TokenStream> {
        fields
            .iter()
            .map(|field| field.ty)
            .map(|ty| quote_spanned!(ty.span()=> <#ty as #name>))
            .collect()
    };
    let (writables, elements) = (as_trait(&writable), as_trait(&element));
    let members: Vec<_> = fields.iter().map(|field| &field.member).collect();

    let forms = fields.iter().zip(&writables).map(|(field, ty)| match &field.dtype {
        Some(dtype) => {
            quote!(#private::Form::Stated(::std::boxed::Box::new(#ty::npy_form()), #dtype))
        }
        None => quote!(#ty::npy_form()),
    });
    let names = fields.iter().map(|field| &field.name);
    let form = match is_newtype {
        true => quote!(#(#forms)*),
        false => quote!(#private::Form::Record(::std::vec![#((#names, #forms)),*])),
    };

    let name = &item.ident;
    let types = || fields.iter().map(|field| field.ty);
    let (write_generics, read_generics) =
        (bounded(item, types(), &writable), bounded(item, types(), &element));
    let (parameters, arguments, write_bounds) = write_generics.split_for_impl();
    let read_bounds = &read_generics.where_clause;
    quote! {
        #[automatically_derived]
        impl #parameters #writable for #name #arguments #write_bounds {
            const NPY_SIZE: usize = #private::sum(&[#(#writables::NPY_SIZE),*]);
            const NPY_TEXTS: usize = #private::sum(&[#(#writables::NPY_TEXTS),*]);

            fn npy_form() -> #private::Form {
                #form
            }

            #[inline]
            fn npy_measure(__value: &Self, __widths: &mut #private::Widths<'_>) {
                #(#writables::npy_measure(&__value.#members, __widths);)*
            }

            #[inline]
            fn npy_encode(__value: &Self, __out: &mut #private::Encoder<'_>) -> ::core::result::Result<(), #ndnpy::Error> {
                #(#writables::npy_encode(&__value.#members, __out)?;)*
                ::core::result::Result::Ok(())
            }
        }

        #[automatically_derived]
        impl #parameters #element for #name #arguments #read_bounds {
            #[inline]
            fn npy_decode(__input: &mut #private::Decoder<'_>) -> ::core::result::Result<Self, #ndnpy::Error> {
                ::core::result::Result::Ok(Self { #(#members: #elements::npy_decode(__input)?),* })
            }
        }
    }
}

/// Adds a bound for each field's type. A bound on each type parameter would be wrong for one that
/// is no element, such as a time unit, and would miss `&str`. This way a field without a dtype also
/// gives one error for each trait, instead of six.
pub fn bounded<'a>(
    item: &DeriveInput,
    types: impl Iterator<Item = &'a Type>,
    bound: &TokenStream,
) -> Generics {
    let mut generics = item.generics.clone();
    let mut seen = std::collections::HashSet::new();
    for ty in types.filter(|ty| seen.insert(quote!(#ty).to_string())) {
        // With the field's span, the compiler's error points at the field.
        let bound = bound.clone().into_iter().map(|mut token| {
            token.set_span(ty.span());
            token
        });
        let predicate = parse_quote_spanned!(ty.span()=> #ty: #(#bound)*);
        generics.make_where_clause().predicates.push(predicate);
    }
    generics
}
