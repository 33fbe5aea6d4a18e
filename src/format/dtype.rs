//! NumPy's data types.

use std::fmt;
use std::sync::Arc;

use super::field::FieldIndex;
use super::{Field, MAX_AXES, MAX_DEPTH, MAX_FIELDS, MAX_HEADER_BYTES, Narrow, TimeUnit};
use crate::error::{Result, error};

/// NumPy keeps an item's size in a C `int`.
const MAX_ITEM_BYTES: usize = i32::MAX as usize;

/// The order of the bytes within a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// `<`
    Little,
    /// `>`
    Big,
}

impl ByteOrder {
    /// The order of the machine that this runs on: NumPy's `=`.
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

/// The family of a [`DType`]: NumPy's `dtype.kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// `b`
    Bool,
    /// `i`
    Int,
    /// `u`
    UInt,
    /// `f`. One of 12 or 16 bytes is a C long double, and one of a single byte is from ml_dtypes.
    Float,
    /// The `bfloat16` of ml_dtypes. It is stored as `<V2`, which counts as this only where the caller
    /// [says so](crate::Dataset::assume).
    BFloat16,
    /// `c`
    Complex,
    /// `U`: four bytes for each code point, padded with zeros.
    Text,
    /// `S`: bytes, padded with zeros.
    Bytes,
    /// `V`: opaque bytes.
    Void,
    /// `M`
    DateTime(TimeUnit),
    /// `m`
    TimeDelta(TimeUnit),
    /// `O`: pickled Python objects.
    Object,
    /// Named fields. See [`DType::fields`].
    Record,
    /// A field that is itself an array. See [`DType::subarray`].
    Subarray,
}

impl Kind {
    /// Whether it is a boolean, an integer, a float or a complex number.
    pub fn is_number(self) -> bool {
        matches!(
            self,
            Self::Bool | Self::Int | Self::UInt | Self::Float | Self::BFloat16 | Self::Complex
        )
    }
}

/// The type of an array's items: NumPy's `np.dtype`.
///
/// It parses from whatever a header's `descr` may hold, and displays as NumPy writes it there.
///
/// ```
/// use ndnpy::{DType, Kind};
///
/// assert_eq!("float32".parse::<DType>()?, DType::of::<f32>());
///
/// let table: DType = "[('name', '<U6'), ('price', '>i4')]".parse()?;
/// let price = table.field("price").unwrap();
/// assert_eq!((price.offset(), price.dtype().kind()), (24, Kind::Int));
/// assert_eq!(price.dtype().to_string(), ">i4");
/// # Ok::<(), ndnpy::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct DType {
    kind: Kind,
    order: Option<ByteOrder>,
    size: usize,
    compound: Option<Arc<Compound>>,
    /// Present for the one-byte floats and integers of ml_dtypes.
    narrow: Option<&'static Narrow>,
}

/// The parts of a record or subarray, with totals over all their levels so that no one has to
/// walk them again.
#[derive(PartialEq, Eq, Hash)]
struct Compound {
    parts: Parts,
    depth: usize,
    fields: usize,
    /// The length of all names and titles. A pickle can use one dtype in many places, so its own
    /// size is no limit on this.
    name_bytes: usize,
    empty_values: u64,
    has_objects: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Parts {
    Fields(Vec<Field>, FieldIndex),
    Subarray(DType, Vec<usize>),
}

impl DType {
    /// The family that the type belongs to.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The bytes that one item takes: NumPy's `itemsize`.
    pub fn item_size(&self) -> usize {
        self.size
    }

    /// `None` where NumPy writes `|`, and for records and subarrays.
    pub fn byte_order(&self) -> Option<ByteOrder> {
        self.order
    }

    /// The fields of a record, in the order of their offsets. Padding is not listed, and other
    /// kinds have none.
    pub fn fields(&self) -> &[Field] {
        match self.compound.as_deref() {
            Some(Compound { parts: Parts::Fields(fields, _), .. }) => fields,
            _ => &[],
        }
    }

