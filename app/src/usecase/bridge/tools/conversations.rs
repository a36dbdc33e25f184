use clawmcp_domain::{
    bridge::tools::conversations::{
        ConversationFinder, ConversationGet, ConversationsList, OneConversation,
    },
    openclaw::gateway::Greeting,
};
use clawmcp_ports::driven::gateway::SessionQuery;
use futures_util::future::join_all;

use super::{Call, Outcome, Run, lookup::Lookup};

impl Run for ConversationsList {
    async fn run(self, Call { bridge, .. }: Call<'_>) -> Outcome<Self> {
        let lookup = Lookup::new(bridge).await?;
        let query = SessionQuery {
            search: self.search.clone().map(|words| words.0),
            derived_titles: self.include_derived_titles,
            last_message: self.include_last_message,
        };
        let takes_offsets =
            bridge.state().connection.greeting().is_some_and(Greeting::takes_offsets);
        let mut finder = ConversationFinder::new(&self, takes_offsets);
        while let Some((from, size)) = finder.wanted() {
            let page = lookup.gateway.sessions(&query, from, size).await?;
            finder.add(page, bridge.state().addressing());
        }
        join_all(finder.sessions().iter().map(|session| lookup.learn_name(session))).await;
        Ok(finder.finish(bridge.state().addressing()))
    }
}

impl Run for ConversationGet {
    async fn run(self, Call { bridge, .. }: Call<'_>) -> Outcome<Self> {
        let lookup = Lookup::new(bridge).await?;
        let session = lookup.session(&self.session_key).await?;
        lookup.learn_name(&session).await;
        Ok(OneConversation { conversation: bridge.state().addressing().routed(&session)? }.into())
    }
}
