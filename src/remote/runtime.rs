//! The threads that requests run on. They are ours, so that a caller needs no runtime, and so that
//! waiting inside one cannot starve them.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::OnceLock;
use std::task::Poll;
use std::{io, process};

use tokio::runtime::{Builder, Handle, Runtime};

use super::per_process::PerProcess;
use crate::threads::Threads;

pub(super) fn runtime() -> io::Result<&'static Handle> {
    static RUNTIME: PerProcess<OnceLock<io::Result<Runtime>>> = PerProcess::new();
    let runtime = RUNTIME.get().get_or_init(|| {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(Threads::default().limit()).thread_name("ndnpy-remote");
        builder.enable_all().build()
    });
    match runtime {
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
/// Those of `work`, if no thread can be started, and in a child that was forked while `work` ran.
pub fn unblock<T, E, F>(work: F) -> impl Future<Output = Result<T, E>> + Send + use<T, E, F>
where
    F: FnOnce() -> Result<T, E> + Send + 'static,
    T: Send + 'static,
    E: From<io::Error> + Send + 'static,
{
    let task = runtime().map(|runtime| runtime.spawn_blocking(work));
    let owner = process::id();
    async move {
        let mut task = task?;
        let joined = poll_fn(|context| match Pin::new(&mut task).poll(context) {
            // The thread that does the work does not exist in a child.
            Poll::Pending if process::id() != owner => {
                Poll::Ready(Err(io::Error::other("the call began before a fork; make it again")))
            }
            poll => poll.map(Ok),
        });
        match joined.await?.map_err(tokio::task::JoinError::try_into_panic) {
            Ok(outcome) => outcome,
            Err(Ok(panic)) => std::panic::resume_unwind(panic),
            Err(Err(error)) => Err(io::Error::from(error).into()),
        }
    }
}
