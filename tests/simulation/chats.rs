//! The simulated chats, each as its channel spells it.

use super::world::Speaker::{self, Agent, Guest, Owner};

pub const SHARED: &str = "agent:a:main";
pub const SESSIONS: [&str; 4] =
    ["agent:a:telegram:direct:1", "agent:a:slack:direct:u2", "agent:a:telegram:group:9", SHARED];

pub struct Chat {
    pub session: usize,
    pub channel: &'static str,
    /// The route's `to`, the message's `senderId` and `origin.from`, after a person has written.
    pub inbound: [&'static str; 3],
    /// The route's `to`, `origin.from` and `chatType`, after a send.
    pub after_send: [&'static str; 3],
    pub speakers: &'static [Speaker],
}

const fn chat(
    session: usize,
    channel: &'static str,
    inbound: [&'static str; 3],
    after_send: [&'static str; 3],
    speakers: &'static [Speaker],
) -> Chat {
    Chat { session, channel, inbound, after_send, speakers }
}

const OWNERS: &[Speaker] = &[Owner, Agent];
const GUESTS: &[Speaker] = &[Guest, Agent];

#[rustfmt::skip]
pub const CHATS: [Chat; 21] = [
    chat(0, "telegram", ["telegram:1", "1", "telegram:1"], ["telegram:1", "telegram:1", "direct"], OWNERS),
    chat(1, "slack", ["user:U2", "U2", "slack:U2"], ["user:U2", "slack:U2", "direct"], GUESTS),
    chat(2, "telegram", ["telegram:-9", "2", "telegram:group:-9"], ["telegram:-9", "telegram:group:-9", "group"], &[Guest, Owner]),
    chat(3, "telegram", ["telegram:3", "3", "telegram:3"], ["telegram:3", "telegram:3", "direct"], OWNERS),
    chat(3, "telegram", ["telegram:4", "4", "telegram:4"], ["telegram:4", "telegram:4", "direct"], GUESTS),
    chat(3, "imessage", ["chat_id:42", "+1", "imessage:+1"], ["chat_id:42", "imessage:group:42", "group"], OWNERS),
    chat(3, "imessage", ["chat_id:43", "+2", "imessage:+2"], ["chat_id:43", "imessage:group:43", "group"], GUESTS),
    chat(3, "matrix", ["room:!A:x", "@a:x", "matrix:@a:x"], ["room:!A:x", "matrix:channel:!A:x", "channel"], OWNERS),
    chat(3, "matrix", ["room:!B:x", "@b:x", "matrix:@b:x"], ["room:!B:x", "matrix:channel:!B:x", "channel"], GUESTS),
    chat(3, "signal", ["a-1", "uuid:a-1", "signal:a-1"], ["signal:a-1", "signal:a-1", "direct"], OWNERS),
    chat(3, "signal", ["+4", "+4", "signal:+4"], ["signal:+4", "signal:+4", "direct"], GUESTS),
    chat(3, "slack", ["user:U5", "U5", "slack:U5"], ["user:U5", "slack:U5", "direct"], OWNERS),
    chat(3, "slack", ["user:U6", "U6", "slack:U6"], ["user:U6", "slack:U6", "direct"], GUESTS),
    chat(3, "whatsapp", ["+7", "", "+7"], ["+7", "+7", "direct"], OWNERS),
    chat(3, "whatsapp", ["+8", "+8", "+8"], ["+8", "+8", "direct"], GUESTS),
    chat(3, "discord", ["user:11", "11", "discord:11"], ["user:11", "discord:11", "direct"], OWNERS),
    chat(3, "discord", ["user:12", "12", "discord:12"], ["user:12", "discord:12", "direct"], GUESTS),
    chat(3, "msteams", ["conversation:a", "29:x", "msteams:29:x"], ["conversation:a", "msteams:channel:a", "channel"], OWNERS),
    chat(3, "msteams", ["conversation:b", "29:y", "msteams:29:y"], ["conversation:b", "msteams:channel:b", "channel"], GUESTS),
    chat(3, "pager", ["desk/7", "p", "pager:user:p"], ["DESK/7", "?", "group"], OWNERS),
    chat(3, "pager", ["desk/8", "q", "pager:user:q"], ["DESK/8", "?", "group"], GUESTS),
];

/// The chats before this have a session each. The rest share one, and come in pairs.
pub const FIRST_SHARED: usize = 3;

impl Chat {
    pub fn key(&self) -> &'static str {
        SESSIONS[self.session]
    }

    pub fn is_owners_own(&self) -> bool {
        self.speakers == OWNERS
    }
}

pub fn session_of(key: &str) -> usize {
    SESSIONS.iter().position(|known| *known == key).unwrap()
}

pub fn chat_at(channel: &str, to: &str) -> usize {
    let is_it = |chat: &Chat| {
        chat.channel == channel && [chat.inbound[0], chat.after_send[0]].contains(&to)
    };
    CHATS.iter().position(is_it).unwrap_or_else(|| panic!("{channel} has no chat {to}"))
}
