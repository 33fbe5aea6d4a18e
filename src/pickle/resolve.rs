//! From the graph of a pickle to a tree of objects.

use std::borrow::Cow;
use std::collections::HashMap;

use super::dtype::PickledDType;
use super::graph::{Call, Graph, Id, Node, last_part, small_long};
use super::items;
use super::meter::Meter;
use super::object::{Instance, MAX_DEPTH, Object, Origin};
use crate::engine::ReadSettings;
use crate::error::{Result, error};
use crate::print::BigDecimal;

/// Python's `int` has no bound, but printing one takes quadratic time.
pub(super) const MAX_INT_BYTES: usize = 2048;

pub(super) struct Resolver<'a> {
    pub graph: &'a Graph,
    pub meter: &'a mut Meter,
    pub settings: &'a ReadSettings,
    /// Whether a value whose class has no variant of its own becomes an instance, and is not taken for
    /// the nearest plain value.
    pub keeps_classes: bool,
    /// The containers around the node that is being resolved.
    enclosing: Vec<Id>,
    /// A pickle states a dtype once, and refers to it for each scalar.
    pub dtypes: HashMap<Id, Option<PickledDType>>,
    /// How often the state of each unknown instance has been resolved.
    expansions: HashMap<Id, u32>,
}

impl<'a> Resolver<'a> {
    pub fn new(graph: &'a Graph, meter: &'a mut Meter, settings: &'a ReadSettings) -> Self {
        let (enclosing, dtypes, expansions) = Default::default();
        Self { graph, meter, settings, keeps_classes: false, enclosing, dtypes, expansions }
    }

    pub fn object(&mut self, id: Id) -> Result<Object> {
        match &self.graph[id] {
            Node::List(items) => self.nested(id, |this| this.objects(items).map(Object::List)),
            Node::Tuple(items) => self.nested(id, |this| this.objects(items).map(Object::Tuple)),
            Node::Dict(items) => self.nested(id, |this| this.dict(items)),
            Node::Call(call) => self.nested(id, |this| this.result_of(id, call)),
            leaf => self.leaf(leaf),
        }
    }

    fn leaf(&mut self, node: &Node) -> Result<Object> {
        let graph = self.graph;
        Ok(match *node {
            Node::Bool(value) => Object::Bool(value),
            Node::Int(value) => Object::Int(value),
            Node::Float(value) => Object::Float(value),
            Node::Long(bytes) => self.long(graph.string(bytes))?,
            // Each byte is more than two digits.
            Node::Digits(digits) if graph.string(digits).len() > 2 * MAX_INT_BYTES => {
                self.opaque("builtins.int")?
            }
            Node::Digits(digits) => Object::BigInt(self.lossy_text(graph.string(digits))?),
            Node::Bytes(bytes) => Object::Bytes(self.meter.copy(graph.string(bytes))?),
            Node::Text(bytes) => match String::from_utf8(self.meter.copy(graph.string(bytes))?) {
                Ok(text) => Object::Text(text),
                Err(_) => self.text_with_surrogates(graph.string(bytes))?,
            },
            Node::OldStr(bytes) if self.keeps_classes => {
                let bytes = Object::Bytes(self.meter.copy(graph.string(bytes))?);
                self.of_class("__builtin__.str", bytes)?
            }
            Node::OldStr(bytes) => String::from_utf8(self.meter.copy(graph.string(bytes))?)
                .map_or_else(|e| Object::Bytes(e.into_bytes()), Object::Text),
            Node::Global(name)
                if matches!(graph.string(name), b"pandas.NA" | b"pandas._libs.missing.NA") =>
            {
                self.of_class("pandas.NA", Object::None)?
            }
            Node::Global(name) => match self.lossy_text(graph.string(name))? {
                name if self.keeps_classes => self.of_class("builtins.type", Object::Text(name))?,
                name => Object::Opaque(name),
            },
            _ => Object::None,
        })
    }

    fn lossy_text(&mut self, bytes: &[u8]) -> Result<String> {
        self.meter.charge(bytes.len()).map(|()| String::from_utf8_lossy(bytes).into_owned())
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
        match items::text_scalar(&code_points)? {
            // A scalar would take a NUL at the end for padding.
            Object::Scalar(text) if self.keeps_classes => {
                self.of_class("builtins.str", Object::Array(text))
            }
            text => Ok(text),
        }
    }

