//! `#[derive(Npz)]`: a struct as an archive, with members for each field.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{
    Data, DeriveInput, Error, ExprPath, Fields, GenericArgument, Generics, Path, PathArguments,
    Result, Type, parse_quote,
};

use crate::input::{Field, Record};

const OPTIONS: [&str; 6] = ["rename", "dtype", "cast", "default", "skip", "json"];
const CASTS: [&str; 5] = ["Exact", "Lossless", "Checked", "Round", "Lossy"];

/// The code for one direction: a part for each field, and the bounds that those need.
struct Side {
    parts: Vec<TokenStream>,
    generics: Generics,
}

impl Side {
    /// Only a type with a parameter in it gets a bound, since one on a struct that holds itself would
    /// never be proved.
    fn require(&mut self, ty: &Type, bound: TokenStream) {
        fn names(tokens: TokenStream, name: &syn::Ident) -> bool {
            tokens.into_iter().any(|token| match token {
                TokenTree::Group(group) => names(group.stream(), name),
                TokenTree::Ident(ident) => ident == *name,
                _ => false,
            })
        }
        let generics = &self.generics;
        let mut parameters = (generics.type_params().map(|own| &own.ident))
            .chain(generics.const_params().map(|own| &own.ident))
            .chain(generics.lifetimes().map(|own| &own.lifetime.ident));
        let is_generic = parameters.any(|name| names(ty.to_token_stream(), name));
        drop(parameters);
        if is_generic {
            self.generics.make_where_clause().predicates.push(parse_quote!(#ty: #bound));
        }
    }
}

pub fn impls(item: &DeriveInput) -> Result<TokenStream> {
    if !matches!(&item.data, Data::Struct(data) if matches!(&data.fields, Fields::Named(fields) if !fields.named.is_empty()))
    {
        let message =
            "only a struct with named fields can derive `Npz`, since they name the members";
        return Err(Error::new_spanned(&item.ident, message));
    }
    let Record { ndnpy, fields, .. } = &Record::parse(item, &OPTIONS)?;
    let [mut read, mut write] =
        [(); 2].map(|()| Side { parts: Vec::new(), generics: item.generics.clone() });
    for field in fields {
        add_field(field, ndnpy, &mut read, &mut write)?;
    }

    let (name, private) = (&item.ident, quote!(#ndnpy::__private));
    let (reads, writes) = (&read.parts, &write.parts);
    let (parameters, arguments, write_bounds) = write.generics.split_for_impl();
    let read_bounds = &read.generics.where_clause;
    let is_element = item.generics.params.is_empty().then(|| {
        quote!(<{
            #[allow(unused_imports)]
            use #private::precedence::Otherwise;
            <#private::precedence::Test<#name>>::IS_ELEMENT
        }>)
    });
    let result = quote!(::core::result::Result);
    Ok(quote! {
        #[automatically_derived]
        impl #parameters #private::ReadStruct for #name #arguments #read_bounds {
            fn read_fields(__node: #private::Node<'_>) -> #result<Self, #ndnpy::Error> {
                __node.fields(|__node| #result::Ok(Self { #(#reads),* }))
            }
        }

        #[automatically_derived]
        impl #parameters #private::WriteStruct for #name #arguments #write_bounds {
            #[allow(unused_mut)]
            fn write_fields(&self, mut __slot: #private::Slot<'_>) -> #result<(), #ndnpy::Error> {
                #(#writes)*
                #result::Ok(())
            }
        }

        #[automatically_derived]
        impl #parameters #private::ReadField #is_element for #name #arguments #read_bounds {
            const STORED: #private::Stored = #private::Stored::Struct;

            fn read(__node: #private::Node<'_>) -> #result<Self, #ndnpy::Error> {
                #private::ReadStruct::read_fields(__node)
            }
        }

        #[automatically_derived]
        impl #parameters #private::WriteField #is_element for #name #arguments #write_bounds {
            const STORED: #private::Stored = #private::Stored::Struct;

            fn write(&self, __slot: #private::Slot<'_>) -> #result<(), #ndnpy::Error> {
                #private::WriteStruct::write_fields(self, __slot)
            }
        }

        #[automatically_derived]
        impl #parameters #ndnpy::FromNpz for #name #arguments #read_bounds {
            fn from_npz<__R: ::std::io::Read + ::std::io::Seek>(
                __npz: &#ndnpy::NpzReader<__R>,
            ) -> #result<Self, #ndnpy::ReadNpzError> {
                #private::Node::read_archive(__npz, #private::ReadStruct::read_fields)
            }

            fn npy_read_path(__path: &::std::path::Path) -> #result<Self, #ndnpy::ReadNpzError> {
                #private::Node::read_path(__path, #private::ReadStruct::read_fields)
            }
        }

