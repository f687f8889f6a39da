//! The threads that read images. Reviews share none of them.

use std::thread;

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use super::failure::Failure;

const STACK: usize = 8 << 20;

/// Whether the process also answers reviews.
#[derive(Clone, Copy, PartialEq)]
pub enum Priority {
    Normal,
    BelowReviews,
}

/// For the network. It runs until the sender is dropped. The threads that it starts inherit its priority.
pub fn runtime(priority: Priority) -> std::io::Result<(Handle, oneshot::Sender<()>)> {
    let runtime = Builder::new_current_thread().enable_all().max_blocking_threads(16).build()?;
    let handle = runtime.handle().clone();
    let (alive, dropped) = oneshot::channel();
    thread::Builder::new().name("registry".into()).spawn(move || {
        if priority == Priority::BelowReviews {
            give_way();
        }
        let _ = runtime.block_on(dropped);
        runtime.shutdown_background();
    })?;
    Ok((handle, alive))
}

/// For work that keeps a core busy. It starts at once, and the thread goes on if the future is dropped.
pub fn spawn<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
) -> impl Future<Output = Result<T, Failure>> {
    let (done, result) = oneshot::channel();
    // A thread that fails to start or panics drops the sender.
    let _ = thread::Builder::new().name("image".into()).stack_size(STACK).spawn(move || {
        let _ = done.send(work());
        // The allocator would keep what this thread freed until it has more work.
        mimalloc::collect(true);
    });
    async { result.await.unwrap_or_else(|_| Err(Failure::internal())) }
}

/// Lets a review take this thread's core at once. A merely nice thread would first use up its turn of milliseconds.
/// Only Linux has such a policy. Where it is refused, the thread runs as any other.
fn give_way() {
    #[cfg(target_os = "linux")]
    {
        use thread_priority::{NormalThreadSchedulePolicy, ThreadPriority, ThreadSchedulePolicy};
        let (thread, idle) = (thread_priority::thread_native_id(), NormalThreadSchedulePolicy::Idle);
        let policy = ThreadSchedulePolicy::Normal(idle);
        let _ = thread_priority::set_thread_priority_and_policy(thread, ThreadPriority::Min, policy);
    }
}
