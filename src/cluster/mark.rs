//! How far a watch must come before it has delivered all that the cluster holds now.
//!
//! A watch never says that it has caught up, and a list's resource version counts the writes to every kind, so a quiet
//! watch may never reach it. But a list also shows its newest object and how many there are, and events come in order.

use std::time::Instant;

use kube::Client;
use tokio::sync::Mutex;
use tracing::debug;

use super::list::{self, Collection};
use super::objects::Named;
use super::request;

/// Up to this many objects, the mark is exact. Beyond, reading them all would burden the API server, and the mark
/// rests on their number alone: it then misses a change, or a creation that a deletion makes up for.
const MOST_READ: usize = 1000;

/// Where a table stands.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub version: u64,
    pub objects: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Mark {
    list_version: u64,
    newest_object: u64,
    objects: usize,
}

impl Mark {
    pub fn is_reached(self, position: Position) -> bool {
        position.version >= self.list_version
            || (position.version >= self.newest_object && position.objects == self.objects)
    }
}

/// Asks for one mark at a time. Reviews that queue for it share the next.
#[derive(Default)]
pub struct Marks(Mutex<Option<Latest>>);

struct Latest {
    /// It answers whoever came before this.
    serves_until: Instant,
    mark: Option<Mark>,
}

impl Marks {
    /// A mark that was taken after `moment`, for a table that stands at `table`.
    pub async fn after(&self, moment: Instant, client: &Client, all: &Collection, table: Position) -> Option<Mark> {
        let mut latest = self.0.lock().await;
        if let Some(latest) = latest.as_ref().filter(|latest| latest.serves_until >= moment) {
            return latest.mark;
        }
        let asked = Instant::now();
        let limit = if table.objects < MOST_READ { 2 * MOST_READ } else { 1 };
        let answer = match all.first_names(client, limit as u32).await {
            Ok(page) => Latest { serves_until: asked, mark: mark(page) },
            Err(error) => {
                debug!(resource = all.plural, %error, "cannot tell whether the watch is behind");
                let serves_until = match &error {
                    list::Error::Api(error) => Instant::now() + request::retry_after(error),
                    _ => asked,
                };
                Latest { serves_until, mark: None }
            }
        };
        latest.insert(answer).mark
    }
}

fn mark(page: list::Page<Named>) -> Option<Mark> {
    let items = page.items.unwrap_or_default();
    let versions = items.iter().filter_map(|item| item.metadata.resource_version.parse().ok());
    let rest = if page.metadata.r#continue.is_empty() { 0 } else { page.metadata.remaining_item_count? };
    Some(Mark {
        list_version: page.metadata.resource_version.parse().ok()?,
        newest_object: versions.max().unwrap_or(0),
        objects: items.len() + rest,
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_table_must_hold_the_newest_object_and_as_many_as_the_list() {
        let items = json!([{"metadata": {"resourceVersion": "70"}}, {"metadata": {"resourceVersion": "8"}}]);
        let metadata = json!({"resourceVersion": "100", "continue": "more", "remainingItemCount": 3});
        let mark = mark(serde_json::from_value(json!({"metadata": metadata, "items": items})).unwrap()).unwrap();
        let reached = |version, objects| mark.is_reached(Position { version, objects });
        assert!(reached(70, 5) && reached(101, 6));
        assert!(!reached(69, 5) && !reached(70, 4) && !reached(70, 6));
    }
}
