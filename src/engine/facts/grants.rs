//! Which ServiceAccounts a role binding gives a use for their token.

use serde::Deserialize;

/// The ClusterRoles that Kubernetes and OpenShift bind to every account. They give no Pod a reason to call the API.
const BUILT_IN_ROLES: [&str; 6] = [
    "system:basic-user",
    "system:cluster-trust-bundle-discovery",
    "system:discovery",
    "system:openshift:public-info-viewer",
    "system:public-info-viewer",
    "system:service-account-issuer-discovery",
];

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct RoleRef {
    pub kind: String,
    pub name: String,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Subject {
    pub kind: String,
    pub name: String,
    pub namespace: Option<String>,
}

/// The ServiceAccounts that one subject of a binding covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Grantee<'a> {
    Account {
        namespace: &'a str,
        name: &'a str,
    },
    /// Every account of one namespace.
    Namespace(&'a str),
    Everyone,
}

impl<'a> Grantee<'a> {
    /// `None` for a subject that is no ServiceAccount, and for what every account has anyway.
    /// `binding_namespace` is empty for a ClusterRoleBinding.
    pub fn of(subject: &'a Subject, role: &RoleRef, binding_namespace: &'a str) -> Option<Self> {
        match (subject.kind.as_str(), subject.name.as_str()) {
            ("ServiceAccount", name) => {
                let namespace = subject.namespace.as_deref().filter(|given| !given.is_empty());
                Some(Self::Account { namespace: namespace.unwrap_or(binding_namespace), name })
            }
            ("User", user) => {
                let (namespace, name) = user.strip_prefix("system:serviceaccount:")?.split_once(':')?;
                Some(Self::Account { namespace, name })
            }
            ("Group", _) if role.kind == "ClusterRole" && BUILT_IN_ROLES.contains(&role.name.as_str()) => None,
            ("Group", "system:authenticated" | "system:serviceaccounts") => Some(Self::Everyone),
            ("Group", group) => group.strip_prefix("system:serviceaccounts:").map(Self::Namespace),
            _ => None,
        }
    }
}
