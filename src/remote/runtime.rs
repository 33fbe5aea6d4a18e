//! The threads that requests run on. They are ours, so that a caller needs no runtime, and so that
//! waiting inside one cannot starve them.

use std::io;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Handle, Runtime};

use crate::threads::Threads;

pub(super) fn runtime() -> io::Result<&'static Handle> {
    static RUNTIME: LazyLock<io::Result<Runtime>> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(Threads::default().limit()).thread_name("ndnpy-remote");
        builder.enable_all().build()
    });
    match &*RUNTIME {
        Ok(runtime) => Ok(runtime.handle()),
        Err(error) => Err(io::Error::new(error.kind(), error.to_string())),
    }
}

/// Runs any call that blocks on another thread, so that async code can await it. It starts at once,
/// and works with any executor. Dropping the future does not stop it.
///
/// ```no_run
/// use ndnpy::{Dataset, remote};
///
/// async fn open(url: String) -> Result<Dataset, ndnpy::ReadNpyError> {
///     remote::unblock(move || Dataset::from_source(remote::open(&url)?)).await
/// }
/// ```
///
/// # Errors
///
/// Those of `work`, and if no thread can be started.
pub fn unblock<T, E, F>(work: F) -> impl Future<Output = Result<T, E>> + Send + use<T, E, F>
where
    F: FnOnce() -> Result<T, E> + Send + 'static,
    T: Send + 'static,
    E: From<io::Error> + Send + 'static,
{
    let task = runtime().map(|runtime| runtime.spawn_blocking(work));
    async {
        match task?.await.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(outcome) => outcome,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(error)) => Err(io::Error::from(error).into()),
        }
    }
}
