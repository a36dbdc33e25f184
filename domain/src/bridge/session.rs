//! A Gateway session, and the route that makes it a conversation.

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{
    Millis,
    text::{identifier, non_blank},
};

/// Where a reply goes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Route {
    pub channel: String,
    pub to: String,
    pub account: Option<String>,
    /// A string or a number, as the channel has it.
    pub thread: Option<Value>,
}

impl Route {
    pub fn thread_text(&self) -> Option<String> {
        self.thread.as_ref().and_then(identifier)
    }

    /// Whether the recipient is this person: `telegram:1001` is `1001`.
    pub fn reaches(&self, sender_id: &str) -> bool {
        self.to.strip_suffix(sender_id).is_some_and(|rest| rest.is_empty() || rest.ends_with(':'))
    }

    pub fn to_json(&self) -> Map<String, Value> {
        let mut fields = Map::new();
        fields.insert("channel".into(), json!(self.channel));
        fields.insert("to".into(), json!(self.to));
        fields.extend(self.account.iter().map(|id| ("accountId".into(), json!(id))));
        fields.extend(self.thread.iter().map(|id| ("threadId".into(), id.clone())));
        fields
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Session {
    pub key: String,
    pub route: Option<Route>,
    pub is_direct: bool,
    /// The agent is at work, and may write without the session counting as updated.
    pub is_busy: bool,
    pub updated_at: Option<Millis>,
    pub titles: Vec<(&'static str, String)>,
}

/// The fields read from a session row or a message event. Each takes any JSON, so that one odd
/// value cannot cost a message.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct SessionFields {
    key: Value,
    session_key: Value,
    delivery_context: Value,
    origin: Value,
    channel: Value,
    last_channel: Value,
    last_to: Value,
    last_account_id: Value,
    last_thread_id: Value,
    chat_type: Value,
    has_active_run: Value,
    status: Value,
    updated_at: Value,
    label: Value,
    display_name: Value,
    derived_title: Value,
    last_message_preview: Value,
    pub message: Value,
    pub message_id: Value,
    pub message_seq: Value,
    pub sender_is_owner: Value,
}

impl SessionFields {
    pub fn session(&self) -> Option<Session> {
        let titles = [
            ("label", &self.label),
            ("displayName", &self.display_name),
            ("derivedTitle", &self.derived_title),
            ("lastMessagePreview", &self.last_message_preview),
        ];
        Some(Session {
            key: non_blank(&self.session_key).or(non_blank(&self.key))?.to_owned(),
            route: self.route(),
            is_direct: non_blank(&self.chat_type).or(non_blank(&self.origin["chatType"]))
                == Some("direct"),
            is_busy: self.has_active_run == true || self.status == "running",
            updated_at: self.updated_at.as_u64(),
            titles: titles
                .into_iter()
                .filter_map(|(name, v)| Some((name, non_blank(v)?.into())))
                .collect(),
        })
    }

    fn route(&self) -> Option<Route> {
        let (context, origin) = (&self.delivery_context, &self.origin);
        let first = |values: &[&Value]| values.iter().find_map(|value| identifier(value));
        let channel =
            first(&[&context["channel"], &self.last_channel, &self.channel, &origin["provider"]])?;
        let threads = [&context["threadId"], &self.last_thread_id, &origin["threadId"]];
        Some(Route {
            channel: channel.to_lowercase(),
            to: first(&[&context["to"], &self.last_to])?,
            account: first(&[&context["accountId"], &self.last_account_id, &origin["accountId"]]),
            thread: threads.into_iter().find(|id| identifier(id).is_some()).cloned(),
        })
    }
}

impl Session {
    /// Reads one row of the Gateway's session list.
    pub fn from_row(row: &str) -> Option<Self> {
        serde_json::from_str::<SessionFields>(row).ok()?.session()
    }

    /// The form that tools return. A session with no route is no conversation.
    pub fn conversation(&self) -> Option<Value> {
        let mut fields = Map::new();
        fields.insert("sessionKey".into(), json!(self.key));
        fields.extend(self.route.as_ref()?.to_json());
        fields.extend(self.titles.iter().map(|(name, text)| ((*name).into(), json!(text))));
        fields.insert("updatedAt".into(), json!(self.updated_at));
        Some(fields.into())
    }

    /// Who gets a message sent here.
    pub fn recipient(&self) -> Option<Value> {
        let titles = self.titles.iter().filter(|(name, _)| ["label", "displayName"].contains(name));
        let mut fields = self.route.as_ref()?.to_json();
        fields.insert("sessionKey".into(), json!(self.key));
        fields.extend(titles.map(|(name, text)| ((*name).into(), json!(text))));
        Some(fields.into())
    }

    pub fn is_on_channel(&self, channel: Option<&str>) -> bool {
        let wanted = channel.map(str::to_lowercase);
        self.route.as_ref().is_some_and(|route| wanted.is_none_or(|name| name == route.channel))
    }

    /// Whether only one person can write here. By default all direct chats share one session, and
    /// only a key that names its peer (`…:direct:1001`) is not that one.
    pub fn belongs_to_one_person(&self) -> bool {
        self.is_direct && self.key.split(':').skip(2).any(|part| part == "direct" || part == "dm")
    }

    /// Several people may write in it, each from a direct chat of their own.
    pub fn is_shared(&self) -> bool {
        self.is_direct && !self.belongs_to_one_person()
    }

    pub fn may_have_changed_since(&self, time: Millis) -> bool {
        self.is_busy || self.updated_at.is_none_or(|updated| updated >= time)
    }
}

#[cfg(test)]
mod tests {
    use proptest::{option, prelude::*};

    use super::*;

    fn session(row: Value) -> Session {
        Session::from_row(&row.to_string()).unwrap()
    }

    #[test]
    fn a_conversation_has_openclaws_keys() {
        let context = json!({"channel": "Telegram", "to": "t:1", "threadId": 7});
        let row = json!({"key": "k", "deliveryContext": context, "origin": {"accountId": "a"}, "label": "L"});
        let expected = json!({
            "sessionKey": "k", "channel": "telegram", "to": "t:1", "accountId": "a", "threadId": 7,
            "label": "L", "updatedAt": null,
        });
        assert_eq!(session(row).conversation(), Some(expected));
    }

    #[test]
    fn only_a_direct_session_keyed_by_its_peer_is_one_persons() {
        let personal =
            |key, kind| session(json!({"key": key, "chatType": kind})).belongs_to_one_person();
        assert!(personal("agent:main:telegram:direct:1", "direct"));
        assert!(!personal("agent:main:main", "direct"));
        assert!(!personal("agent:direct:main", "direct"));
        assert!(!personal("agent:main:slack:channel:direct", "channel"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_route_takes_the_first_non_blank_source(
            channels in [option::of("[ aB]{1,2}"), option::of("[ cD]{1,2}")],
            recipients in [option::of("[ 1]{1,2}"), option::of("[ 2]{1,2}")],
        ) {
            let route = session(json!({
                "key": "k", "deliveryContext": {"channel": channels[0], "to": recipients[0]},
                "lastChannel": channels[1], "lastTo": recipients[1], "origin": [], "label": 3,
            })).route;
            let first = |values: &[Option<String>]| {
                values.iter().flatten().map(|v| v.trim().to_lowercase()).find(|v| !v.is_empty())
            };
            prop_assert_eq!(route.map(|r| (r.channel, r.to)), first(&channels).zip(first(&recipients)));
        }

        #[test]
        fn a_route_reaches_only_its_whole_recipient(id in "[12]{1,3}", other in "[12]{1,3}") {
            let route = Route { channel: "t".into(), to: format!("t:{id}"), account: None, thread: None };
            prop_assert_eq!(route.reaches(&other), id == other);
        }
    }
}
