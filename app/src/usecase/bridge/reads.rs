//! The tools that read conversations from the Gateway.

use std::collections::HashSet;

use clawmcp_domain::{
    Problem,
    bridge::{Route, Session, tools::ListConversations},
};
use clawmcp_ports::gateway::{Position, SessionQuery};
use serde_json::{Value, json};

use super::{Bridge, link::Live, warn};

const LATER_PAGE: usize = 500;
const MAX_SESSIONS_SEARCHED: usize = 50_000;

pub fn not_found(key: &str) -> Problem {
    Problem::new(
        format!("conversation not found: {key}"),
        "Take a sessionKey from conversations_list.",
    )
}

pub async fn known(live: &Live, key: &str) -> Result<Session, Problem> {
    live.gateway.session(key).await?.ok_or_else(|| not_found(key))
}

pub async fn routed(live: &Live, key: &str) -> Result<(Session, Route), Problem> {
    let session = known(live, key).await?;
    let route = session.route.clone().ok_or_else(|| {
        let remedy =
            "No one has written to it from a chat. Take a sessionKey from conversations_list.";
        Problem::new(format!("the session {key} has no route"), remedy)
    })?;
    Ok((session, route))
}

impl Bridge {
    pub(super) async fn list_conversations(
        &self,
        list: ListConversations,
    ) -> Result<Value, Problem> {
        let live = self.link.live().await?;
        let query = SessionQuery {
            search: list.search,
            derived_titles: list.include_derived_titles,
            last_message: list.include_last_message,
        };
        let (mut conversations, mut keys) = (Vec::new(), HashSet::new());
        let mut next = Some(Position::default());
        while let Some(from) = next
            .filter(|from| conversations.len() < list.limit && from.skip < MAX_SESSIONS_SEARCHED)
        {
            let size = if from.skip == 0 { list.limit } else { LATER_PAGE };
            let page = live.gateway.sessions(&query, from, size).await?;
            // A session that is updated between two pages shows on both.
            let fresh = page.items.iter().filter(|session| keys.insert(session.key.clone()));
            let matching = fresh.filter(|session| session.is_on_channel(list.channel.as_deref()));
            conversations.extend(matching.filter_map(Session::conversation));
            next = page.next;
        }
        let gave_up = next.is_some() && conversations.len() < list.limit;
        conversations.truncate(list.limit);
        let mut answer = json!({"conversations": conversations});
        if gave_up {
            warn(
                &mut answer,
                format!(
                    "Only the latest {MAX_SESSIONS_SEARCHED} sessions were searched. Use search."
                ),
            );
        }
        Ok(answer)
    }

    pub(super) async fn get_conversation(&self, key: &str) -> Result<Value, Problem> {
        let (session, _) = routed(&self.link.live().await?, key).await?;
        Ok(json!({"conversation": session.conversation()}))
    }
}
