//! NumPy's arrays, to read into and to write from.

use ndnpy::{AnyArray, AnyView, Cast, DType, Dataset, Field, Header, Input, Kind, Order};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyString, PyTuple};

use crate::calls::{Result, run};
use crate::memory::Memory;

/// Something that `np.dtype` takes.
pub fn numpy_dtype<'py>(py: Python<'py>, dtype: &DType) -> PyResult<Bound<'py, PyAny>> {
    let text = match dtype.ml_dtypes_name() {
        Some(name) => name.to_owned(),
        None if has_named_type(dtype) => return by_parts(py, dtype),
        None if matches!(dtype.kind(), Kind::Record | Kind::Subarray) => dtype.to_string(),
        None => return Ok(PyString::new(py, &dtype.to_string()).into_any()),
    };
    py.import("ndnpy._dtypes")?.call_method1("parse", (text,))
}

/// Whether there is a type of ml_dtypes in it, which its text would spell as opaque bytes.
fn has_named_type(dtype: &DType) -> bool {
    let mut parts =
        dtype.fields().iter().map(Field::dtype).chain(dtype.subarray().map(|(item, _)| item));
    dtype.ml_dtypes_name().is_some() || parts.any(has_named_type)
}

fn by_parts<'py>(py: Python<'py>, dtype: &DType) -> PyResult<Bound<'py, PyAny>> {
    if let Some((item, shape)) = dtype.subarray() {
        return (numpy_dtype(py, item)?, PyTuple::new(py, shape)?).into_bound_py_any(py);
    }
    let describe = |field: &Field| {
        let dtype = numpy_dtype(py, field.dtype())?;
        (field.name(), dtype, field.offset(), field.title()).into_bound_py_any(py)
    };
    let fields = dtype.fields().iter().map(describe).collect::<PyResult<Vec<_>>>()?;
    py.import("ndnpy._dtypes")?.call_method1("record", (fields, dtype.item_size()))
}

/// The dtype, the shape, and whether the order is Fortran's.
pub type Description<'py> = (Bound<'py, PyAny>, Vec<usize>, bool);

pub fn describe<'py>(py: Python<'py>, header: &Header) -> PyResult<Description<'py>> {
    Ok((numpy_dtype(py, header.dtype())?, header.shape().to_vec(), header.fortran_order()))
}

/// `np.empty` would widen text that has no width.
fn allocate<'py>(
    py: Python<'py>,
    dtype: &DType,
    shape: &[usize],
    fortran: bool,
) -> PyResult<Bound<'py, PyAny>> {
    static NDARRAY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let ndarray = NDARRAY.import(py, "numpy", "ndarray")?;
    let (shape, dtype) = (PyTuple::new(py, shape)?, numpy_dtype(py, dtype)?);
    if fortran {
        ndarray.call1((shape, dtype, py.None(), 0, py.None(), "F"))
    } else {
        ndarray.call1((shape, dtype))
    }
}

/// Reads all that `dataset` selects in its own order, or these rows of it in C order.
pub fn read<'py, I: Input + ?Sized>(
    py: Python<'py>,
    dataset: &Dataset<I>,
    rows: Option<&[usize]>,
) -> Result<Bound<'py, PyAny>>
where
    Dataset<I>: Sync,
{
    let (dtype, mut shape) = (dataset.dtype(), dataset.shape().to_vec());
    if let (Some(rows), Some(len)) = (rows, shape.first_mut()) {
        *len = rows.len();
    }
    let fortran = rows.is_none() && dataset.header().fortran_order();
    let array = match allocate(py, dtype, &shape, fortran) {
        Ok(array) => array,
        // A damaged header can ask for any amount.
        Err(no_memory) => return run(py, || dataset.check_len()).and(Err(no_memory.into())),
    };
    Memory::fill(&array, |mut out| {
        run(py, || match rows {
            Some(rows) => dataset.read_row_bytes_into(rows, dtype, &mut out),
            None => dataset.read_bytes_into(dtype, &mut out),
        })
    })??;
    Ok(array)
}

pub fn copy<'py>(py: Python<'py>, array: &AnyArray) -> Result<Bound<'py, PyAny>> {
    let header = array.header();
    let copy = allocate(py, header.dtype(), header.shape(), header.fortran_order())?;
    Memory::fill(&copy, |mut out| array.reader().read_bytes_into(header.dtype(), &mut out))??;
    Ok(copy)
}

/// An array that is ready to be written.
#[pyclass(frozen)]
pub struct Values {
    dtype: DType,
    array: Py<PyAny>,
    pickle: Option<PyBackedBytes>,
}

#[pymethods]
impl Values {
    #[new]
    fn new(descr: &str, array: Py<PyAny>, pickle: Option<PyBackedBytes>) -> Result<Self> {
        Ok(Self { dtype: descr.parse()?, array, pickle })
    }

    fn format_version(&self, py: Python<'_>) -> Result<u8> {
        self.with_view(py, |view| Ok(view.header().format_version()))
    }

    fn cast<'py>(&self, py: Python<'py>, descr: &str) -> Result<Bound<'py, PyAny>> {
        let dtype = descr.parse()?;
        copy(
            py,
            &self.with_view(py, |view| {
                run(py, || AnyArray::new(view)?.astype(dtype, Cast::Round))
            })?,
        )
    }
}

impl Values {
    pub fn with_view<T>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&AnyView<'_>) -> Result<T>,
    ) -> Result<T> {
        let array = self.array.bind(py);
        let Some(pickle) = &self.pickle else {
            return work(&AnyView::new(self.dtype.clone(), Memory::of(array)?.view()?)?);
        };
        let shape: Vec<usize> = array.getattr("shape")?.extract()?;
        let order = Order::column_major(array.getattr("flags")?.getattr("fnc")?.is_truthy()?);
        work(&AnyView::pickled(Header::new(self.dtype.clone(), &shape, order)?, pickle)?)
    }
}
