//! Prints each object in the given files as volwarden reads it, one to a line, to be compared with kubectl's reading.

use volwarden::manifest::Cause;
use volwarden::manifest::file::{File, Origin};

fn main() -> anyhow::Result<()> {
    for path in std::env::args_os().skip(1) {
        let file = File::read(Origin::Named(path.into()))?;
        if let Some(fault) = file.manifest.faults().find(|fault| fault.cause != Cause::Unread) {
            anyhow::bail!("{}: {}", file.name, fault.cause);
        }
        file.manifest.resources().iter().for_each(|resource| println!("{}", resource.node.to_value()));
    }
    Ok(())
}
