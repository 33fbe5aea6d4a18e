//! The crate's inert values as Python's. `ndnpy/_objects.py` knows the classes.

use ndnpy::{Instance, Object};
use pyo3::IntoPyObjectExt;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyComplex, PyDict, PyList, PySet, PyTuple};

use crate::arrays;
use crate::calls::Result;

pub fn to_python<'py>(
    py: Python<'py>,
    object: &Object,
    encoding: &str,
    keeps_state: bool,
) -> Result<Bound<'py, PyAny>> {
    let classes = py.import("ndnpy._objects")?.call_method1("Classes", (encoding, keeps_state))?;
    Converter { py, classes }.convert(object)
}

struct Converter<'py> {
    py: Python<'py>,
    classes: Bound<'py, PyAny>,
}

impl<'py> Converter<'py> {
    fn convert(&self, object: &Object) -> Result<Bound<'py, PyAny>> {
        let Self { py, ref classes } = *self;
        Ok(match object {
            Object::None => py.None().into_bound(py),
            Object::Bool(value) => value.into_bound_py_any(py)?,
            Object::Int(value) => value.into_bound_py_any(py)?,
            Object::BigInt(digits) => classes.call_method1(intern!(py, "integer"), (digits,))?,
            Object::Float(value) => value.into_bound_py_any(py)?,
            Object::Complex(value) => PyComplex::from_doubles(py, value.re, value.im).into_any(),
            Object::Text(text) => text.into_bound_py_any(py)?,
            Object::Bytes(bytes) => PyBytes::new(py, bytes).into_any(),
            Object::List(items) => self.list(items)?.into_any(),
            Object::Tuple(items) => self.list(items)?.to_tuple().into_any(),
            Object::Record(record) => self.list(record.values())?.to_tuple().into_any(),
            Object::Set(items) => PySet::new(py, self.list(items)?)?.into_any(),
            Object::Dict(entries) => {
                let dict = PyDict::new(py);
                for (key, value) in entries {
                    dict.set_item(self.convert(key)?, self.convert(value)?)?;
                }
                dict.into_any()
            }
            Object::Scalar(scalar) => arrays::copy(py, scalar)?.get_item(PyTuple::empty(py))?,
            Object::Array(array) => arrays::copy(py, array)?,
            Object::Objects(items) => classes
                .call_method1(intern!(py, "objects"), (self.list(&**items)?, items.shape()))?,
            Object::Instance(instance) => self.instance(instance)?,
            Object::Opaque(class) => classes.call_method1(intern!(py, "opaque"), (class,))?,
            other => classes.call_method1(intern!(py, "opaque"), (other.to_string(),))?,
        })
    }

    fn list<'a>(&self, items: impl IntoIterator<Item = &'a Object>) -> Result<Bound<'py, PyList>> {
        const BETWEEN_SIGNALS: usize = 1 << 16;
        let list = PyList::empty(self.py);
        for (number, item) in (1usize..).zip(items) {
            if number.is_multiple_of(BETWEEN_SIGNALS) {
                self.py.check_signals()?;
            }
            list.append(self.convert(item)?)?;
        }
        Ok(list)
    }

    /// The class is looked up before its parts are made, so that an error names the outermost one.
    fn instance(&self, instance: &Instance) -> Result<Bound<'py, PyAny>> {
        let class = (instance.class(), instance.is_known());
        let make = self.classes.call_method1(intern!(self.py, "maker"), class)?;
        let (value, attributes) =
            (self.convert(instance.value())?, self.convert(instance.attributes())?);
        Ok(make.call1((value, self.list(&instance.arguments())?, attributes))?)
    }
}
