//! Reads for async programs.

use crate::error::ReadNpyError;
use crate::npy::{Dataset, FromNpy};
use crate::remote::unblock;

impl Dataset {
    /// As [`read_rows`](Self::read_rows), without blocking the executor, whichever it is. The read
    /// starts at once, so the next batch can load while this one is used.
    ///
    /// ```
    /// use ndarray::Array2;
    /// use ndnpy::{Dataset, ReadNpyError};
    ///
    /// async fn load(train: &Dataset, test: &Dataset) -> Result<[Array2<f32>; 2], ReadNpyError> {
    ///     let (batch, whole) = (train.read_rows_async(&[3, 0]), test.read_async());
    ///     Ok([batch.await?, whole.await?])
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// As [`read_rows`](Self::read_rows).
    pub fn read_rows_async<T: FromNpy + Send + 'static>(
        &self,
        rows: &[usize],
    ) -> impl Future<Output = Result<T, ReadNpyError>> + Send + use<T> {
        let (dataset, rows) = (self.clone(), rows.to_vec());
        unblock(move || dataset.read_rows(&rows))
    }

    /// As [`read`](Self::read), without blocking the executor; see
    /// [`read_rows_async`](Self::read_rows_async) for an example. For a part, call it on a
    /// [`slice`](Self::slice) of a clone.
    ///
    /// # Errors
    ///
    /// As [`read`](Self::read).
    pub fn read_async<T: FromNpy + Send + 'static>(
        &self,
    ) -> impl Future<Output = Result<T, ReadNpyError>> + Send + use<T> {
        let dataset = self.clone();
        unblock(move || dataset.read())
    }
}
