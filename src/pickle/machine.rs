//! Following a pickle's opcodes, to a graph of nodes.

use super::graph::{Call, Graph, Id, Node, Span};
use super::input::Input;
use super::lines;
use super::meter::Meter;
use crate::error::{Error, Result};
use crate::format::opcode::*;

struct Machine<'a, 'm> {
    input: &'m mut Input<'a>,
    meter: &'m mut Meter,
    graph: Graph,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: Vec<Id>,
}

/// A slot of the memo that holds nothing.
const EMPTY: Id = Id::MAX;

/// Returns the nodes, and which of them is the result.
pub(super) fn run(input: &mut Input<'_>, meter: &mut Meter) -> Result<(Graph, Id)> {
    let (stack, marks, memo) = Default::default();
    let mut machine = Machine { input, meter, graph: Graph::default(), stack, marks, memo };
    loop {
        // Even an opcode that makes nothing takes time.
        machine.meter.charge(8)?;
        match machine.input.array(machine.meter)? {
            [STOP] => return machine.pop().map(|root| (machine.graph, root)),
            // These two are all that an array of strings has.
            [SHORT_BINUNICODE] => {
                let text = machine.counted::<1>()?;
                machine.add(Node::Text(text)).and_then(|id| machine.push(id))?
            }
            [MEMOIZE] => machine.top().and_then(|id| machine.meter.push(&mut machine.memo, id))?,
            [opcode] => match machine.value(opcode)? {
                Some(node) => machine.add(node).and_then(|id| machine.push(id))?,
                None => machine.effect(opcode)?,
            },
        }
    }
}

impl Machine<'_, '_> {
    /// Runs an opcode that makes a new value, and gives `None` for any other.
    #[inline]
    fn value(&mut self, opcode: u8) -> Result<Option<Node>> {
        let (input, meter) = (&mut *self.input, &mut *self.meter);
        Ok(Some(match opcode {
            NONE => Node::None,
            NEWTRUE | NEWFALSE => Node::Bool(opcode == NEWTRUE),
            BININT1 => Node::Int(input.count::<1>(meter)? as i64),
            BININT2 => Node::Int(input.count::<2>(meter)? as i64),
            BININT => Node::Int(i32::from_le_bytes(input.array(meter)?).into()),
            LONG1 => Node::Long(self.counted::<1>()?),
            LONG4 => Node::Long(self.counted::<4>()?),
            BINFLOAT => Node::Float(f64::from_be_bytes(input.array(meter)?)),
            BINUNICODE => Node::Text(self.counted::<4>()?),
            BINUNICODE8 => Node::Text(self.counted::<8>()?),
            SHORT_BINBYTES => Node::Bytes(self.counted::<1>()?),
            BINBYTES => Node::Bytes(self.counted::<4>()?),
            BINBYTES8 => Node::Bytes(self.counted::<8>()?),
            BYTEARRAY8 => {
                let bytes = self.counted::<8>().and_then(|bytes| self.add(Node::Bytes(bytes)))?;
                self.instance_of("builtins.bytearray", vec![bytes])?
            }
            SHORT_BINSTRING => Node::OldStr(self.counted::<1>()?),
            BINSTRING => Node::OldStr(self.counted::<4>()?),
            INT | LONG | FLOAT | STRING | UNICODE => self.line_value(opcode)?,
            EMPTY_LIST => Node::List(Vec::new()),
            LIST => Node::List(self.pop_to_mark()?),
            EMPTY_DICT => self.dict(Vec::new())?,
            DICT => self.pop_to_mark().and_then(|items| self.dict(items))?,
            EMPTY_TUPLE => Node::Tuple(Box::default()),
            TUPLE1..=TUPLE3 => Node::Tuple(self.pop_some(usize::from(opcode - TUPLE1) + 1)?.into()),
            TUPLE => Node::Tuple(self.pop_to_mark()?.into()),
            GLOBAL => self.global()?,
            STACK_GLOBAL => self.stack_global()?,
            REDUCE | NEWOBJ => self.pop_some(2).and_then(|parts| self.call(parts[0], parts[1]))?,
            // The dict of keyword arguments is kept as one more argument.
            NEWOBJ_EX => {
                let parts = self.pop_some(3)?;
                let mut arguments =
                    self.meter.copy(self.graph.tuple(parts[1]).unwrap_or_default())?;
                self.meter.push(&mut arguments, parts[2])?;
                self.call_with(parts[0], arguments)?
            }
            // These two are for the old-style classes of Python 2.
            OBJ => {
                let parts = self.pop_to_mark()?;
                let (&class, arguments) =
                    parts.split_first().ok_or_else(|| self.malformed("a class is missing"))?;
                self.call_with(class, arguments.to_vec())?
            }
            INST => {
                let class = self.global().and_then(|class| self.add(class))?;
                self.pop_to_mark().and_then(|arguments| self.call_with(class, arguments))?
            }
            EMPTY_SET => self.instance_of("builtins.set", Vec::new())?,
            FROZENSET => {
                let items = self.pop_to_mark().and_then(|items| self.add(Node::List(items)))?;
                self.instance_of("builtins.frozenset", vec![items])?
            }
            // These name a class by a number that only the writer knows.
            EXT1 => input.count::<1>(meter).and_then(|code| self.extension(code))?,
            EXT2 => input.count::<2>(meter).and_then(|code| self.extension(code))?,
            EXT4 => input.count::<4>(meter).and_then(|code| self.extension(code))?,
            BINPERSID => self.pop().and_then(|id| self.instance_of("persistent id", vec![id]))?,
            PERSID => {
                let text = input.line(meter).and_then(|line| self.keep(&line))?;
                let id = self.add(Node::OldStr(text))?;
                self.instance_of("persistent id", vec![id])?
            }
            _ => return Ok(None),
        }))
    }

