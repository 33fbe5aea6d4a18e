//! From the graph of a pickle to a tree of objects.

use std::collections::HashMap;

use ndarray::ArrayD;
use num_complex::Complex;

use super::input::Meter;
use super::machine::{Call, Id, Node};
use super::{Object, items, shaped};
use crate::engine::plan::Rules;
use crate::error::{Result, error};
use crate::format::DType;
use crate::print::BigDecimal;

/// Code that walks an `Object` recurses, so this keeps it within the stack. Real data nests less.
const MAX_DEPTH: usize = 256;

pub(super) struct Resolver<'a, 'b> {
    pub nodes: &'a [Node],
    pub meter: &'a mut Meter<'b>,
    pub rules: &'a Rules,
    /// The containers around the node that is being resolved.
    enclosing: Vec<Id>,
    /// A pickle states a dtype once, and refers to it for each scalar.
    pub dtypes: HashMap<Id, Option<DType>>,
}

impl<'a, 'b> Resolver<'a, 'b> {
    pub fn new(nodes: &'a [Node], meter: &'a mut Meter<'b>, rules: &'a Rules) -> Self {
        Self { nodes, meter, rules, enclosing: Vec::new(), dtypes: HashMap::new() }
    }

    /// The whole array. As in NumPy, the shape comes from the pickle and not from the header. Other
    /// writers may pickle a value that is no array, which becomes a 0-d one.
    pub fn top(&mut self, root: Id) -> Result<ArrayD<Object>> {
        match self.object(root)? {
            Object::Objects(objects) => Ok(*objects),
            other => shaped(&[], vec![other]),
        }
    }

    pub fn object(&mut self, id: Id) -> Result<Object> {
        Ok(match &self.nodes[id] {
            Node::None => Object::None,
            &Node::Bool(value) => Object::Bool(value),
            &Node::Int(value) => Object::Int(value),
            &Node::Float(value) => Object::Float(value),
            Node::Long(bytes) => self.long(bytes)?,
            Node::Bytes(bytes) => Object::Bytes(self.meter.copy(bytes)?),
            Node::Text(bytes) => match String::from_utf8(self.meter.copy(bytes)?) {
                Ok(text) => Object::Text(text),
                Err(_) => self.text_with_surrogates(bytes)?,
            },
            Node::OldStr(bytes) => String::from_utf8(self.meter.copy(bytes)?)
                .map_or_else(|e| Object::Bytes(e.into_bytes()), Object::Text),
            Node::Global(name) => self.opaque(name)?,
            Node::List(items) => self.nested(id, |this| this.objects(items).map(Object::List))?,
            Node::Tuple(items) => self.nested(id, |this| this.objects(items).map(Object::Tuple))?,
            Node::Dict(items) => self.nested(id, |this| this.dict(items))?,
            Node::Call(call) => self.nested(id, |this| this.result_of(call))?,
        })
    }

    /// Python pickles a lone surrogate in the three bytes that UTF-8 would give it, were it allowed.
    fn text_with_surrogates(&mut self, mut bytes: &[u8]) -> Result<Object> {
        let mut code_points: Vec<u32> = Vec::new();
        self.meter.reserve(&mut code_points, bytes.len())?;
        self.meter.charge(size_of::<crate::AnyArray>() + 4 * bytes.len())?;
        while let Some(chunk) = bytes.utf8_chunks().next() {
            code_points.extend(chunk.valid().chars().map(u32::from));
            bytes = match &bytes[chunk.valid().len()..] {
                [] => break,
                [0xed, high @ 0xa0..=0xbf, low @ 0x80..=0xbf, rest @ ..] => {
                    code_points.push(0xd000 | u32::from(high & 0x3f) << 6 | u32::from(low & 0x3f));
                    rest
                }
                _ => return Err(error!(Value, "the pickle has a `str` that is not UTF-8")),
            };
        }
        items::text_scalar(&code_points)
    }

    /// Resolves a container, unless it contains itself or lies too deep.
    fn nested(
        &mut self,
        id: Id,
        resolve: impl FnOnce(&mut Self) -> Result<Object>,
    ) -> Result<Object> {
        self.meter.charge(self.enclosing.len())?;
        if self.enclosing.contains(&id) {
            return self.opaque(b"...");
        }
        if self.enclosing.len() == MAX_DEPTH {
            return Err(error!(Limit, "the pickle nests more than {MAX_DEPTH} levels deep"));
        }
        self.enclosing.push(id);
        let object = resolve(self)?;
        self.enclosing.pop();
        Ok(object)
    }