    /// The field with this name or title. It is found by a binary search.
    pub fn field(&self, name: &str) -> Option<&Field> {
        match &self.compound.as_deref()?.parts {
            Parts::Fields(fields, index) => index.find(fields, name),
            Parts::Subarray(..) => None,
        }
    }

    /// The item type and shape of a subarray: NumPy's `subdtype`.
    pub fn subarray(&self) -> Option<(&DType, &[usize])> {
        match self.compound.as_deref() {
            Some(Compound { parts: Parts::Subarray(item, shape), .. }) => Some((item, shape)),
            _ => None,
        }
    }

    /// Whether this is or contains `O`, so that the data is a pickle: NumPy's `hasobject`.
    pub fn has_objects(&self) -> bool {
        self.compound.as_ref().map_or(self.kind == Kind::Object, |compound| compound.has_objects)
    }

    /// The same type with every number in this byte order: NumPy's `newbyteorder`.
    #[must_use]
    pub fn with_byte_order(&self, order: ByteOrder) -> Self {
        let Some(compound) = self.compound.as_deref() else {
            // Opaque bytes cannot be swapped, so they keep whatever mark they came with.
            let swaps = self.kind != Kind::Void;
            return Self {
                order: self.order.map(|own| if swaps { order } else { own }),
                ..self.clone()
            };
        };
        let parts = match &compound.parts {
            Parts::Subarray(item, shape) => {
                Parts::Subarray(item.with_byte_order(order), shape.clone())
            }
            Parts::Fields(fields, index) => {
                let reorder =
                    |f: &Field| Field { dtype: f.dtype.with_byte_order(order), ..f.clone() };
                Parts::Fields(fields.iter().map(reorder).collect(), index.clone())
            }
        };
        Self { compound: Some(Arc::new(Compound { parts, ..*compound })), ..self.clone() }
    }

    /// A type without parts, in native order. The size must suit the kind.
    pub(crate) const fn native(kind: Kind, size: usize) -> Self {
        let ordered = match kind {
            Kind::Bytes | Kind::Void | Kind::Object => false,
            _ => size != 1,
        };
        Self {
            kind,
            order: if ordered { Some(ByteOrder::NATIVE) } else { None },
            size,
            compound: None,
            narrow: None,
        }
    }

    /// A type without parts, if NumPy has one of this size. For text, `width` counts code points.
    #[inline]
    pub(crate) fn scalar(kind: Kind, width: usize, order: Option<ByteOrder>) -> Option<Self> {
        let size = width.checked_mul(if kind == Kind::Text { 4 } else { 1 })?;
        let exists = match kind {
            Kind::Bool => size == 1,
            Kind::Int | Kind::UInt => matches!(size, 1 | 2 | 4 | 8),
            Kind::Float => matches!(size, 2 | 4 | 8 | 12 | 16),
            Kind::Complex => matches!(size, 8 | 16 | 24 | 32),
            Kind::DateTime(_) | Kind::TimeDelta(_) | Kind::Object => size == 8,
            _ => size <= MAX_ITEM_BYTES,
        };
        let mut dtype = Self::native(kind, size);
        // ml_dtypes marks its types as `<V2` and `<V1`. The mark is kept, to be written back.
        if dtype.order.is_some() || (kind == Kind::Void && size <= 2) {
            dtype.order = order.or(dtype.order);
        }
        exists.then_some(dtype)
    }

    /// A record of `size` bytes, whose fields must lie within it in order, without overlap.
    pub(crate) fn record_at_offsets(fields: Vec<Field>, size: usize) -> Result<Self> {
        let index = FieldIndex::new(&fields)?;
        let end = fields.iter().try_fold(0, |end, field| {
            field.offset.checked_add(field.dtype.size).filter(|_| field.offset >= end)
        });
        if end.is_none_or(|end| end > size) {
            return Err(error!(Header, "the fields of a record overlap or are out of order"));
        }
        let inner = fields.iter().map(|field| field.dtype.empty_values());
        let empty_values = inner.fold(u64::from(size == 0), u64::saturating_add);
        Self::compound(Kind::Record, size, Parts::Fields(fields, index), empty_values)
    }