    /// Runs an opcode that changes the stack, the memo or an existing value.
    #[inline]
    fn effect(&mut self, opcode: u8) -> Result<()> {
        let (input, meter) = (&mut *self.input, &mut *self.meter);
        match opcode {
            PROTO => match input.count::<1>(meter)? {
                ..=5 => Ok(()),
                protocol => Err(input.malformed(format_args!("protocol {protocol} is above 5"))),
            },
            FRAME => input.count::<8>(meter).map(|len| input.announce_frame(len)),
            READONLY_BUFFER => Ok(()),
            MARK => meter.push(&mut self.marks, self.stack.len()),
            POP if self.marks.last() == Some(&self.stack.len()) => self.pop_to_mark().map(drop),
            POP => self.pop().map(drop),
            POP_MARK => self.pop_to_mark().map(drop),
            DUP => self.top().and_then(|id| self.push(id)),
            PUT => self.slot_in_line().and_then(|slot| self.remember(slot)),
            BINPUT => input.count::<1>(meter).and_then(|slot| self.remember(slot)),
            LONG_BINPUT => input.count::<4>(meter).and_then(|slot| self.remember(slot)),
            GET => self.slot_in_line().and_then(|slot| self.recall(slot)),
            BINGET => input.count::<1>(meter).and_then(|slot| self.recall(slot)),
            LONG_BINGET => input.count::<4>(meter).and_then(|slot| self.recall(slot)),
            APPEND => self.pop().and_then(|item| self.extend(&[item], false)),
            APPENDS | ADDITEMS => self.pop_to_mark().and_then(|items| self.extend(&items, false)),
            SETITEM => self.pop_some(2).and_then(|items| self.extend(&items, true)),
            SETITEMS => self.pop_to_mark().and_then(|items| self.extend(&items, true)),
            BUILD => {
                let (state, target) = (self.pop()?, self.top()?);
                if let Node::Call(call) = &mut self.graph.nodes[target] {
                    call.state = Some(state);
                }
                Ok(())
            }
            _ => Err(input.malformed(format_args!("the opcode {opcode:#04x} is not supported"))),
        }
    }

    fn malformed(&self, what: &str) -> Error {
        self.input.malformed(format_args!("{what}"))
    }

    #[inline(always)]
    fn add(&mut self, node: Node) -> Result<Id> {
        self.meter.push(&mut self.graph.nodes, node).map(|()| self.graph.nodes.len() - 1)
    }

    #[inline]
    fn push(&mut self, id: Id) -> Result<()> {
        self.meter.push(&mut self.stack, id)
    }

    /// As many bytes as a count of `N` bytes says.
    #[inline(always)]
    fn counted<const N: usize>(&mut self) -> Result<Span> {
        let (len, start) = (self.input.count::<N>(self.meter)?, self.graph.strings.len());
        self.input.append_to(&mut self.graph.strings, len, self.meter)?;
        Ok(Span { start, end: self.graph.strings.len() })
    }

    fn keep(&mut self, bytes: &[u8]) -> Result<Span> {
        let start = self.graph.strings.len();
        self.meter.reserve(&mut self.graph.strings, bytes.len())?;
        self.graph.strings.extend_from_slice(bytes);
        Ok(Span { start, end: start + bytes.len() })
    }

    /// Where the last `count` values start, none of which may lie below a mark.
    #[inline]
    fn start_of(&self, count: usize) -> Result<usize> {
        let start =
            self.stack.len().checked_sub(count).filter(|start| Some(start) >= self.marks.last());
        start.ok_or_else(|| self.malformed("a value is missing"))
    }

    #[inline]
    fn top(&self) -> Result<Id> {
        Ok(self.stack[self.start_of(1)?])
    }

    fn pop(&mut self) -> Result<Id> {
        let top = self.top()?;
        self.stack.pop();
        Ok(top)
    }

