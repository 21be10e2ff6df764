//! The line that tells of nodes whose release is not the controller's.

use std::collections::BTreeMap;

use drover_client::{Client, Nodes};

use crate::site::Node;

pub fn mixture(listing: &Nodes, client: &Client) -> Option<String> {
    // Before 0.4.0 a listing does not say, but the controller's own socket does.
    let named = Some(listing.site.release.clone()).filter(|release| !release.is_empty());
    let controller = named.or_else(|| Some(client.greet("controller")?.release))?;
    let mut others: BTreeMap<&str, Vec<Node<'_>>> = BTreeMap::new();
    for node in listing.nodes.iter().filter(|node| (node.responding || node.invalid) && node.release != controller) {
        others.entry(&node.release).or_default().push(Node::new(node));
    }
    others.remove("");
    let describe =
        |(release, nodes): (&str, Vec<Node<'_>>)| format!("{} on {}", release.escape_debug(), Node::hostlist(&nodes));
    let others: Vec<String> = others.into_iter().map(describe).collect();
    (!others.is_empty()).then(|| {
        let (controller, others) = (controller.escape_debug(), others.join(", "));
        format!("releases differ: Drover {controller} on the controller, {others}; `drover upgrade` ends that")
    })
}
