//! What is known of a claim and of its storage class.

/// A PersistentVolumeClaim, or a template for one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Claim {
    /// `None` leaves it to the cluster's default class.
    pub class: Option<String>,
    /// Whether every access mode that it asks for is for one node.
    pub for_one_node: bool,
    pub is_bound: bool,
    /// Whether it has a data source, a selector, a volume name or a restore tool's mark.
    pub may_get_data: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StorageClass {
    pub name: String,
    pub provisioner: String,
    pub parameters: Vec<(String, String)>,
}
