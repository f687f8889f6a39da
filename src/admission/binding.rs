//! What to say of a role binding: Pods that are running already may lack the token that it is meant for.

use std::collections::HashSet;

use super::messages;
use super::review::{Invalid, Request};
use super::verdict::Verdict;
use crate::cluster::Caches;
use crate::cluster::objects::Binding;
use crate::engine::policy::Level;
use crate::engine::{Context, Grantee, Quoted, RuleId};

/// What the webhook's registration makes of a namespace's label. For a Pod the API server applies it, and the level
/// comes in the URL. But a binding's subjects may be in any namespace.
#[derive(Clone, Debug, clap::Args)]
pub struct Reach {
    /// The level below which the webhook's registration lets no namespace go. Only warnings about role bindings use it
    #[arg(long, value_name = "LEVEL", default_value = "ignore")]
    pub minimum_level: Level,

    /// A namespace that the webhook's registration leaves out; may be repeated. Only those warnings use it
    #[arg(long, value_name = "NAME")]
    pub excluded_namespace: Vec<String>,
}

pub fn decide(body: &[u8], cluster: Option<(&Caches, &Reach)>, context: &Context<'_>) -> Result<Verdict, Invalid> {
    let request = Request::<Binding>::read(body)?;
    let mut seen: HashSet<_> = request.old_object.iter().flat_map(Binding::grantees).collect();
    let mut lines = Vec::new();
    for grantee in request.object.iter().flat_map(Binding::grantees).filter(|&grantee| seen.insert(grantee)) {
        let mut level = context.level;
        if let Some((caches, reach)) = cluster {
            caches.expect_binding(grantee);
            if is_unused(grantee, caches) {
                continue;
            }
            level = reach.level(grantee, caches, context);
        }
        if may_have_lost_token(grantee, level, context) {
            lines.push(warning(grantee));
        }
    }
    Ok(Verdict { warnings: messages::within_budget(lines.into_iter()), ..Verdict::default() })
}

/// An install makes an account and binds it at once, which needs no warning.
fn is_unused(grantee: Grantee<'_>, caches: &Caches) -> bool {
    matches!(grantee, Grantee::Account { namespace, name } if name != "default" && caches.is_unused(namespace, name))
}

impl Reach {
    /// The highest level that any of the grantee's Pods is at.
    fn level(&self, grantee: Grantee<'_>, caches: &Caches, context: &Context<'_>) -> Level {
        let unlabelled = context.policy.level;
        let level = match grantee {
            Grantee::Account { namespace, .. } | Grantee::Namespace(namespace) => {
                if self.excluded_namespace.iter().any(|excluded| excluded == namespace) {
                    return Level::Ignore;
                }
                caches.labels(|labels| labels.level(namespace)).flatten().unwrap_or(unlabelled)
            }
            Grantee::Everyone => {
                caches.labels(|labels| labels.highest()).flatten().unwrap_or(unlabelled).max(unlabelled)
            }
        };
        level.max(self.minimum_level)
    }
}

fn may_have_lost_token(grantee: Grantee<'_>, level: Level, context: &Context<'_>) -> bool {
    let (namespace, account) = match grantee {
        Grantee::Account { namespace, name } => (namespace, name),
        Grantee::Namespace(namespace) => (namespace, "default"),
        Grantee::Everyone => ("", "default"),
    };
    context.policy.may_take_token(level, namespace, account, context.now)
}

fn warning(grantee: Grantee<'_>) -> String {
    let whose = match grantee {
        Grantee::Account { namespace, name } => {
            format!("of ServiceAccount {:?} in namespace {:?}", Quoted(name), Quoted(namespace))
        }
        Grantee::Namespace(namespace) => format!("in namespace {:?}", Quoted(namespace)),
        Grantee::Everyone => "in any namespace".to_owned(),
    };
    format!(
        "{}: running Pods {whose} may have no API token; restart them to use this binding (`volwarden audit` names them)",
        RuleId::TokenAutomount.as_str()
    )
}