    fn pop_some(&mut self, count: usize) -> Result<Vec<Id>> {
        let start = self.start_of(count)?;
        let values = self.meter.copy(&self.stack[start..])?;
        self.stack.truncate(start);
        Ok(values)
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>> {
        let mark = self.marks.pop().ok_or_else(|| self.malformed("a mark is missing"))?;
        self.pop_some(self.stack.len() - mark)
    }

    fn dict(&mut self, items: Vec<Id>) -> Result<Node> {
        if !items.len().is_multiple_of(2) {
            return Err(self.malformed("a key has no value"));
        }
        self.meter.charge(size_of::<Vec<Id>>()).map(|()| Node::Dict(Box::new(items)))
    }

    /// Adds items to the value on top, or keys and values if `are_entries`.
    fn extend(&mut self, more: &[Id], are_entries: bool) -> Result<()> {
        let target = self.top()?;
        let items = match (&mut self.graph.nodes[target], are_entries) {
            (_, true) if !more.len().is_multiple_of(2) => {
                return Err(self.malformed("a key has no value"));
            }
            (Node::List(items), false) => items,
            (Node::Dict(items), true) => items,
            (Node::Call(call), false) => &mut call.items,
            (Node::Call(call), true) => &mut call.entries,
            _ => return Err(self.malformed("items are added to no container")),
        };
        self.meter.reserve(items, more.len()).map(|()| items.extend(more))
    }

    #[inline]
    fn remember(&mut self, slot: u64) -> Result<()> {
        let (id, slot) = (self.top()?, usize::try_from(slot).unwrap_or(usize::MAX));
        if slot == self.memo.len() {
            return self.meter.push(&mut self.memo, id);
        }
        let missing = slot.saturating_add(1).saturating_sub(self.memo.len());
        self.meter.reserve(&mut self.memo, missing)?;
        self.memo.resize(self.memo.len() + missing, EMPTY);
        self.memo[slot] = id;
        Ok(())
    }

    fn recall(&mut self, slot: u64) -> Result<()> {
        match usize::try_from(slot).ok().and_then(|slot| self.memo.get(slot)) {
            Some(&id) if id != EMPTY => self.push(id),
            _ => Err(self.input.malformed(format_args!("memo slot {slot} is empty"))),
        }
    }

    fn slot_in_line(&mut self) -> Result<u64> {
        parse(&self.input.line(self.meter)?)
            .ok_or_else(|| self.malformed("a memo slot is no number"))
    }

    /// INT, LONG, FLOAT, STRING and UNICODE. Besides protocol 0, Python 2 uses INT for an `int` of
    /// more than 32 bits.
    fn line_value(&mut self, opcode: u8) -> Result<Node> {
        let line = self.input.line(self.meter)?;
        // Decoding a line takes up to twice its length for a moment.
        self.meter.charge(2 * line.len())?;
        let digits = line.strip_suffix(b"L").unwrap_or(&line);
        let node = match opcode {
            INT if matches!(digits, b"00" | b"01") => Some(Node::Bool(digits == b"01")),
            INT | LONG => match parse(digits) {
                Some(int) => Some(Node::Int(int)),
                None if lines::is_integer(digits) => Some(Node::Digits(self.keep(digits)?)),
                None => None,
            },
            FLOAT => parse(&line).map(Node::Float),
            STRING => {
                lines::old_str(&line).map(|bytes| self.keep(&bytes)).transpose()?.map(Node::OldStr)
            }
            _ => lines::text(&line).map(|bytes| self.keep(&bytes)).transpose()?.map(Node::Text),
        };
        node.ok_or_else(|| self.malformed("a line of text holds no value"))
    }

    fn global(&mut self) -> Result<Node> {
        let name = [self.input.line(self.meter)?, self.input.line(self.meter)?].join(&b'.');
        self.keep(&name).map(Node::Global)
    }

    fn stack_global(&mut self) -> Result<Node> {
        let parts = self.pop_some(2)?;
        let (&Node::Text(module), &Node::Text(name)) =
            (&self.graph[parts[0]], &self.graph[parts[1]])
        else {
            return Err(self.malformed("a class is not named by text"));
        };
        let parts = [module, name].map(|span| self.graph.string(span));
        self.meter.charge(parts[0].len() + parts[1].len())?;
        self.keep(&parts.join(&b'.')).map(Node::Global)
    }

    fn extension(&mut self, code: u64) -> Result<Node> {
        self.keep(format!("extension {code}").as_bytes()).map(Node::Global)
    }

    fn call(&mut self, callee: Id, arguments: Id) -> Result<Node> {
        self.meter.charge(size_of::<Call>())?;
        let (items, entries) = Default::default();
        Ok(Node::Call(Box::new(Call { callee, arguments, state: None, items, entries })))
    }

    fn call_with(&mut self, callee: Id, arguments: Vec<Id>) -> Result<Node> {
        let arguments = self.add(Node::Tuple(arguments.into()))?;
        self.call(callee, arguments)
    }

    fn instance_of(&mut self, class: &str, arguments: Vec<Id>) -> Result<Node> {
        let class = self.keep(class.as_bytes()).and_then(|name| self.add(Node::Global(name)))?;
        self.call_with(class, arguments)
    }
}

fn parse<T: std::str::FromStr>(line: &[u8]) -> Option<T> {
    str::from_utf8(line).ok()?.parse().ok()
}