    /// Resolves a container, unless it contains itself or lies too deep.
    fn nested(
        &mut self,
        id: Id,
        resolve: impl FnOnce(&mut Self) -> Result<Object>,
    ) -> Result<Object> {
        self.meter.charge(self.enclosing.len())?;
        if self.enclosing.contains(&id) {
            return self.opaque("...");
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

    pub fn dict(&mut self, items: &[Id]) -> Result<Object> {
        let mut entries = Vec::new();
        self.meter.reserve(&mut entries, items.len() / 2)?;
        for &[key, value] in items.as_chunks().0 {
            entries.push((self.object(key)?, self.object(value)?));
        }
        Ok(Object::Dict(entries))
    }

    pub fn opaque(&mut self, class: &str) -> Result<Object> {
        self.meter.charge(class.len()).map(|()| Object::Opaque(class.to_owned()))
    }

    pub fn instance(&mut self, class: &str, value: Object, origin: Origin) -> Result<Object> {
        // Room for the few short strings and values that describe it.
        self.meter.charge(size_of::<Instance>() + class.len() + 8 * size_of::<Object>())?;
        Ok(Object::Instance(Box::new(Instance {
            class: class.to_owned(),
            value,
            attributes: Object::None,
            origin,
        })))
    }

    /// `value`, which stands for an instance of `class`. Where classes are kept, it is one.
    pub fn of_class(&mut self, class: &str, value: Object) -> Result<Object> {
        if self.keeps_classes { self.instance(class, value, Origin::Subclass) } else { Ok(value) }
    }

    /// `value` as it is if the attributes are none, and otherwise as an instance that has them.
    pub fn with_attributes(
        &mut self,
        class: &str,
        value: Object,
        attributes: Object,
    ) -> Result<Object> {
        if attributes == Object::None || attributes == Object::Dict(Vec::new()) {
            return Ok(value);
        }
        let mut object = match value {
            Object::Instance(ref own) if own.attributes == Object::None => value,
            value => self.instance(class, value, Origin::Subclass)?,
        };
        if let Object::Instance(instance) = &mut object {
            instance.attributes = attributes;
        }
        Ok(object)
    }

    fn result_of(&mut self, id: Id, call: &'a Call) -> Result<Object> {
        let (callee, arguments) = self.graph.signature(call);
        self.meter.charge(callee.len())?;
        // A private helper, such as `copyreg._reconstructor`, gets the real class as its argument.
        let real_class = arguments.first().and_then(|&first| self.graph.global(first));
        let (class, rest) = match real_class {
            Some(class) if last_part(callee).starts_with('_') => (class, &arguments[1..]),
            _ => (callee, arguments),
        };
        // Protocols 0 and 1 go on with the built-in base class, and the value as one of those.
        let is_copyreg = matches!(callee, "copyreg._reconstructor" | "copy_reg._reconstructor");
        let (rest, base_value) = match rest {
            [_, value] if is_copyreg && matches!(self.graph[*value], Node::None) => (&[][..], None),
            [_, value] if is_copyreg => (&rest[1..], Some(*value)),
            _ => (rest, None),
        };
        if let Some(object) = self.numpy_value(class, call)? {
            return Ok(object);
        }
        if let Some(object) = self.standard_value(class, rest, call)? {
            let has_attributes = class.starts_with("collections.");
            let attributes =
                self.state_beside(id, &call.entries, call.state.filter(|_| has_attributes))?;
            let object = self.standard_class(class, rest, object)?;
            return self.with_attributes(class, object, attributes);
        }
        // A zone of pytz stands for one offset only within a time.
        if self.keeps_classes
            && !callee.starts_with("pytz.")
            && let Some((_, zone)) = self.zone(id)?
        {
            return Ok(zone);
        }
        if let Some(object) = self.library_value(class, call)? {
            return Ok(object);
        }
        match self.subclass_value(id, class, rest, call, base_value)? {
            Some(object) => Ok(object),
            None => self.unknown(id, class, rest, call.state),
        }
    }

    /// An instance of a subclass of dict or list, if the pickle shows that it is one.
    fn subclass_value(
        &mut self,
        id: Id,
        class: &str,
        arguments: &[Id],
        call: &Call,
        base_value: Option<Id>,
    ) -> Result<Option<Object>> {
        let (value, entries, arguments): (_, &[Id], &[Id]) =
            match base_value.map(|id| &self.graph[id]) {
                Some(Node::Dict(entries)) => (self.dict(entries)?, entries, &[]),
                Some(Node::List(items)) => (Object::List(self.objects(items)?), &[], &[]),
                _ if !call.entries.is_empty() && call.items.is_empty() => {
                    (self.dict(&call.entries)?, &call.entries, arguments)
                }
                _ if !call.items.is_empty() && call.entries.is_empty() => {
                    (Object::List(self.objects(&call.items)?), &[], arguments)
                }
                _ if !call.items.is_empty() => return self.opaque(class).map(Some),
                _ => return Ok(None),
            };
        let state = self.state_beside(id, entries, call.state)?;
        let attributes = pickled_with(
            self.objects(arguments)?,
            Some(state).filter(|state| *state != Object::None),
        );
        let value = self.of_class(class, value)?;
        self.with_attributes(class, value, attributes).map(Some)
    }

    /// The state of the container `id`, unless that only repeats its entries. A dict whose keys are also
    /// its attributes pickles them twice.
    fn state_beside(&mut self, id: Id, entries: &[Id], state: Option<Id>) -> Result<Object> {
        let graph = self.graph;
        let Some(state) = state.filter(|&state| state != id) else { return Ok(Object::None) };
        let repeats = graph.dict(state).is_some_and(|own| {
            own.len() == entries.len()
                && own.iter().zip(entries).all(|(&a, &b)| graph.is_same(a, b))
        });
        self.meter.charge(size_of_val(entries))?;
        if repeats { Ok(Object::None) } else { self.object(state) }
    }

    fn unknown(
        &mut self,
        id: Id,
        class: &str,
        arguments: &[Id],
        state: Option<Id>,
    ) -> Result<Object> {
        // Instances often refer to each other, and as a tree they would grow without end. So beyond
        // these limits only the class is given.
        const MAX_EXPANSIONS: u32 = 64;
        if !self.settings.keeps_state || self.enclosing.len() > MAX_DEPTH / 4 {
            return self.opaque(class);
        }
        let count = self.expansions.entry(id).or_default();
        *count = count.saturating_add(1);
        if *count > MAX_EXPANSIONS {
            return self.opaque(class);
        }
        let state = state.map(|state| self.object(state)).transpose()?;
        let value = pickled_with(self.objects(arguments)?, state);
        self.instance(class, value, Origin::Unknown)
    }

    /// `bytes`, however the protocol spells them. Protocols before 3 have none, so Python 3 writes a
    /// call on Latin-1 text.
    pub fn bytes(&mut self, id: Id) -> Result<Option<Cow<'a, [u8]>>> {
        match &self.graph[id] {
            &(Node::Bytes(bytes) | Node::OldStr(bytes)) => {
                Ok(Some(self.graph.string(bytes).into()))
            }
            Node::Call(call) => self.bytes_from(call),
            _ => Ok(None),
        }
    }

    pub fn bytes_from(&mut self, call: &Call) -> Result<Option<Cow<'a, [u8]>>> {
        let graph = self.graph;
        let mut arguments = graph.signature(call).1;
        if let &[only] = arguments
            && let Some(inner) = graph.call(only)
        {
            arguments = graph.signature(inner).1;
        }
        Ok(match arguments.first().map(|&id| &graph[id]) {
            None => Some(Cow::Borrowed(&[])),
            Some(&(Node::Bytes(bytes) | Node::OldStr(bytes))) => Some(graph.string(bytes).into()),
            Some(&Node::Text(text)) => {
                self.meter.charge(graph.string(text).len())?;
                let latin1 = |text: &str| text.chars().map(|c| u8::try_from(c).ok()).collect();
                str::from_utf8(graph.string(text)).ok().and_then(latin1)
            }
            Some(_) => None,
        })
    }

    fn long(&mut self, bytes: &[u8]) -> Result<Object> {
        if let Some(int) = small_long(bytes) {
            return Ok(Object::Int(int));
        }
        if bytes.len() > MAX_INT_BYTES {
            return self.opaque("builtins.int");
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

/// The arguments of a call and the state of its result, as one value.
fn pickled_with(arguments: Vec<Object>, state: Option<Object>) -> Object {
    match state {
        _ if arguments.is_empty() => state.unwrap_or_default(),
        None => Object::Tuple(arguments),
        Some(state) => {
            Object::from_iter([("arguments", Object::Tuple(arguments)), ("state", state)])
        }
    }
}
