//! What the attributes of a NetCDF variable make of its stored numbers.

use anyhow::ensure;
use ndnpy::ReadAt;

use crate::Result;
use crate::formats::foreign::Foreign;
use crate::formats::hdf5::Attribute;
use crate::formats::scalar::{Class, NO_ROOM_FOR_NAN, Number, Scalar, float_dtype, write_floats};
use crate::formats::slabs::Slabs;
use crate::options::OpenOptions;
use ndnpy::Window;

pub struct Variable<'a> {
    pub scalar: Scalar,
    pub shape: Vec<usize>,
    pub attributes: &'a [Attribute],
}

/// What the NetCDF library puts where nothing was written.
pub fn default_fill(scalar: Scalar) -> Number {
    let count = 1i128 << (8 * scalar.size);
    let margin = i128::from(scalar.size == 8);
    match scalar.class {
        Class::Float => Number::Float(9.969_209_968_386_869e36),
        Class::Signed => Number::Integer(1 - count / 2 + margin),
        Class::Unsigned => Number::Integer(count - 1 - margin),
    }
}

impl Variable<'_> {
    /// `open` gives the stored items.
    pub fn array(
        &self,
        open: impl Fn() -> Result<Window> + Clone + Send + Sync + 'static,
        options: &OpenOptions,
    ) -> Result<Foreign> {
        if options.raw {
            return Foreign::new(&self.scalar.dtype()?, &self.shape, open);
        }
        let scalar = self.meant();
        // This also shows that the size of the shape does not overflow.
        let unchanged = Foreign::new(&scalar.dtype()?, &self.shape, open.clone())?;
        let len: usize = self.shape.iter().product();
        let (mask, packing) = (self.mask(), self.packing());
        // Integers have no NaN, so they stay integers only if none is missing.
        if scalar.class != Class::Float && packing.is_none() {
            options.limits.check(len as u64 * scalar.size as u64)?;
            if mask.is_empty() || !scalar.any(&open()?, |value| mask.hides(value))? {
                return Ok(unchanged);
            }
            let is_rounded = |value: Number| value.to_exact_f64().is_none() && !mask.hides(value);
            ensure!(scalar.size < 8 || !scalar.any(&open()?, is_rounded)?, NO_ROOM_FOR_NAN);
        }
        let is_single = packing.map_or(scalar.is_single(), |packing| packing.sum_is_single);
        let dtype = float_dtype(is_single);
        let size = dtype.item_size();
        Foreign::new(&dtype, &self.shape, move || {
            let (source, mask) = (open()?, mask.clone());
            Ok(Slabs::flat(len, size, move |items, out| {
                let mut stored = vec![0; items.len() * scalar.size];
                source.fill_at(&mut stored, items.start as u64 * scalar.size as u64)?;
                let values = scalar.read_all(&stored).map(|value| match packing {
                    _ if mask.hides(value) => f64::NAN,
                    Some(packing) => packing.unpack(value.to_f64()),
                    None => value.to_f64(),
                });
                write_floats(values, is_single, out);
                Ok(())
            }))
        })
    }

    fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    /// The classic format has no unsigned types, so an attribute marks them.
    fn meant(&self) -> Scalar {
        let flag = self.attribute("_Unsigned").map(|flag| flag.value.get(0).unwrap_or(&flag.value));
        match flag.and_then(|flag| flag.as_str()) {
            Some("true" | "True") if self.scalar.class == Class::Signed => {
                Scalar { class: Class::Unsigned, ..self.scalar }
            }
            _ => self.scalar,
        }
    }

    /// As in netCDF4, an attribute counts only if the variable's type holds its values.
    fn stored_values(&self, name: &str) -> Vec<Number> {
        let numbers = self.attribute(name).and_then(|attribute| attribute.numbers.as_ref());
        let values = numbers.and_then(|(scalar, bytes)| {
            scalar.read_all(bytes).map(|number| self.scalar.convert(number)).collect()
        });
        values.unwrap_or_default()
    }

    pub fn own_fill(&self) -> Option<Number> {
        self.stored_values("_FillValue").pop()
    }

    fn mask(&self) -> Mask {
        let meant = self.meant();
        let as_meant = |stored: Number| meant.read(&self.scalar.encode(stored));
        let values = |name| self.stored_values(name).into_iter().map(as_meant).collect::<Vec<_>>();
        // As in netCDF4, any byte is a value unless the variable says otherwise.
        let default = (self.scalar.size > 1).then(|| default_fill(self.scalar));
        let mut missing = values("missing_value");
        missing.extend(self.own_fill().or(default).map(as_meant));
        match values("valid_range")[..] {
            [least, most] => Mask { missing, least: Some(least), most: Some(most) },
            _ => {
                Mask { missing, least: values("valid_min").pop(), most: values("valid_max").pop() }
            }
        }
    }

    /// `None` if the values are stored as they are.
    fn packing(&self) -> Option<Packing> {
        let number = |name, default: f64| {
            let Some(attribute) = self.attribute(name) else { return Some((default, true)) };
            let (scalar, bytes) = attribute.numbers.as_ref()?;
            Some((scalar.read_all(bytes).next()?.to_f64(), scalar.is_single()))
        };
        let (scale, scale_is_single) = number("scale_factor", 1.0)?;
        let (offset, offset_is_single) = number("add_offset", 0.0)?;
        let fits_single = self.scalar.size <= 2 || self.scalar.is_single();
        let product_is_single = fits_single && scale_is_single;
        let sum_is_single = product_is_single && offset_is_single;
        let packing = Packing { scale, offset, product_is_single, sum_is_single };
        (scale != 1.0 || offset != 0.0).then_some(packing)
    }
}

/// Which stored values are missing.
#[derive(Clone)]
struct Mask {
    missing: Vec<Number>,
    least: Option<Number>,
    most: Option<Number>,
}

impl Mask {
    fn is_empty(&self) -> bool {
        self.missing.is_empty() && self.least.is_none() && self.most.is_none()
    }

    fn hides(&self, value: Number) -> bool {
        self.missing.contains(&value)
            || self.least.is_some_and(|least| value < least)
            || self.most.is_some_and(|most| value > most)
    }
}

/// `scale_factor` and `add_offset`. Each step is rounded to the type that NumPy would compute it in.
#[derive(Clone, Copy)]
struct Packing {
    scale: f64,
    offset: f64,
    product_is_single: bool,
    sum_is_single: bool,
}

impl Packing {
    fn unpack(self, stored: f64) -> f64 {
        let product = stored * self.scale;
        self.offset + if self.product_is_single { f64::from(product as f32) } else { product }
    }
}
