//! Reading and checking the struct and its attributes.

use std::collections::{HashMap, HashSet};

use proc_macro_crate::{FoundCrate, crate_name};
use quote::format_ident;
use syn::ext::IdentExt;
use syn::{Attribute, Data, DeriveInput, Error, Fields, LitStr, Member, Path, Result, Token, Type};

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
    /// The options that only `Npz` takes.
    pub options: Options,
}

/// The options in `#[npy(...)]`, each with its value if it was given one.
pub struct Options(HashMap<&'static str, Option<LitStr>>);

/// The options that may stand without a value, of which only `default` may also have one.
const FLAGS: [&str; 3] = ["default", "skip", "json"];

impl Options {
    fn parse(attributes: &[Attribute], keys: &[&'static str]) -> Result<Self> {
        let mut options = HashMap::new();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("npy")) {
            attribute.parse_nested_meta(|meta| {
                let Some(&key) = keys.iter().find(|key| meta.path.is_ident(key)) else {
                    let keys = keys.join("`, `");
                    return Err(meta.error(format!("unknown option; here `npy` takes `{keys}`")));
                };
                let has_value =
                    !FLAGS.contains(&key) || (key == "default" && meta.input.peek(Token![=]));
                let value = if has_value { Some(meta.value()?.parse()?) } else { None };
                match options.insert(key, value) {
                    Some(_) => Err(meta.error(format!("`{key}` is given twice"))),
                    None => Ok(()),
                }
            })?;
        }
        Ok(Self(options))
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn value(&self, key: &str) -> Option<LitStr> {
        self.0.get(key).cloned().flatten()
    }
}

impl<'a> Record<'a> {
    /// `keys` are the options that a field takes.
    pub fn parse(item: &'a DeriveInput, keys: &[&'static str]) -> Result<Self> {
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
            let options = Options::parse(&field.attrs, keys)?;
            let [rename, dtype] = ["rename", "dtype"].map(|key| options.value(key));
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
            if !options.has("skip") && !names.insert(name.clone()) {
                return Err(Error::new_spanned(
                    field,
                    format!("another field is already stored as {name:?}"),
                ));
            }
            fields.push(Field { member, ty: &field.ty, name, dtype, options });
        }
        let ndnpy = Options::parse(&item.attrs, &["crate"])?.value("crate");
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
