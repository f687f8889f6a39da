//! What `volwarden` makes of an image's files and its command. `tests/e2e` compares such answers with a real node.

#![cfg(test)]

mod contents;
mod hostile;
mod links;
mod scripts;
mod servers;
mod support;
