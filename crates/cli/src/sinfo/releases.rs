//! The line that tells of nodes whose release is not the controller's.

use std::collections::BTreeMap;

use drover_client::{Client, Nodes};

pub fn mixture(listing: &Nodes, client: &Client) -> Option<String> {
    // Before 0.4.0 a listing does not say, but the controller's own socket does.
    let named = Some(listing.site.release.clone()).filter(|release| !release.is_empty());
    let controller = named.or_else(|| Some(client.greet("controller")?.release))?;
    let mut others: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for node in listing.nodes.iter().filter(|node| (node.responding || node.invalid) && node.release != controller) {
        others.entry(&node.release).or_default().extend(node.spec.as_ref().map(|spec| spec.name.as_str()));
    }
    others.remove("");
    let describe =
        |(release, nodes): (&str, Vec<&str>)| format!("{} on {}", release.escape_debug(), drover_hostlist::fold(nodes));
    let others: Vec<String> = others.into_iter().map(describe).collect();
    (!others.is_empty()).then(|| {
        let (controller, others) = (controller.escape_debug(), others.join(", "));
        format!("releases differ: Drover {controller} on the controller, {others}; `drover upgrade` ends that")
    })
}
