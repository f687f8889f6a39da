//! The volwarden that runs in a cluster, found from its webhook configuration.
//!
//! That object belongs to the whole cluster, so no tenant can pass off a policy of its own as the installed one.

use std::collections::BTreeMap;

use anyhow::Context;
use k8s_openapi::api::admissionregistration::v1::{MutatingWebhook, MutatingWebhookConfiguration};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::PodTemplateSpec;
use kube::api::{ApiResource, DynamicObject};
use kube::core::{Selector, SelectorExt};
use kube::{Api, Client, ResourceExt};
use serde::Deserialize;

use super::try_list;
use crate::cluster::list::Collection;
use crate::cluster::plain;
use crate::engine::DataKind;
use crate::engine::policy::{Level, Policy};
use crate::manifest::policy::parse;

const NAME_LABEL: &str = "kubernetes.io/metadata.name";
const POLICY_ANNOTATION: &str = "volwarden/policy";
const WATCH_FLAGS: [(&str, DataKind); 2] =
    [("--watch-config-maps", DataKind::ConfigMap), ("--watch-secrets", DataKind::Secret)];

pub enum Search {
    Forbidden,
    /// One for each release of the chart.
    Found(Vec<Installed>),
}

pub struct Installed {
    pub name: String,
    /// The entry for Pods at each level.
    hooks: BTreeMap<Level, MutatingWebhook>,
}

/// What the webhook's Deployment runs with.
pub struct Server {
    /// `namespace/name`
    pub name: String,
    pub policy: Policy,
    /// The kinds whose names it knows.
    pub watched: Vec<DataKind>,
}

impl Installed {
    pub async fn search(client: &Client) -> anyhow::Result<Search> {
        let mut found = Vec::new();
        let keep = |page: Vec<MutatingWebhookConfiguration>| found.extend(page.into_iter().filter_map(Self::of));
        let allowed = try_list(client, &Collection::of::<MutatingWebhookConfiguration>(None), keep).await?;
        Ok(if allowed { Search::Found(found) } else { Search::Forbidden })
    }

    fn of(configuration: MutatingWebhookConfiguration) -> Option<Self> {
        let with_level = |hook: MutatingWebhook| {
            let level = hook.name.strip_prefix("pods.")?.strip_suffix(".volwarden")?.parse().ok()?;
            Some((level, hook))
        };
        let name = configuration.name_any();
        let hooks: BTreeMap<_, _> = configuration.webhooks?.into_iter().filter_map(with_level).collect();
        if hooks.is_empty() { None } else { Some(Self { name, hooks }) }
    }

    /// The level that the API server picks for a namespace that has this label, and is not excluded.
    pub fn level(&self, label: Option<Level>) -> Level {
        let mut labels = BTreeMap::from([(NAME_LABEL.to_owned(), String::new())]);
        labels.extend(label.map(|level| (Level::LABEL.to_owned(), level.to_string())));
        let selects = |hook: &MutatingWebhook| {
            let selector = Selector::try_from(hook.namespace_selector.clone().unwrap_or_default());
            selector.is_ok_and(|selector| selector.matches(&labels))
        };
        self.hooks.iter().rfind(|(_, hook)| selects(hook)).map_or(Level::Ignore, |(&level, _)| level)
    }

    pub fn excluded(&self) -> impl Iterator<Item = String> {
        let selector = self.hooks.values().next_back().and_then(|hook| hook.namespace_selector.as_ref());
        let expressions = selector.into_iter().flat_map(|selector| selector.match_expressions.iter().flatten());
        let by_name = expressions.filter(|expression| expression.key == NAME_LABEL && expression.operator == "NotIn");
        by_name.flat_map(|expression| expression.values.iter().flatten().cloned())
    }

    /// The inner error says why the policy cannot be seen.
    pub async fn server(&self, client: &Client) -> anyhow::Result<Result<Server, String>> {
        // The chart gives its Service and its Deployment one name.
        let Some(service) = self.hooks.values().find_map(|hook| hook.client_config.service.as_ref()) else {
            return Ok(Err(format!("the webhook of {} runs outside the cluster", self.name)));
        };
        let name = format!("{}/{}", service.namespace, service.name);
        // A typed client would bring half a megabyte of code of its own.
        let kind = ApiResource::erase::<Deployment>(&());
        let api = Api::<DynamicObject>::namespaced_with(client.clone(), &service.namespace, &kind);
        let deployment = match api.get(&service.name).await {
            Ok(deployment) => deployment,
            Err(kube::Error::Api(status)) if status.is_forbidden() => {
                return Ok(Err(format!("you may not get deployment {name}")));
            }
            Err(kube::Error::Api(status)) if status.is_not_found() => {
                return Ok(Err(format!("there is no deployment {name}")));
            }
            Err(error) => return Err(plain(error).context(format!("cannot read deployment {name}"))),
        };
        let template = PodTemplateSpec::deserialize(&deployment.data["spec"]["template"])?;
        let annotations = template.metadata.and_then(|metadata| metadata.annotations).unwrap_or_default();
        let Some(text) = annotations.get(POLICY_ANNOTATION) else {
            return Ok(Err(format!("the Pods of deployment {name} have no annotation {POLICY_ANNOTATION}")));
        };
        let policy =
            parse(text).with_context(|| format!("cannot use the policy installed in {name}; give --policy"))?;

        let containers = template.spec.unwrap_or_default().containers;
        let arguments: Vec<String> = containers.into_iter().filter_map(|container| container.args).flatten().collect();
        let given = WATCH_FLAGS.into_iter().filter(|(flag, _)| arguments.iter().any(|argument| argument == flag));
        Ok(Ok(Server { name, policy, watched: given.map(|(_, kind)| kind).collect() }))
    }
}
