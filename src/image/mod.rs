//! Images: read from their registries, and followed from the command to the process.