    /// A record whose fields follow each other without padding.
    pub(crate) fn packed_record(mut fields: Vec<Field>) -> Result<Self> {
        let mut size = 0usize;
        for field in &mut fields {
            field.offset = size;
            size = size.saturating_add(field.dtype.size);
        }
        Self::record_at_offsets(fields, size)
    }

    /// A record of these fields, one after the other: `np.dtype([(name, dtype), ...])`. A name may be any
    /// text, but a field of the kind `V` whose name is empty is padding.
    ///
    /// ```
    /// use ndnpy::DType;
    ///
    /// let at = DType::array_of("<f4".parse()?, vec![2])?;
    /// let point = DType::record([("id", DType::of::<u8>()), ("at", at)])?;
    /// assert_eq!(point.to_string(), "[('id', '|u1'), ('at', '<f4', (2,))]");
    /// # Ok::<(), ndnpy::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a name occurs twice, or the record is beyond NumPy's limits.
    pub fn record<N: Into<String>>(fields: impl IntoIterator<Item = (N, Self)>) -> Result<Self> {
        let (mut named, mut size) = (Vec::new(), 0usize);
        for (name, dtype) in fields {
            let field = Field { offset: size, ..Field::new(name.into(), dtype) };
            size = size.saturating_add(field.dtype.size);
            // As in a header, opaque bytes without a name are padding.
            if !(field.name.is_empty() && field.dtype.base().0.kind == Kind::Void) {
                named.push(field);
            }
        }
        Self::record_at_offsets(named, size)
    }

    /// The dtype of a field that is an array of `item`, or `item` itself for an empty shape:
    /// `np.dtype((item, shape))`. [`record`](Self::record) has an example.
    ///
    /// # Errors
    ///
    /// If it is beyond NumPy's limits.
    pub fn array_of(item: Self, shape: Vec<usize>) -> Result<Self> {
        if shape.is_empty() {
            return Ok(item);
        }
        if shape.len() + item.base().1.len() > MAX_AXES {
            return Err(error!(Limit, "a subarray has more than {MAX_AXES} axes"));
        }
        if let Some(len) = shape.iter().find(|&&len| isize::try_from(len).is_err()) {
            return Err(error!(Header, "an axis cannot have the length {len}"));
        }
        let size = shape.iter().fold(item.size, |size, &len| size.saturating_mul(len));
        // An axis of length zero still leaves a row for each index of the others.
        let each = item.empty_values().max(u64::from(size == 0));
        let empty_values = shape.iter().fold(each, |n, &len| n.saturating_mul(len.max(1) as u64));
        Self::compound(Kind::Subarray, size, Parts::Subarray(item, shape), empty_values)
    }

    fn compound(kind: Kind, size: usize, parts: Parts, empty_values: u64) -> Result<Self> {
        let children = match &parts {
            Parts::Fields(fields, _) => fields.iter().map(Field::dtype).collect(),
            Parts::Subarray(item, _) => vec![item],
        };
        let inner = || children.iter().filter_map(|child| child.compound.as_deref());
        let depth = inner().map(|child| child.depth).max().unwrap_or(0) + 1;
        let fields = inner().map(|child| child.fields).fold(children.len(), usize::saturating_add);
        let own_names = match &parts {
            Parts::Fields(fields, _) => fields.iter().flat_map(Field::keys).map(str::len).sum(),
            Parts::Subarray(..) => 0,
        };
        let name_bytes =
            inner().map(|child| child.name_bytes).fold(own_names, usize::saturating_add);
        let has_objects = children.iter().any(|child| child.has_objects());
        if size > MAX_ITEM_BYTES {
            return Err(error!(Header, "an item is larger than {MAX_ITEM_BYTES} bytes"));
        }
        if depth > MAX_DEPTH {
            return Err(error!(Limit, "the dtype nests more than {MAX_DEPTH} levels deep"));
        }
        if fields > MAX_FIELDS {
            return Err(error!(Limit, "the dtype has more than {MAX_FIELDS} fields"));
        }
        if name_bytes > 2 * MAX_HEADER_BYTES {
            return Err(error!(Limit, "the dtype's field names are too long for a header"));
        }
        let compound = Compound { parts, depth, fields, name_bytes, empty_values, has_objects };
        Ok(Self { kind, order: None, size, compound: Some(Arc::new(compound)), narrow: None })
    }

