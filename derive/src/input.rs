//! Reading and checking the struct and its attributes.

use std::collections::HashSet;

use proc_macro_crate::{FoundCrate, crate_name};
use quote::format_ident;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Fields, LitStr, Member, Path, Result, Type};

pub struct Record<'a> {
    /// The path of the `ndnpy` crate.
    pub ndnpy: Path,
    pub fields: Vec<Field<'a>>,
    /// Whether the struct is stored as its only field is.
    pub is_newtype: bool,
}

pub struct Field<'a> {
    pub member: Member,
    pub ty: &'a Type,
    pub name: String,
    pub dtype: Option<LitStr>,
}

impl<'a> Record<'a> {
    pub fn parse(item: &'a DeriveInput) -> Result<Self> {
        let Data::Struct(data) = &item.data else {
            return Err(Error::new_spanned(
                &item.ident,
                "only a struct can derive `Element`; store an enum as a number or a `String`",
            ));
        };
        if data.fields.is_empty() {
            return Err(Error::new_spanned(&item.ident, "an `Element` needs at least one field"));
        }
        let is_newtype =
            matches!(&data.fields, Fields::Unnamed(fields) if fields.unnamed.len() == 1);
        let mut names = HashSet::new();
        let mut fields = Vec::new();
        for (field, member) in data.fields.iter().zip(data.fields.members()) {
            let [rename, dtype] = options(&field.attrs, ["rename", "dtype"])?;
            if let Some(rename) = rename.as_ref().filter(|_| is_newtype) {
                return Err(Error::new_spanned(
                    rename,
                    "a newtype is stored as its field is, so it has no name to change",
                ));
            }
            if let Some(dtype) = dtype.as_ref().filter(|dtype| !is_type_string(&dtype.value())) {
                let examples = r#"such as "U6", "S12", ">i4", "f2" or "M8[ms]""#;
                return Err(Error::new_spanned(
                    dtype,
                    format!("expected a NumPy type string with its width, {examples}"),
                ));
            }
            let name = rename.map(|name| name.value()).unwrap_or_else(|| match &member {
                Member::Named(ident) => ident.unraw().to_string(),
                Member::Unnamed(index) => format!("f{}", index.index),
            });
            if !names.insert(name.clone()) {
                return Err(Error::new_spanned(
                    field,
                    format!("another field is already stored as {name:?}"),
                ));
            }
            fields.push(Field { member, ty: &field.ty, name, dtype });
        }
        let [ndnpy] = options(&item.attrs, ["crate"])?;
        Ok(Self {
            ndnpy: ndnpy.map_or_else(|| Ok(own_path()), |path| path.parse())?,
            fields,
            is_newtype,
        })
    }
}

/// The name that Cargo.toml gives the crate.
fn own_path() -> Path {
    let name = match crate_name("ndnpy") {
        Ok(FoundCrate::Name(name)) => format_ident!("{name}"),
        Ok(FoundCrate::Itself) | Err(_) => format_ident!("ndnpy"),
    };
    syn::parse_quote!(::#name)
}

/// The values of `keys` in the `#[npy(...)]` attributes.
fn options<const N: usize>(
    attributes: &[Attribute],
    keys: [&str; N],
) -> Result<[Option<LitStr>; N]> {
    let mut values = [const { None }; N];
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("npy")) {
        attribute.parse_nested_meta(|meta| {
            let Some(at) = keys.iter().position(|key| meta.path.is_ident(key)) else {
                return Err(meta.error(format!(
                    "unknown option; here `npy` takes `{}`",
                    keys.join("` and `")
                )));
            };
            match values[at].replace(meta.value()?.parse()?) {
                Some(_) => Err(meta.error(format!("`{}` is given twice", keys[at]))),
                None => Ok(()),
            }
        })?;
    }
    Ok(values)
}

/// Whether it is spelled as NumPy writes a type. The library, which has the real parser, depends on
/// this crate and so cannot be called from it.
fn is_type_string(text: &str) -> bool {
    const NUMBERS: &str = "b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16 M8 m8 bfloat16";
    const UNITS: &str = "Y M W D h m s ms us ns ps fs as";
    let text = text.strip_prefix(['<', '>', '=', '|']).unwrap_or(text);
    let unit = ["M8[", "m8["].iter().find_map(|start| text.strip_prefix(start)?.strip_suffix(']'));
    match (text.strip_prefix(['U', 'S', 'V']), unit) {
        (Some(width), _) => width.parse::<u32>().is_ok_and(|width| width != 0),
        (_, Some(unit)) => {
            UNITS.split(' ').any(|known| known == unit.trim_start_matches(char::is_numeric))
        }
        _ => NUMBERS.split(' ').any(|known| known == text),
    }
}
