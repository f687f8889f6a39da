//! What well-known programs demand of their files.
