//! `#[derive(Npz)]`: a struct as an archive, with a member for each field.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Data, DeriveInput, Error, Fields, GenericArgument, PathArguments, Result, Type};

use crate::expand::bounded;
use crate::input::Record;

pub fn impls(item: &DeriveInput) -> Result<TokenStream> {
    if !matches!(&item.data, Data::Struct(data) if matches!(&data.fields, Fields::Named(fields) if !fields.named.is_empty()))
    {
        let message =
            "only a struct with named fields can derive `Npz`, since they name the members";
        return Err(Error::new_spanned(&item.ident, message));
    }
    let Record { ndnpy, fields, .. } = &Record::parse(item)?;
    let private = quote!(#ndnpy::__private);
    let (mut reads, mut writes, mut stored_types) = (Vec::new(), Vec::new(), Vec::new());
    for field in fields {
        let (member, name, optional) = (&field.member, &field.name, inside_option(field.ty));
        let dtype = match &field.dtype {
            Some(dtype) => quote!(::core::option::Option::Some(#dtype)),
            None => quote!(::core::option::Option::None),
        };
        let (read, value) = match optional {
            Some(_) => (quote!(read_optional_field), quote!(self.#member.as_ref())),
            None => (quote!(read_field), quote!(::core::option::Option::Some(&self.#member))),
        };
        let ty = optional.unwrap_or(field.ty);
        reads.push(
            quote_spanned!(ty.span()=> #member: #private::#read::<#ty, _>(__npz, #name, #dtype)?),
        );
        writes.push(quote_spanned!(ty.span()=> #private::write_field::<#ty, _>(__npz, #name, #dtype, #value)?;));
        stored_types.push(ty);
    }

    let name = &item.ident;
    let read_generics = bounded(item, stored_types.iter().copied(), &quote!(#ndnpy::FromNpy));
    let write_generics = bounded(item, stored_types.iter().copied(), &quote!(#ndnpy::WriteNpyExt));
    let (parameters, arguments, write_bounds) = write_generics.split_for_impl();
    let read_bounds = &read_generics.where_clause;
    Ok(quote! {
        #[automatically_derived]
        impl #parameters #ndnpy::FromNpz for #name #arguments #read_bounds {
            fn from_npz<__R: ::std::io::Read + ::std::io::Seek>(
                __npz: &#ndnpy::NpzReader<__R>,
            ) -> ::core::result::Result<Self, #ndnpy::ReadNpzError> {
                ::core::result::Result::Ok(Self { #(#reads),* })
            }
        }

        #[automatically_derived]
        impl #parameters #ndnpy::ToNpz for #name #arguments #write_bounds {
            fn to_npz<__W: ::std::io::Write>(
                &self,
                __npz: &mut #ndnpy::NpzWriter<__W>,
            ) -> ::core::result::Result<(), #ndnpy::WriteNpzError> {
                #(#writes)*
                ::core::result::Result::Ok(())
            }
        }
    })
}

/// The `T` of a type that is spelled `Option<T>`.
fn inside_option(ty: &Type) -> Option<&Type> {
    let last = match ty {
        // A type that came through a `macro_rules!` is wrapped so.
        Type::Group(group) => return inside_option(&group.elem),
        Type::Path(path) => path.path.segments.last().filter(|last| last.ident == "Option")?,
        _ => return None,
    };
    let PathArguments::AngleBracketed(arguments) = &last.arguments else { return None };
    let GenericArgument::Type(inner) = arguments.args.first()? else { return None };
    Some(inner)
}
