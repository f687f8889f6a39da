//! What a container's variable holds, as far as the Pod and its ConfigMaps and Secrets show.

use super::Model;
use crate::engine::view::Container;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variable<'p> {
    Is(&'p str),
    /// It is set from a field, a ConfigMap or a Secret.
    FromElsewhere,
    /// An `envFrom` source whose keys are unknown may set it.
    Unknown,
    /// The Pod does not set it, though the image may.
    Unset,
}

pub fn variable<'p>(model: &Model<'_>, container: &'p Container<'p>, name: &str) -> Variable<'p> {
    if let Some(env) = container.env.iter().rfind(|env| env.name == name) {
        return env.known_value().map_or(Variable::FromElsewhere, Variable::Is);
    }
    let mut found = Variable::Unset;
    for source in container.env_sources() {
        let Some(key) = source.prefix.and_then(|prefix| name.strip_prefix(&**prefix)) else { continue };
        match model.lookup(source.kind, &source.reference.name).known() {
            Some(data) if data.keys.contains(key) => return Variable::FromElsewhere,
            Some(_) => {}
            None => found = Variable::Unknown,
        }
    }
    found
}
