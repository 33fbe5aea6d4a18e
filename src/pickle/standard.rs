//! The containers and scalars of Python's standard library.

use num_complex::Complex;

use super::graph::{Call, Id, Node, last_part};
use super::object::{Object, Origin};
use super::resolve::Resolver;
use crate::error::Result;

const PATHS: [&str; 4] = [
    "pathlib.PosixPath",
    "pathlib.PurePosixPath",
    "pathlib.WindowsPath",
    "pathlib.PureWindowsPath",
];

impl Resolver<'_> {
    /// `None` for any other class, and for arguments that the class would not have pickled.
    pub fn standard_value(
        &mut self,
        class: &str,
        arguments: &[Id],
        call: &Call,
    ) -> Result<Option<Object>> {
        let graph = self.graph;
        let builtin = class.strip_prefix("builtins.").or(class.strip_prefix("__builtin__."));
        // Older versions pass a container's items as an argument, and newer ones add them afterwards.
        let given = arguments.first().and_then(|&first| graph.sequence(first));
        let items = given.filter(|items| !items.is_empty()).unwrap_or(&call.items);
        Ok(match (builtin.unwrap_or(class), arguments) {
            ("complex", &[real, imaginary]) => match (&graph[real], &graph[imaginary]) {
                (&Node::Float(re), &Node::Float(im)) => Some(Object::Complex(Complex { re, im })),
                _ => None,
            },
            ("bytes" | "bytearray" | "_codecs.encode", _) => self
                .bytes_from(call)?
                .map(|bytes| self.meter.copy(&bytes))
                .transpose()?
                .map(Object::Bytes),
            ("set" | "frozenset", _) => Some(Object::Set(self.objects(items)?)),
            ("collections.OrderedDict", &[all]) => match graph.dict(all) {
                Some(entries) => Some(self.dict(entries)?),
                None => self.pairs(given).map(|entries| self.dict(&entries)).transpose()?,
            },
            ("collections.OrderedDict" | "collections.defaultdict", _) => {
                Some(self.dict(&call.entries)?)
            }
            ("collections.Counter", &[counts]) => {
                graph.dict(counts).map(|entries| self.dict(entries)).transpose()?
            }
            ("collections.deque", _) => {
                let max_len = arguments.get(1).and_then(|&max_len| graph.int(max_len));
                let items = Object::List(self.objects(items)?);
                Some(self.instance(class, items, Origin::Deque { max_len })?)
            }
            ("argparse.Namespace" | "types.SimpleNamespace", []) => {
                let Some(entries) = call.state.map_or(Some(&[][..]), |state| graph.dict(state))
                else {
                    return Ok(None);
                };
                let attributes = self.dict(entries)?;
                Some(self.instance(class, attributes, Origin::Attributes)?)
            }
            ("decimal.Decimal", &[digits]) => graph
                .text(digits)
                .map(|digits| self.made_from_text("decimal.Decimal", digits))
                .transpose()?,
            // The module is `pathlib._local` in some versions.
            _ if class.starts_with("pathlib.") => self.path(last_part(class), arguments)?,
            _ => self.time_value(class, arguments)?,
        })
    }

    /// Gives a container that [`Self::standard_value`] has made its class back, where classes are kept.
    pub fn standard_class(
        &mut self,
        class: &str,
        arguments: &[Id],
        value: Object,
    ) -> Result<Object> {
        match class {
            _ if !self.keeps_classes => Ok(value),
            "builtins.frozenset" | "__builtin__.frozenset" => {
                self.of_class("builtins.frozenset", value)
            }
            "builtins.bytearray" | "__builtin__.bytearray" => {
                self.of_class("builtins.bytearray", value)
            }
            "collections.OrderedDict" | "collections.Counter" => self.of_class(class, value),
            "collections.defaultdict" => {
                let factory = Object::Tuple(self.objects(arguments)?);
                self.of_class(class, Object::Tuple(vec![factory, value]))
            }
            _ => Ok(value),
        }
    }

    fn pairs(&mut self, pairs: Option<&[Id]>) -> Option<Vec<Id>> {
        self.meter.charge(2 * size_of_val(pairs?)).ok()?;
        let pair = |&id: &Id| <[Id; 2]>::try_from(self.graph.sequence(id)?).ok();
        pairs?.iter().map(pair).collect::<Option<Vec<_>>>().map(Vec::into_flattened)
    }

    /// An instance that its class makes again from its text.
    pub fn made_from_text(&mut self, class: &'static str, text: &str) -> Result<Object> {
        self.meter.charge(2 * text.len())?;
        self.instance(class, text.into(), Origin::Call(class, vec![text.into()]))
    }

    /// A path is pickled as parts to join, of which an absolute one discards those before it.
    fn path(&mut self, class: &str, parts: &[Id]) -> Result<Option<Object>> {
        let Some(class) = PATHS.into_iter().find(|known| last_part(known) == class) else {
            return Ok(None);
        };
        let is_windows = class.contains("Windows");
        let separator = if is_windows { "\\" } else { "/" };
        let has_drive = |path: &str| is_windows && path.get(1..2) == Some(":");
        let mut path = String::new();
        for &part in parts {
            let Some(part) = self.graph.text(part) else { return Ok(None) };
            self.meter.charge(part.len() + 1)?;
            let part = part.replace('/', separator);
            if has_drive(&part) {
                path.clear();
            } else if part.starts_with(separator) {
                path.truncate(if has_drive(&path) { 2 } else { 0 });
            } else if !(path.is_empty()
                || path.ends_with(separator)
                || path.len() == 2 && has_drive(&path))
            {
                path += separator;
            }
            path += &part;
        }
        self.made_from_text(class, if path.is_empty() { "." } else { &path }).map(Some)
    }
}
