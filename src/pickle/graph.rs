//! What a pickle builds, with its calls noted and not made.

use std::ops::Index;

use crate::format::MAX_AXES;

/// The index of a node. The memo holds indices and not copies, so that a later change to a value
/// shows wherever it is used, as in Python.
pub(super) type Id = usize;

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    /// All the strings, one after the other. One allocation for each would take most of the time.
    pub strings: Vec<u8>,
}

/// A range of [`Graph::strings`].
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: usize,
    pub end: usize,
}

pub(super) enum Node {
    None,
    Bool(bool),
    Int(i64),
    /// Little-endian two's complement.
    Long(Span),
    /// An `int` in decimal digits, beyond the range of `i64`.
    Digits(Span),
    Float(f64),
    /// UTF-8, except that it may hold lone surrogates.
    Text(Span),
    Bytes(Span),
    /// The `str` of Python 2, which held both text and bytes.
    OldStr(Span),
    List(Vec<Id>),
    Tuple(Box<[Id]>),
    /// Keys and values in turn.
    #[expect(clippy::box_collection, reason = "a second bare `Vec` would make every node larger")]
    Dict(Box<Vec<Id>>),
    /// `module.name`.
    Global(Span),
    Call(Box<Call>),
}

/// A call that the pickle asks for, with the state and the items that it then gives the result.
pub(super) struct Call {
    pub callee: Id,
    pub arguments: Id,
    pub state: Option<Id>,
    /// What is appended, as to a list or a set.
    pub items: Vec<Id>,
    /// What is assigned, as to a dict: keys and values in turn.
    pub entries: Vec<Id>,
}

impl Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}

impl Graph {
    pub fn string(&self, span: Span) -> &[u8] {
        &self.strings[span.start..span.end]
    }

    pub fn tuple(&self, id: Id) -> Option<&[Id]> {
        if let Node::Tuple(items) = &self[id] { Some(items) } else { None }
    }

    /// The items of a list or a tuple.
    pub fn sequence(&self, id: Id) -> Option<&[Id]> {
        if let Node::List(items) = &self[id] { Some(items) } else { self.tuple(id) }
    }

    /// The keys and values of a dict, in turn.
    pub fn dict(&self, id: Id) -> Option<&[Id]> {
        if let Node::Dict(items) = &self[id] { Some(items) } else { None }
    }

    pub fn call(&self, id: Id) -> Option<&Call> {
        if let Node::Call(call) = &self[id] { Some(call) } else { None }
    }

    /// Whether two nodes are one value. Python refers to most values again, but repeats a number.
    pub fn is_same(&self, a: Id, b: Id) -> bool {
        match (&self[a], &self[b]) {
            (Node::None, Node::None) => true,
            (Node::Bool(a), Node::Bool(b)) => a == b,
            (Node::Int(a), Node::Int(b)) => a == b,
            (Node::Float(a), Node::Float(b)) => a.to_bits() == b.to_bits(),
            _ => a == b,
        }
    }

    pub fn int(&self, id: Id) -> Option<i64> {
        match self[id] {
            Node::Int(int) => Some(int),
            Node::Bool(value) => Some(value.into()),
            Node::Long(bytes) => small_long(self.string(bytes)),
            _ => None,
        }
    }

    pub fn size(&self, id: Id) -> Option<usize> {
        self.int(id)?.try_into().ok()
    }

    pub fn shape(&self, id: Id) -> Option<Vec<usize>> {
        let lens = self.tuple(id).filter(|lens| lens.len() <= MAX_AXES)?;
        lens.iter().map(|&len| self.size(len)).collect()
    }

    /// A name or a type string. Real ones are short. Longer ones are refused, because their UTF-8
    /// would be validated again at each use.
    pub fn text(&self, id: Id) -> Option<&str> {
        match self[id] {
            Node::Text(span) | Node::OldStr(span) | Node::Bytes(span) => self.short(span, 4096),
            _ => None,
        }
    }

    /// The name of a class or a function, with its module.
    pub fn global(&self, id: Id) -> Option<&str> {
        if let Node::Global(name) = self[id] { self.short(name, 256) } else { None }
    }

    fn short(&self, span: Span, max_len: usize) -> Option<&str> {
        str::from_utf8(Some(self.string(span)).filter(|bytes| bytes.len() <= max_len)?).ok()
    }

    /// The name of what is called, and the arguments.
    pub fn signature(&self, call: &Call) -> (&str, &[Id]) {
        (
            self.global(call.callee).unwrap_or("object"),
            self.tuple(call.arguments).unwrap_or_default(),
        )
    }
}

/// The name of something of NumPy's without its module, which differs between versions. It is empty
/// for any other name.
pub(super) fn in_numpy(name: &str) -> &str {
    name.strip_prefix("numpy.").map_or("", last_part)
}

pub(super) fn last_part(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, last)| last)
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
