//! Holds back Ctrl-C and its like while temporary files exist.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::flag;

struct Handlers {
    /// While this is set, a signal ends the process at once.
    idle: Arc<AtomicBool>,
    /// The signal that came, or 0.
    pending: Arc<AtomicUsize>,
}

static HANDLERS: LazyLock<io::Result<Handlers>> = LazyLock::new(|| {
    let handlers = Handlers { idle: Arc::new(AtomicBool::new(true)), pending: Arc::default() };
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        flag::register_conditional_default(signal, handlers.idle.clone())?;
        flag::register_usize(signal, handlers.pending.clone(), signal as usize)?;
    }
    Ok(handlers)
});

/// Lets long work see that it should stop.
#[derive(Clone, Copy)]
pub struct Interrupt<'a>(&'a AtomicUsize);

impl Interrupt<'_> {
    pub fn is_pending(self) -> bool {
        self.0.load(Ordering::SeqCst) != 0
    }
}

/// Runs `work`, which cleans up after itself. A signal that comes meanwhile ends the process when it has returned.
pub fn deferred<R>(work: impl FnOnce(Interrupt<'_>) -> R) -> io::Result<R> {
    let Handlers { idle, pending } =
        HANDLERS.as_ref().map_err(|error| io::Error::other(format!("cannot handle signals: {error}")))?;
    idle.store(false, Ordering::SeqCst);
    let result = work(Interrupt(pending));
    idle.store(true, Ordering::SeqCst);
    match pending.load(Ordering::SeqCst) {
        0 => {}
        signal => signal_hook::low_level::emulate_default_handler(signal as i32)?,
    }
    Ok(result)
}
