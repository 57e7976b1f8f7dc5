//! The routes, as the spec's snapshot has them. A test holds that snapshot to what the server publishes.

use std::sync::LazyLock;

use http::Method;
use serde_json::Value;

pub struct Operation {
    pub method: Method,
    /// With its `{variables}`.
    pub path: String,
    pub spec: Value,
}

pub static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    let spec: Value = serde_json::from_str(include_str!("../openapi.json")).unwrap();
    let mut operations = Vec::new();
    for (path, item) in spec["paths"].as_object().unwrap() {
        for (method, spec) in item.as_object().unwrap() {
            let method = method.to_uppercase().parse().unwrap();
            operations.push(Operation { method, path: path.clone(), spec: spec.clone() });
        }
    }
    operations
});

impl Operation {
    /// As in the router, the path with the fewest variables wins.
    pub(super) fn serving(method: &Method, path: &str) -> Option<&'static Self> {
        let fits = |operation: &&Self| {
            let mut pairs = operation.path.split('/').zip(path.split('/'));
            operation.path.matches('/').count() == path.matches('/').count()
                && pairs.all(|(wanted, given)| wanted == given || (wanted.starts_with('{') && !given.is_empty()))
        };
        let nearest = OPERATIONS.iter().filter(fits).min_by_key(|operation| operation.path.matches('{').count())?;
        OPERATIONS.iter().find(|operation| operation.path == nearest.path && operation.method == method)
    }

    /// The scopes that it needs, if it takes this credential: `key` or `admin`.
    pub fn scopes(&self, credential: &str) -> Option<&Vec<Value>> {
        self.spec["security"][0][credential].as_array()
    }
}
