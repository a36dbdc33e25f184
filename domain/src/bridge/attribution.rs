//! Whose chat a message found in history belongs to. A shared session stores only its latest route.

use super::{Message, MessageEvent, Route, Scope, Session};

#[derive(Clone)]
enum Origin {
    StoredRoute,
    /// Someone else has the route now. No send goes by this one; it makes `expect_to` refuse.
    Earlier(Route),
    /// The Gateway recorded no sender.
    Unknown,
}

fn origin(message: &Message, latest: &Message, route: &Route) -> Origin {
    let writer = |message: &Message| message.channel().map(str::to_owned).zip(message.sender_id());
    let Some((channel, sender)) = writer(message) else {
        return if std::ptr::eq(message, latest) { Origin::StoredRoute } else { Origin::Unknown };
    };
    // Some channels address a direct chat by an id of its own, which says nothing of the person.
    let may_be_theirs = channel.eq_ignore_ascii_case(&route.channel)
        && !route.to.starts_with(&format!("{}:", route.channel));
    if message.came_by(route) || (may_be_theirs && writer(message) == writer(latest)) {
        return Origin::StoredRoute;
    }
    Origin::Earlier(Route {
        to: format!("{channel}:{sender}"),
        channel,
        account: None,
        thread: None,
    })
}

/// The bot's lines go with the message that they follow.
fn origins(session: &Session, transcript: &[Message]) -> Vec<Origin> {
    let latest = transcript.iter().rfind(|message| message.is_from_user());
    let Some((latest, route)) = latest.zip(session.route.as_ref()).filter(|_| session.is_shared())
    else {
        return vec![Origin::StoredRoute; transcript.len()];
    };
    let each = transcript.iter().scan(Origin::Unknown, |current, message| {
        if message.is_from_user() {
            *current = origin(message, latest, route);
        }
        Some(current.clone())
    });
    each.collect()
}

#[derive(Default)]
pub struct CaughtUp {
    pub events: Vec<MessageEvent>,
    /// Some messages may or may not be inside the scope, and were left out.
    pub withholds: bool,
}

/// The events for `missed`, which are some of `transcript`'s messages, in its order.
pub fn caught_up(
    scope: &Scope,
    session: &Session,
    transcript: &[Message],
    missed: &[&Message],
) -> CaughtUp {
    let (mut found, mut missed) = (CaughtUp::default(), missed.iter().peekable());
    for (message, origin) in transcript.iter().zip(origins(session, transcript)) {
        if missed.next_if(|next| std::ptr::eq(**next, message)).is_none() {
            continue;
        }
        let is_route_inferred = matches!(origin, Origin::Earlier(_));
        let session = match origin {
            Origin::Earlier(route) => Session { route: Some(route), ..session.clone() },
            Origin::Unknown if scope.may_mix_channels(session) => {
                found.withholds = true;
                continue;
            }
            Origin::StoredRoute | Origin::Unknown => session.clone(),
        };
        let event = scope.session(session).and_then(|s| MessageEvent::from_history(&s, message));
        found.events.extend(event.map(|event| MessageEvent { is_route_inferred, ..event }));
    }
    found
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};
    use serde_json::json;

    use super::*;

    fn shared(channel: &str, to: &str) -> Session {
        let route = Route { channel: channel.into(), to: to.into(), account: None, thread: None };
        let key = "agent:main:main".into();
        Session { key, route: Some(route), is_direct: true, ..Session::default() }
    }

    /// A person's message, and the bot's answer to it.
    fn exchange(channel: &str, sender: &str) -> [Message; 2] {
        let meta =
            json!({"senderId": sender, "senderIsOwner": true, "transport": {"channel": channel}});
        [json!({"role": "user", "__openclaw": meta}), json!({"role": "assistant"})].map(Message)
    }

    fn all(channels: &[&str], session: &Session, transcript: &[Message]) -> CaughtUp {
        let channels = channels.iter().map(|name| name.to_string()).collect();
        let scope = Scope { channels, ..Scope::default() };
        caught_up(&scope, session, transcript, &Vec::from_iter(transcript))
    }

    fn recipients(found: &CaughtUp) -> Vec<String> {
        found.events.iter().map(|event| event.session.route.clone().unwrap().to).collect()
    }

    #[test]
    fn a_chat_with_an_id_of_its_own_is_its_latest_writers() {
        let transcript = ["U1", "U2", "U1"].map(|sender| exchange("slack", sender)).concat();
        let found = all(&[], &shared("slack", "channel:D9"), &transcript);
        assert_eq!(
            recipients(&found),
            ["channel:D9", "slack:U2", "channel:D9"].map(|to| [to; 2]).concat()
        );
    }

    #[test]
    fn with_no_senders_only_the_last_exchange_is_known_to_be_of_the_routes_channel() {
        let transcript =
            ["user", "assistant", "user", "assistant"].map(|role| Message(json!({"role": role})));
        let session = shared("telegram", "telegram:1");
        let counted = [&[][..], &["telegram"]]
            .map(|channels| all(channels, &session, &transcript))
            .map(|found| (found.events.len(), found.withholds));
        assert_eq!(counted, [(4, false), (2, true)]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn each_message_names_its_own_chat_wherever_the_route_has_moved(
            writers in vec(("telegram|irc", "1|2"), 0..8),
            (channel, holder) in ("telegram|irc", "1|2"),
        ) {
            let session = shared(&channel, &format!("{channel}:{holder}"));
            let transcript: Vec<_> = writers.iter().flat_map(|(channel, sender)| exchange(channel, sender)).collect();
            let mut expected: Vec<_> = writers.iter().flat_map(|(channel, sender)| vec![format!("{channel}:{sender}"); 2]).collect();
            let found = all(&[], &session, &transcript);
            prop_assert_eq!(&recipients(&found), &expected);
            prop_assert!(found.events.iter().filter_map(MessageEvent::owner_address).all(|route| Some(route) == session.route));
            expected.retain(|to| to.starts_with("telegram"));
            prop_assert_eq!(recipients(&all(&["telegram"], &session, &transcript)), expected);
        }
    }
}
