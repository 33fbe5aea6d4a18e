//! The cap that a caller sets on what untrusted input may produce.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::{Result, error};

/// Clones share one account. The default has no cap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Budget(Option<Arc<Account>>);

#[derive(Debug)]
struct Account {
    cap: u64,
    spent: AtomicU64,
}

impl Budget {
    pub fn new(cap: u64) -> Self {
        Self(Some(Arc::new(Account { cap, spent: AtomicU64::new(0) })))
    }

    #[cfg(feature = "pickle")]
    pub fn is_capped(&self) -> bool {
        self.0.is_some()
    }

    /// Takes `bytes` from the account, or nothing if it holds less.
    pub fn spend(&self, bytes: u64) -> Result<()> {
        let Some(Account { cap, spent }) = self.0.as_deref() else { return Ok(()) };
        let add = |spent: u64| spent.checked_add(bytes).filter(|total| total <= cap);
        match spent.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add) {
            Ok(_) => Ok(()),
            Err(spent) => Err(error!(
                Limit,
                "{bytes} more bytes would pass the cap of {cap}, of which {spent} are used; \
                 if you trust the file, raise `max_bytes`"
            )),
        }
    }
}
