//! The capabilities that a container has while it is root.

use crate::engine::view::{Security, Text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Capabilities {
    pub dac_override: bool,
    pub dac_read_search: bool,
    pub chown: bool,
    pub setuid: bool,
    pub setgid: bool,
}

impl Capabilities {
    /// Those that every runtime gives unless it is told otherwise.
    const DEFAULT: Self = Self { dac_override: true, dac_read_search: false, chown: true, setuid: true, setgid: true };

    /// `security` is the container's own: a Pod's has no capabilities.
    pub fn of(security: Option<&Security<'_>>) -> Self {
        let Some(security) = security else { return Self::DEFAULT };
        Self {
            dac_override: has(security, "DAC_OVERRIDE", Self::DEFAULT.dac_override),
            dac_read_search: has(security, "DAC_READ_SEARCH", Self::DEFAULT.dac_read_search),
            chown: has(security, "CHOWN", Self::DEFAULT.chown),
            setuid: has(security, "SETUID", Self::DEFAULT.setuid),
            setgid: has(security, "SETGID", Self::DEFAULT.setgid),
        }
    }
}

fn has(security: &Security<'_>, name: &str, by_default: bool) -> bool {
    if security.privileged == Some(true) {
        return true;
    }
    let Some(capabilities) = &security.capabilities else { return by_default };
    // Some runtimes ignore a name with the `CAP_` prefix, so it counts when it is added and not when it is dropped.
    let unprefixed = |given: &Text<'_>, name| given.strip_prefix("CAP_").unwrap_or(given).eq_ignore_ascii_case(name);
    let is_added = |name| capabilities.add.iter().any(|given| unprefixed(given, name));
    let is_dropped = |name| capabilities.drop.iter().any(|given| given.eq_ignore_ascii_case(name));
    // The runtime adds `ALL`, drops `ALL`, adds single names and drops single names, so the last of those decides.
    if is_dropped(name) {
        false
    } else if is_added(name) {
        true
    } else if is_dropped("ALL") {
        false
    } else {
        by_default || is_added("ALL")
    }
}