    /// About how much memory the fields take, at all levels together.
    pub(crate) fn heap_size(&self) -> usize {
        // A field has its name on the heap, and may have a `Compound` and an entry in an index.
        const PER_FIELD: usize = 2 * size_of::<Field>();
        self.compound.as_ref().map_or(0, |all| all.fields * PER_FIELD + all.name_bytes)
    }

    /// The `bfloat16` dtype that this one stands for if the caller says so. `None` unless it is `V2`.
    pub(crate) fn as_bfloat16(&self) -> Option<Self> {
        // `|V2` is what NumPy makes of ml_dtypes' `<V2` when it saves it again.
        let order = self.order.or(Some(ByteOrder::Little));
        let is_void = self.kind == Kind::Void && self.size == 2;
        is_void.then_some(Self { order, ..Self::native(Kind::BFloat16, 2) })
    }

    pub(crate) fn of_narrow(narrow: &'static Narrow) -> Self {
        Self { narrow: Some(narrow), ..Self::native(narrow.kind(), 1) }
    }

    pub(crate) fn narrow(&self) -> Option<&'static Narrow> {
        self.narrow
    }

    /// The type's name in ml_dtypes, if it is one of that library's. A header spells most of those
    /// alike, so only this tells them apart. The name parses as a `DType` and as an
    /// [`Assume`](crate::Assume).
    ///
    /// ```
    /// let dtype: ndnpy::DType = "int4".parse()?;
    /// assert_eq!((&*dtype.to_string(), dtype.ml_dtypes_name()), ("<V1", Some("int4")));
    /// # Ok::<(), ndnpy::Error>(())
    /// ```
    pub fn ml_dtypes_name(&self) -> Option<&'static str> {
        let bfloat16 = (self.kind == Kind::BFloat16).then_some("bfloat16");
        self.narrow.map(|narrow| narrow.name).or(bfloat16)
    }

    /// Whether items of this dtype can be used as `wanted` where they lie.
    pub(crate) fn is_viewable_as(&self, wanted: &Self) -> bool {
        self == wanted || self.as_bfloat16().as_ref() == Some(wanted)
    }

    /// How many values within one item take no bytes.
    pub(super) fn empty_values(&self) -> u64 {
        self.compound.as_ref().map_or(u64::from(self.size == 0), |compound| compound.empty_values)
    }

    /// The innermost item type, and the axes of all the subarrays around it.
    pub(crate) fn base(&self) -> (&Self, Vec<usize>) {
        let (mut item, mut axes) = (self, Vec::new());
        while let Some((inner, shape)) = item.subarray() {
            axes.extend(shape);
            item = inner;
        }
        (item, axes)
    }

    /// The bytes of NaT, in this dtype's byte order.
    pub(crate) fn nat(&self) -> [u8; 8] {
        if self.is_swapped() { super::NAT.swap_bytes() } else { super::NAT }.to_ne_bytes()
    }

    pub(crate) fn is_time(&self) -> bool {
        matches!(self.kind(), Kind::DateTime(_) | Kind::TimeDelta(_))
    }

    /// Whether its numbers are in the opposite order to this machine's.
    pub(crate) fn is_swapped(&self) -> bool {
        self.order.is_some_and(|order| order != ByteOrder::NATIVE)
    }
}

impl fmt::Debug for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DType({self})")
    }
}
