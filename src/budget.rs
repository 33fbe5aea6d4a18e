//! The cap that a caller sets on what untrusted input may produce.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use crate::error::{Error, Hint, Result, error};

/// The bytes that headers may take without being charged, so that a cap can be the size of the data
/// alone.
const FREE_FOR_HEADERS: u64 = 256 << 10;

/// Clones share one account. The default has no cap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Budget(Option<Arc<OnceLock<Account>>>);

#[derive(Debug, Default)]
struct Account {
    cap: AtomicU64,
    spent: AtomicU64,
    spent_on_headers: AtomicU64,
}

impl Budget {
    pub fn new(cap: u64) -> Self {
        let budget = Self::undecided();
        budget.set_cap(cap);
        budget
    }

    /// One without a cap, which it and its clones can be given later.
    pub fn undecided() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn set_cap(&self, cap: u64) {
        if let Some(account) = &self.0 {
            account.get_or_init(Account::default).cap.store(cap, Relaxed);
        }
    }

    fn account(&self) -> Option<&Account> {
        self.0.as_deref()?.get()
    }

    #[cfg(feature = "pickle")]
    pub fn is_capped(&self) -> bool {
        self.account().is_some()
    }

    #[cfg(feature = "npz-methods")]
    pub fn left(&self) -> u64 {
        self.account()
            .map_or(u64::MAX, |account| account.cap().saturating_sub(account.spent.load(Relaxed)))
    }

    /// Takes `bytes` from the account, or nothing if it holds less.
    pub fn spend(&self, bytes: u64) -> Result<()> {
        let Some(account) = self.account() else { return Ok(()) };
        let add = |spent: u64| spent.checked_add(bytes).filter(|&total| total <= account.cap());
        match account.spent.fetch_update(Relaxed, Relaxed, add) {
            Ok(_) => Ok(()),
            Err(spent) => Err(account.refuse(bytes, spent)),
        }
    }

    /// Fails unless there is room to parse a header, which takes `bytes` only for a moment.
    pub fn check_room_for_header(&self, bytes: u64) -> Result<()> {
        let Some(account) = self.account() else { return Ok(()) };
        let spent = account.spent.load(Relaxed);
        if bytes.saturating_sub(FREE_FOR_HEADERS) <= account.cap().saturating_sub(spent) {
            return Ok(());
        }
        Err(account.refuse(bytes, spent).with_prefix("the header is too large: "))
    }

    /// Charges the memory that a parsed header keeps.
    pub fn spend_on_header(&self, bytes: u64) -> Result<()> {
        let Some(account) = self.account() else { return Ok(()) };
        let before = account.spent_on_headers.fetch_add(bytes, Relaxed);
        self.spend(bytes.saturating_sub(FREE_FOR_HEADERS.saturating_sub(before)))
    }
}

/// What the pickles of one file have taken together, beyond what their own bytes earn them. Each
/// counts once, however often it is read.
#[cfg(feature = "pickle")]
#[derive(Debug, Default)]
pub(crate) struct Allowance {
    total: AtomicU64,
    by_pickle: std::sync::Mutex<std::collections::HashMap<PickleId, u64>>,
}

/// The member that holds a pickle, and where in that it starts.
#[cfg(feature = "pickle")]
pub(crate) type PickleId = (Option<String>, u64);

#[cfg(feature = "pickle")]
impl Allowance {
    pub fn taken_by_others(&self, pickle: &PickleId) -> u64 {
        let by_pickle = crate::threads::lock(&self.by_pickle);
        self.total.load(Relaxed) - by_pickle.get(pickle).unwrap_or(&0)
    }

    pub fn take(&self, pickle: &PickleId, bytes: u64) {
        let mut by_pickle = crate::threads::lock(&self.by_pickle);
        let taken = by_pickle.entry(pickle.clone()).or_default();
        self.total.fetch_add(bytes.saturating_sub(*taken), Relaxed);
        *taken = bytes.max(*taken);
    }
}

impl Account {
    fn cap(&self) -> u64 {
        self.cap.load(Relaxed)
    }

    fn refuse(&self, bytes: u64, spent: u64) -> Error {
        error!(
            Limit,
            "{bytes} more bytes would pass the cap of {}, of which {spent} are used",
            self.cap()
        )
        .with_hint(Hint::MaxBytes)
    }
}
