//! MCP Apps through the hub.
//!
//! A view calls tools by their own names, not as `server__tool`. So a host is given those names
//! too, marked for views alone, and everything else is marked for the model alone.

use serde_json::{Value, json};

use super::Offering;
use crate::{config::merge, tool::Offer};

pub fn callable_from_views(offering: &Offering) -> impl Iterator<Item = &Offer> {
    let offers = &offering.listing.offers;
    let has_views =
        offering.may_show_views && offers.iter().any(|offer| offer.view_uri().is_some());
    offers.iter().filter(move |offer| has_views && offer.is_for_apps())
}

pub fn point_at(tool: &mut Value, uri: &str) {
    for pointer in ["/_meta/ui/resourceUri", "/_meta/ui~1resourceUri"] {
        tool.pointer_mut(pointer).into_iter().for_each(|field| *field = uri.into());
    }
}

pub fn only_for(audience: &str, tool: &Value) -> Value {
    let mut tool = tool.clone();
    // Merging would join the lists.
    merge(&mut tool, json!({"_meta": {"ui": {"visibility": null}}}));
    tool["_meta"]["ui"]["visibility"] = json!([audience]);
    tool
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        hub::Catalog,
        tool::{Listing, ServerInfo},
    };

    fn offering(own_tool: &str) -> Offering {
        let tool = |name, ui| json!({"name": name, "inputSchema": {}, "_meta": {"ui": ui}});
        let tools = vec![
            tool("show", json!({"resourceUri": "ui://view"})),
            tool(own_tool, json!({"visibility": ["app"]})),
        ];
        let info = ServerInfo { capabilities: json!({"resources": {}}), instructions: None };
        let listing = Listing::new(info, tools, &Default::default());
        Offering { listing, may_show_views: true, ..Offering::default() }
    }

    #[test]
    fn two_servers_with_one_view_uri_each_keep_their_view_and_share_no_name() {
        let catalog = Catalog::new([("a", &offering("left")), ("b", &offering("right"))]);
        let tools = catalog.tools_for_a_host();
        let meta = |name| &tools.iter().find(|tool| tool["name"] == name).unwrap()["_meta"]["ui"];
        let owner = |name| catalog.resource(meta(name)["resourceUri"].as_str().unwrap());
        assert_eq!(
            [owner("a__show"), owner("b__show")],
            [(vec![0], "ui://view"), (vec![1], "ui://view")]
        );
        assert_eq!(meta("b__show")["visibility"], json!(["model"]));
        assert_eq!(meta("right")["visibility"], json!(["app"]));
        let routes =
            ["left", "right", "show"].map(|name| catalog.view_tool(name).map(|route| route.0));
        assert_eq!(routes, [Some(0), Some(1), None]);
        assert!(!json!(catalog.tools).to_string().contains("left"));
    }
}
