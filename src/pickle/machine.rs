//! Following a pickle's opcodes, to a graph of nodes.

use super::input::{Input, Meter};
use crate::error::Result;

/// The index of a node. The memo holds indices and not copies, so that a later change to a value
/// shows wherever it is used, as in Python.
pub(super) type Id = usize;

pub(super) enum Node {
    None,
    Bool(bool),
    Int(i64),
    /// Little-endian two's complement.
    Long(Vec<u8>),
    Float(f64),
    /// UTF-8, except that it may hold lone surrogates.
    Text(Vec<u8>),
    Bytes(Vec<u8>),
    /// The `str` of Python 2, which held both text and bytes.
    OldStr(Vec<u8>),
    List(Vec<Id>),
    Tuple(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    /// `module.name`.
    Global(Vec<u8>),
    Call(Box<Call>),
}

/// A call that the pickle asks for, with the state and the items that it then gives the result.
pub(super) struct Call {
    pub callee: Id,
    pub arguments: Id,
    pub state: Option<Id>,
    pub items: Vec<Id>,
}

struct Machine<'a, 'm, 'b> {
    input: Input<'a>,
    meter: &'m mut Meter<'b>,
    nodes: Vec<Node>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: Vec<Option<Id>>,
}

/// Returns the nodes, and which of them is the result.
pub(super) fn run(input: Input<'_>, meter: &mut Meter<'_>) -> Result<(Vec<Node>, Id)> {
    let mut machine = Machine {
        input,
        meter,
        nodes: Vec::new(),
        stack: Vec::new(),
        marks: Vec::new(),
        memo: Vec::new(),
    };
    loop {
        // Even an opcode that makes nothing takes time.
        machine.meter.charge(8)?;
        match machine.input.array(machine.meter)? {
            [b'.'] => return machine.pop().map(|root| (machine.nodes, root)),
            [opcode] => match machine.value(opcode)? {
                Some(node) => machine.add(node).and_then(|id| machine.push(id))?,
                None => machine.effect(opcode)?,
            },
        }
    }
}

