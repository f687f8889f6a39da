//! The store of images, against registries on loopback that behave well, badly and with ill will.

#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod build;
mod cache;
mod formats;
mod hostile;
mod login;
mod mock;
mod search;
mod tags;
mod trouble;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use volwarden::engine::{Launch, Seen, Sight, policy};
use volwarden::image::{Args, Images};

use self::mock::Mock;

/// A server's store, with its files.
struct Store {
    images: Images,
    folder: TempDir,
    policy: policy::Images,
}

impl Store {
    fn of(registry: &Mock) -> Self {
        Self::with(policy::Images { registries: vec![registry.host.clone()], ..Default::default() })
    }

    fn with(policy: policy::Images) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("ca.pem"), &mock::IDENTITY.certificate).unwrap();
        let mut store = Self { images: Images::default(), folder, policy };
        store.restart();
        store
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn args(&self) -> Args {
        Args {
            registry_ca: Some(self.path("ca.pem")),
            registry_config: vec![self.path("first.json"), self.path("second.json")],
            image_cache: Some(self.path("cache")),
        }
    }

    fn restart(&mut self) {
        self.images = Images::for_server(&self.args(), &self.policy).unwrap();
    }

    /// Waits until the reading has ended, however slow this machine is.
    fn settled(&self, launch: &Launch<'_>) -> Seen {
        loop {
            self.images.seen(launch);
            self.images.wait();
            match self.images.seen(launch) {
                Seen::Reading => {}
                seen => return seen,
            }
        }
    }

    #[track_caller]
    fn known(&self, image: &str) -> Arc<Sight> {
        match self.settled(&launch(image)) {
            Seen::Known(sight) => sight,
            other => panic!("{image}: {other:?}"),
        }
    }

    #[track_caller]
    fn user(&self, image: &str) -> i64 {
        self.known(image).start.as_ref().expect("the user is known").user
    }

    #[track_caller]
    fn unreadable(&self, image: &str, expected: &str) {
        match self.settled(&launch(image)) {
            Seen::Unreadable(why) => assert!(why.contains(expected), "{image}: {why}"),
            other => panic!("{image}: {other:?}"),
        }
    }
}

fn launch(image: &str) -> Launch<'_> {
    Launch { image, ..Launch::default() }
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came to hold");
        std::thread::sleep(Duration::from_millis(20));
    }
}
