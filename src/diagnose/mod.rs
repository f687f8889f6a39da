//! Why a Pod in a cluster fails.