impl Machine<'_, '_, '_> {
    /// Runs an opcode that makes a new value, and gives `None` for any other. The comments have the
    /// opcodes' names in Python's `pickletools`.
    fn value(&mut self, opcode: u8) -> Result<Option<Node>> {
        let (input, meter) = (&mut self.input, &mut *self.meter);
        Ok(Some(match opcode {
            b'N' => Node::None,
            0x88 | 0x89 => Node::Bool(opcode == 0x88), // NEWTRUE, NEWFALSE
            b'K' => Node::Int(input.count::<1>(meter)? as i64), // BININT1
            b'M' => Node::Int(input.count::<2>(meter)? as i64), // BININT2
            b'J' => Node::Int(i32::from_le_bytes(input.array(meter)?).into()), // BININT
            b'I' => self.decimal()?,                   // INT
            0x8a => Node::Long(input.counted::<1>(meter)?), // LONG1
            0x8b => Node::Long(input.counted::<4>(meter)?), // LONG4
            b'G' => Node::Float(f64::from_be_bytes(input.array(meter)?)), // BINFLOAT
            0x8c => Node::Text(input.counted::<1>(meter)?), // SHORT_BINUNICODE
            b'X' => Node::Text(input.counted::<4>(meter)?), // BINUNICODE
            0x8d => Node::Text(input.counted::<8>(meter)?), // BINUNICODE8
            b'C' => Node::Bytes(input.counted::<1>(meter)?), // SHORT_BINBYTES
            b'B' => Node::Bytes(input.counted::<4>(meter)?), // BINBYTES
            0x8e | 0x96 => Node::Bytes(input.counted::<8>(meter)?), // BINBYTES8, BYTEARRAY8
            b'U' => Node::OldStr(input.counted::<1>(meter)?), // SHORT_BINSTRING
            b'T' => Node::OldStr(input.counted::<4>(meter)?), // BINSTRING
            b']' => Node::List(Vec::new()),
            b'}' => Node::Dict(Vec::new()),
            b')' => Node::Tuple(Vec::new()),
            0x85..=0x87 => Node::Tuple(self.pop_some(usize::from(opcode - 0x84))?), // TUPLE1 to 3
            b't' => Node::Tuple(self.pop_to_mark()?),
            b'c' => Node::Global([input.line(meter)?, input.line(meter)?].join(&b'.')), // GLOBAL
            0x93 => self.stack_global()?,
            // REDUCE and NEWOBJ; NEWOBJ_EX also has keyword arguments.
            b'R' | 0x81 | 0x92 => {
                let parts = self.pop_some(if opcode == 0x92 { 3 } else { 2 })?;
                self.call(parts[0], parts[1])?
            }
            // OBJ, for the old-style classes of Python 2.
            b'o' => {
                let class = self.pop_to_mark()?.first().copied();
                let class = class
                    .ok_or_else(|| self.input.malformed(format_args!("a class is missing")))?;
                self.call(class, class)?
            }
            0x8f => self.instance_of("builtins.set")?, // EMPTY_SET
            0x91 => self.pop_to_mark().and_then(|_| self.instance_of("builtins.frozenset"))?,
            // EXT1, EXT2 and EXT4 name a class by a number that only the writer knows.
            0x82 => Node::Global(format!("extension {}", input.count::<1>(meter)?).into()),
            0x83 => Node::Global(format!("extension {}", input.count::<2>(meter)?).into()),
            0x84 => Node::Global(format!("extension {}", input.count::<4>(meter)?).into()),
            b'Q' => self.pop().and_then(|_| self.instance_of("persistent id"))?, // BINPERSID
            _ => return Ok(None),
        }))
    }

    /// Runs an opcode that changes the stack, the memo or an existing value.
    fn effect(&mut self, opcode: u8) -> Result<()> {
        let (input, meter) = (&mut self.input, &mut *self.meter);
        match opcode {
            0x80 => match input.count::<1>(meter)? {
                2..=5 => Ok(()),
                protocol => {
                    Err(input.malformed(format_args!("protocol {protocol} is none of 2 to 5")))
                }
            },
            0x95 => input.count::<8>(meter).map(|len| input.announce_frame(len)), // FRAME
            0x98 => Ok(()),                                                       // READONLY_BUFFER
            b'(' => meter.push(&mut self.marks, self.stack.len()),
            b'0' if self.marks.last() == Some(&self.stack.len()) => self.pop_to_mark().map(drop),
            b'0' => self.pop().map(drop),                    // POP
            b'1' => self.pop_to_mark().map(drop),            // POP_MARK
            b'2' => self.top().and_then(|id| self.push(id)), // DUP
            0x94 => self.remember(self.memo.len() as u64),   // MEMOIZE
            b'q' => input.count::<1>(meter).and_then(|slot| self.remember(slot)), // BINPUT
            b'r' => input.count::<4>(meter).and_then(|slot| self.remember(slot)), // LONG_BINPUT
            b'h' => input.count::<1>(meter).and_then(|slot| self.recall(slot)), // BINGET
            b'j' => input.count::<4>(meter).and_then(|slot| self.recall(slot)), // LONG_BINGET
            b'a' => self.pop_some(1).and_then(|items| self.extend(&items)), // APPEND
            b's' => self.pop_some(2).and_then(|items| self.extend(&items)), // SETITEM
            // APPENDS, SETITEMS, ADDITEMS
            b'e' | b'u' | 0x90 => self.pop_to_mark().and_then(|items| self.extend(&items)),
            // BUILD
            b'b' => {
                let (state, target) = (self.pop()?, self.top()?);
                if let Node::Call(call) = &mut self.nodes[target] {
                    call.state = Some(state);
                }
                Ok(())
            }
            _ => Err(input.malformed(format_args!("the opcode {opcode:#04x} is not supported"))),
        }
    }

    fn add(&mut self, node: Node) -> Result<Id> {
        self.meter.push(&mut self.nodes, node).map(|()| self.nodes.len() - 1)
    }

    fn push(&mut self, id: Id) -> Result<()> {
        self.meter.push(&mut self.stack, id)
    }

    /// Where the last `count` values start, none of which may lie below a mark.
    fn start_of(&self, count: usize) -> Result<usize> {
        let start =
            self.stack.len().checked_sub(count).filter(|start| Some(start) >= self.marks.last());
        start.ok_or_else(|| self.input.malformed(format_args!("a value is missing")))
    }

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
        let mark = self
            .marks
            .pop()
            .ok_or_else(|| self.input.malformed(format_args!("a mark is missing")))?;
        self.pop_some(self.stack.len() - mark)
    }

    fn extend(&mut self, more: &[Id]) -> Result<()> {
        let target = self.top()?;
        let items = match &mut self.nodes[target] {
            Node::List(items) => items,
            Node::Dict(items) if more.len().is_multiple_of(2) => items,
            Node::Call(call) => &mut call.items,
            _ => return Err(self.input.malformed(format_args!("items are added to no container"))),
        };
        self.meter.reserve(items, more.len()).map(|()| items.extend(more))
    }

    fn remember(&mut self, slot: u64) -> Result<()> {
        let (id, slot) = (self.top()?, slot as usize);
        let missing = slot.saturating_add(1).saturating_sub(self.memo.len());
        self.meter.reserve(&mut self.memo, missing)?;
        self.memo.resize(self.memo.len() + missing, None);
        self.memo[slot] = Some(id);
        Ok(())
    }

    fn recall(&mut self, slot: u64) -> Result<()> {
        let id = self.memo.get(slot as usize).copied().flatten();
        self.push(
            id.ok_or_else(|| self.input.malformed(format_args!("memo slot {slot} is empty")))?,
        )
    }

    /// Python 2 writes an `int` as text when it needs more than 32 bits.
    fn decimal(&mut self) -> Result<Node> {
        match &self.input.line(self.meter)?[..] {
            b"00" => Ok(Node::Bool(false)),
            b"01" => Ok(Node::Bool(true)),
            digits => (String::from_utf8_lossy(digits).parse().map(Node::Int))
                .map_err(|error| self.input.malformed(format_args!("{error}"))),
        }
    }

    fn stack_global(&mut self) -> Result<Node> {
        let parts = self.pop_some(2)?;
        let (Node::Text(module), Node::Text(name)) = (&self.nodes[parts[0]], &self.nodes[parts[1]])
        else {
            return Err(self.input.malformed(format_args!("a class is not named by text")));
        };
        self.meter.charge(module.len() + name.len())?;
        Ok(Node::Global([&module[..], name].join(&b'.')))
    }

    fn call(&mut self, callee: Id, arguments: Id) -> Result<Node> {
        self.meter.charge(size_of::<Call>())?;
        Ok(Node::Call(Box::new(Call { callee, arguments, state: None, items: Vec::new() })))
    }

    fn instance_of(&mut self, class: &str) -> Result<Node> {
        self.meter.charge(class.len())?;
        let class = self.add(Node::Global(class.into()))?;
        self.call(class, class)
    }
}
