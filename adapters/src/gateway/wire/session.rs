//! A row of the session list. A message event has the same fields.

use clawmcp_domain::bridge::{Route, RouteOrigin, Session, Titles};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::lenient::{Field, Object, object};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub(super) struct Row<'a> {
    key: Field<'a>,
    session_key: Field<'a>,
    delivery_context: Object<Context<'a>>,
    origin: Object<Context<'a>>,
    channel: Field<'a>,
    last_channel: Field<'a>,
    last_to: Field<'a>,
    last_account_id: Field<'a>,
    last_thread_id: Field<'a>,
    chat_type: Field<'a>,
    has_active_run: Field<'a>,
    status: Field<'a>,
    updated_at: Field<'a>,
    label: Field<'a>,
    display_name: Field<'a>,
    derived_title: Field<'a>,
    last_message_preview: Field<'a>,
    pub message: Option<&'a RawValue>,
    pub message_id: Field<'a>,
    pub message_seq: Field<'a>,
    pub sender_is_owner: Field<'a>,
}

/// Both `deliveryContext` and `origin`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Context<'a> {
    channel: Field<'a>,
    provider: Field<'a>,
    from: Field<'a>,
    to: Field<'a>,
    account_id: Field<'a>,
    thread_id: Field<'a>,
    chat_type: Field<'a>,
    native_channel_id: Field<'a>,
}

fn first<T: for<'t> From<&'t str>, const N: usize>(fields: [&Field<'_>; N]) -> Option<T> {
    fields.into_iter().find_map(Field::id)
}

impl Row<'_> {
    pub fn session(&self) -> Option<Session> {
        let context = &self.delivery_context;
        let origin = &self.origin;
        let route = || {
            Some(Route {
                channel: first([
                    &context.channel,
                    &self.last_channel,
                    &self.channel,
                    &origin.provider,
                ])?,
                to: first([&context.to, &self.last_to])?,
                account: first([&context.account_id, &self.last_account_id, &origin.account_id]),
                thread: [&context.thread_id, &self.last_thread_id, &origin.thread_id]
                    .into_iter()
                    .find_map(Field::thread),
            })
        };
        Some(Session {
            key: first([&self.session_key, &self.key])?,
            route: route(),
            origin: RouteOrigin {
                channel: origin.provider.id(),
                from: origin.from.id(),
                to: origin.to.id(),
                is_direct: self.chat_type.as_str().or(origin.chat_type.as_str()) == Some("direct"),
                native_chat: origin.native_channel_id.id(),
            },
            is_busy: self.has_active_run.flag() == Some(true) || self.status.is("running"),
            updated_at: self.updated_at.whole_number(),
            titles: Titles {
                label: self.label.text(),
                display_name: self.display_name.text(),
                derived_title: self.derived_title.text(),
                last_message_preview: self.last_message_preview.text(),
            },
        })
    }
}

pub fn session(row: &RawValue) -> Option<Session> {
    object::<Row>(row).session()
}

#[cfg(test)]
mod tests {
    use proptest::{option, prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::{super::raw, *};

    #[test]
    fn a_route_is_put_together_from_its_fields_and_a_threads_number_stays_one() {
        let context = json!({"channel": "Telegram", "to": "t:1", "threadId": 7});
        let row = json!({"key": "k", "deliveryContext": context, "origin": {"accountId": "a"}});
        let expected = json!({"channel": "telegram", "to": "t:1", "accountId": "a", "threadId": 7});
        assert_eq!(json!(session(&raw(&row)).unwrap().route), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]
        #[test]
        fn a_route_takes_the_first_non_blank_source(
            channels in [option::of("[ aB\"]{1,2}"), option::of("[ cD]{1,2}")],
            recipients in [option::of("[ 1]{1,2}"), option::of("[ 2]{1,2}")],
        ) {
            let route = session(&raw(&json!({
                "key": "k", "deliveryContext": {"channel": channels[0], "to": recipients[0]},
                "lastChannel": channels[1], "lastTo": recipients[1], "origin": [], "label": 3,
            }))).unwrap().route;
            let first = |values: &[Option<String>]| {
                values.iter().flatten().map(|v| v.trim().to_lowercase()).find(|v| !v.is_empty())
            };
            prop_assert_eq!(route.map(|r| (r.channel.to_string(), r.to.to_string())), first(&channels).zip(first(&recipients)));
        }
    }
}