    pub fn objects(&mut self, ids: &[Id]) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        self.meter.reserve(&mut objects, ids.len())?;
        for &id in ids {
            objects.push(self.object(id)?);
        }
        Ok(objects)
    }

    fn dict(&mut self, items: &[Id]) -> Result<Object> {
        let mut entries = Vec::new();
        self.meter.reserve(&mut entries, items.len() / 2)?;
        for &[key, value] in items.as_chunks().0 {
            entries.push((self.object(key)?, self.object(value)?));
        }
        Ok(Object::Dict(entries))
    }

    pub fn opaque(&mut self, class: &[u8]) -> Result<Object> {
        self.meter.charge(class.len())?;
        Ok(Object::Opaque(String::from_utf8_lossy(class).into_owned()))
    }

    /// The name of what is called, and the arguments.
    pub fn signature(&self, call: &Call) -> (&'a [u8], &'a [Id]) {
        let name =
            if let Node::Global(name) = &self.nodes[call.callee] { &name[..] } else { b"object" };
        (name, self.tuple(call.arguments).unwrap_or_default())
    }

    fn result_of(&mut self, call: &'a Call) -> Result<Object> {
        let (name, arguments) = self.signature(call);
        self.meter.charge(name.len())?;
        let first = arguments.first().map(|&id| &self.nodes[id]);
        let builtin = name.strip_prefix(b"builtins.").or(name.strip_prefix(b"__builtin__."));
        let known = match (builtin.unwrap_or(name), arguments) {
            (b"complex", &[real, imaginary]) => match (&self.nodes[real], &self.nodes[imaginary]) {
                (&Node::Float(re), &Node::Float(im)) => Some(Object::Complex(Complex { re, im })),
                _ => None,
            },
            (b"bytes" | b"bytearray" | b"_codecs.encode", _) => {
                self.bytes_from(call)?.map(Object::Bytes)
            }
            // Python 2 passes the entries as an argument, and Python 3 sets them afterwards.
            (b"collections.OrderedDict", [_]) => {
                self.pairs(first).map(|items| self.dict(&items)).transpose()?
            }
            (b"collections.OrderedDict" | b"collections.defaultdict", _) => {
                Some(self.dict(&call.items)?)
            }
            _ => self.numpy_value(call)?,
        };
        // A private helper, such as `copyreg._reconstructor`, gets the real class as its argument.
        let is_helper =
            name.rsplit(|&byte| byte == b'.').next().is_some_and(|last| last.starts_with(b"_"));
        match (known, first) {
            (Some(object), _) => Ok(object),
            (None, Some(Node::Global(class))) if is_helper => self.opaque(class),
            (None, _) => self.opaque(name),
        }
    }

    fn pairs(&mut self, list: Option<&Node>) -> Option<Vec<Id>> {
        let Node::List(pairs) = list? else { return None };
        self.meter.charge(size_of_val(&pairs[..])).ok()?;
        let pair = |&id: &Id| match &self.nodes[id] {
            Node::List(pair) | Node::Tuple(pair) => <[Id; 2]>::try_from(&pair[..]).ok(),
            _ => None,
        };
        pairs.iter().map(pair).collect::<Option<Vec<_>>>().map(Vec::into_flattened)
    }

    /// Protocol 2 has no bytes, so Python 3 spells them as a call on Latin-1 text.
    pub fn bytes_from(&mut self, call: &Call) -> Result<Option<Vec<u8>>> {
        let mut arguments = self.signature(call).1;
        if let &[only] = arguments
            && let Node::Call(inner) = &self.nodes[only]
        {
            arguments = self.signature(inner).1;
        }
        Ok(match arguments.first().map(|&id| &self.nodes[id]) {
            None => Some(Vec::new()),
            Some(Node::Bytes(bytes) | Node::OldStr(bytes)) => Some(self.meter.copy(bytes)?),
            Some(Node::Text(text)) => {
                self.meter.charge(text.len())?;
                str::from_utf8(text)
                    .ok()
                    .and_then(|text| text.chars().map(|c| u8::try_from(c).ok()).collect())
            }
            Some(_) => None,
        })
    }

    pub fn tuple(&self, id: Id) -> Option<&'a [Id]> {
        if let Node::Tuple(items) = &self.nodes[id] { Some(items) } else { None }
    }

    /// Python's `int` has no bound, but printing one takes quadratic time.
    fn long(&mut self, bytes: &[u8]) -> Result<Object> {
        const MAX_BYTES: usize = 2048;
        if let Some(int) = small_long(bytes) {
            return Ok(Object::Int(int));
        }
        if bytes.len() > MAX_BYTES {
            return self.opaque(b"builtins.int");
        }
        self.meter.charge(bytes.len() * bytes.len())?;
        let negative = bytes.last() >= Some(&0x80);
        // Flipping the bits and adding one negates a number in two's complement.
        let flipped = bytes.iter().rev().map(|&byte| if negative { !byte } else { byte });
        let mut magnitude = BigDecimal::from_be_bytes(flipped);
        magnitude.multiply_add(1, negative.into());
        Ok(Object::BigInt(format!("{}{magnitude}", if negative { "-" } else { "" })))
    }
}

/// The value of little-endian two's complement bytes, if it fits.
pub(super) fn small_long(bytes: &[u8]) -> Option<i64> {
    let sign = if bytes.last() >= Some(&0x80) { -1 } else { 0 };
    // Padding could make a small number any length, and it would be read again at each use.
    if bytes.len() > 32 {
        return None;
    }
    bytes
        .iter()
        .rev()
        .try_fold(sign, |int: i64, &byte| int.checked_mul(256)?.checked_add(byte.into()))
}