        #[automatically_derived]
        impl #parameters #ndnpy::ToNpz for #name #arguments #write_bounds {
            fn to_npz<__W: ::std::io::Write>(
                &self,
                __npz: &mut #ndnpy::NpzWriter<__W>,
            ) -> #result<(), #ndnpy::WriteNpzError> {
                #private::Slot::write_archive(__npz, |__slot| #private::WriteStruct::write_fields(self, __slot))
            }
        }
    })
}

fn add_field(field: &Field<'_>, ndnpy: &Path, read: &mut Side, write: &mut Side) -> Result<()> {
    let Field { member, name, options, ty: whole, .. } = field;
    let (private, span) = (quote!(#ndnpy::__private), whole.span());
    let default = match options.value("default") {
        Some(path) => path.parse::<ExprPath>()?.into_token_stream(),
        None => quote_spanned!(span=> ::core::default::Default::default),
    };
    if options.value("default").is_none() && (options.has("default") || options.has("skip")) {
        read.require(whole, quote!(::core::default::Default));
    }
    if options.has("skip") {
        read.parts.push(quote_spanned!(span=> #member: #default()));
        return Ok(());
    }

    let (attributes, inside) = (attributes(field, ndnpy)?, inside_option(whole));
    let ty = inside.unwrap_or(whole);
    let value = match inside {
        Some(_) => quote!(self.#member.as_ref()),
        None => quote!(::core::option::Option::Some(&self.#member)),
    };
    let (stored, value, unwrap) = if options.has("json") {
        read.require(whole, quote!(#private::DeserializeOwned));
        write.require(ty, quote!(#private::Serialize));
        (
            quote!(#private::Json<#whole>),
            quote!(#value.map(#private::Json).as_ref()),
            quote!(__value.0),
        )
    } else {
        read.require(ty, quote!(#private::ReadField));
        write.require(ty, quote!(#private::WriteField));
        let unwrap = if inside.is_some() {
            quote!(::core::option::Option::Some(__value))
        } else {
            quote!(__value)
        };
        (quote!(#ty), value, unwrap)
    };
    let written = if options.has("json") { quote!(_) } else { quote!(#ty) };
    write.parts.push(quote_spanned!(span=> __slot.field::<#written>(#name, #attributes, #value)?;));

    let call = |method: &str| {
        let method = format_ident!("{method}");
        quote_spanned!(span=> __node.#method::<#stored>(#name, #attributes)?)
    };
    let (found, otherwise) = match (inside, options.has("default")) {
        // `None` is saved as no member, so that must read back as `None`.
        (Some(_), _) if options.value("default").is_some() => {
            return Err(Error::new_spanned(
                whole,
                "an `Option` that is missing is `None`, so it takes no other default",
            ));
        }
        (Some(_), _) => (call("optional"), quote!(::core::option::Option::None)),
        (None, true) => (call("if_present"), quote_spanned!(span=> #default())),
        (None, false) => {
            let found = call("required");
            read.parts.push(quote!(#member: { let __value = #found; #unwrap }));
            return Ok(());
        }
    };
    read.parts.push(quote! {
        #member: match #found {
            ::core::option::Option::Some(__value) => #unwrap,
            ::core::option::Option::None => #otherwise,
        }
    });
    Ok(())
}

fn attributes(field: &Field<'_>, ndnpy: &Path) -> Result<TokenStream> {
    let cast = field.options.value("cast").map(|cast| {
        let known = CASTS.iter().find(|known| known.to_lowercase() == cast.value());
        let expected = || format!("expected one of {}", CASTS.join(", ").to_lowercase());
        let variant =
            format_ident!("{}", known.ok_or_else(|| Error::new_spanned(&cast, expected()))?);
        Ok::<_, Error>(quote!(#ndnpy::Cast::#variant))
    });
    let [dtype, cast] = [field.dtype.as_ref().map(ToTokens::to_token_stream), cast.transpose()?]
        .map(|value| match value {
            Some(value) => quote!(::core::option::Option::Some(#value)),
            None => quote!(::core::option::Option::None),
        });
    Ok(quote!(#ndnpy::__private::Attributes { dtype: #dtype, cast: #cast }))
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
