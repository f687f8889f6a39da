//! The table of open connections, which bounds their number and their idle time.
//!
//! Any Pod can connect, so a full table must not lock the API server out: a newcomer takes the place of a quiet
//! connection, from the address that holds the most.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::task::{AbortHandle, Id, JoinSet};

/// What a connection's task tells the table. It saves each request a timer of its own.
pub struct Activity {
    /// When the connection was accepted, or last answered.
    progressed: Mutex<Instant>,
    in_request: AtomicBool,
}

impl Activity {
    pub fn begin_request(&self) {
        self.in_request.store(true, Relaxed);
    }

    pub fn end_request(&self) {
        *self.progressed.lock() = Instant::now();
        self.in_request.store(false, Relaxed);
    }
}

struct Connection {
    peer: IpAddr,
    activity: Arc<Activity>,
    task: AbortHandle,
}

impl Connection {
    fn quiet_for(&self, now: Instant) -> Duration {
        now.saturating_duration_since(*self.activity.progressed.lock())
    }
}

#[derive(Default)]
pub struct Connections {
    tasks: JoinSet<()>,
    open: HashMap<Id, Connection>,
}

impl Connections {
    pub fn len(&self) -> usize {
        self.open.len()
    }

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub fn spawn<F>(&mut self, peer: IpAddr, serve: impl FnOnce(Arc<Activity>) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let activity =
            Arc::new(Activity { progressed: Mutex::new(Instant::now()), in_request: AtomicBool::new(false) });
        let task = self.tasks.spawn(serve(activity.clone()));
        self.open.insert(task.id(), Connection { peer, activity, task });
    }

    /// Waits for a connection to end, and forgets it. Never returns while there is none. Cancel safe.
    pub async fn closed(&mut self) {
        match self.tasks.join_next_with_id().await {
            Some(ended) => self.open.remove(&ended.map_or_else(|error| error.id(), |(id, ())| id)),
            None => std::future::pending().await,
        };
    }

    /// Closes the connections that have waited for a request for at least `limit`.
    pub fn close_idle(&self, limit: Duration) {
        let now = Instant::now();
        let idle = self.open.values().filter(|open| !open.activity.in_request.load(Relaxed));
        idle.filter(|open| open.quiet_for(now) >= limit).for_each(|open| open.task.abort());
    }

    /// Closes the quietest connection of the address that holds the most, unless it has had less than `grace`.
    pub fn evict(&mut self, grace: Duration) -> bool {
        let mut held: HashMap<IpAddr, usize> = HashMap::new();
        for open in self.open.values() {
            *held.entry(open.peer).or_default() += 1;
        }
        let now = Instant::now();
        let victim = self.open.iter().max_by_key(|(_, open)| (held.get(&open.peer), open.quiet_for(now)));
        let victim = victim.filter(|(_, open)| open.quiet_for(now) >= grace).map(|(id, _)| *id);
        victim.and_then(|id| self.open.remove(&id)).inspect(|open| open.task.abort()).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: Duration = Duration::from_secs(60);

    fn open(connections: &mut Connections, host: u8, minutes_ago: u32) -> Arc<Activity> {
        let mut handed = None;
        connections.spawn(IpAddr::from([10, 0, 0, host]), |activity| {
            *activity.progressed.lock() -= minutes_ago * MINUTE;
            handed = Some(activity);
            std::future::pending()
        });
        handed.unwrap()
    }

    /// The table holds the only other reference.
    fn is_open(activity: &Arc<Activity>) -> bool {
        Arc::strong_count(activity) > 1
    }

    #[tokio::test]
    async fn a_flood_evicts_its_own_connections_oldest_first() {
        let mut connections = Connections::default();
        let api_server = open(&mut connections, 1, 9);
        let older = open(&mut connections, 2, 2);
        let newer = open(&mut connections, 2, 1);

        assert!(!connections.evict(5 * MINUTE), "neither has had its time");
        assert!(connections.evict(MINUTE));
        assert_eq!([&api_server, &older, &newer].map(is_open), [true, false, true]);
    }

    #[tokio::test]
    async fn only_connections_that_wait_for_a_request_are_idle() {
        let mut connections = Connections::default();
        let [idle, answered, working] = [1, 1, 1].map(|host| open(&mut connections, host, 9));
        working.begin_request();
        answered.end_request();

        connections.close_idle(MINUTE);
        connections.closed().await;
        tokio::task::yield_now().await;
        assert!(connections.tasks.try_join_next().is_none());
        assert_eq!([&idle, &answered, &working].map(is_open), [false, true, true]);
    }
}
