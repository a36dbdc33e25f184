//! The table of tools. Names, arguments, defaults and bounds are a released contract.

use super::spec::{Effect, Kind, Param, Tool};

/// The largest whole number that JavaScript clients hold exactly.
const MAX_CURSOR: u64 = (1 << 53) - 1;

const SESSION_KEY: Param = Param(
    "session_key",
    Kind::Id,
    "The conversation's sessionKey, from conversations_list or an event.",
);
const SESSION_FILTER: Param =
    Param("session_key", Kind::Optional, "Only this conversation's messages.");
const AFTER_CURSOR: Param = Param(
    "after_cursor",
    Kind::Number { least: 0, most: MAX_CURSOR, default: 0 },
    "Only events after this cursor. Pass the last next_cursor.",
);

const ANY_MESSAGE_ID: Param = Param(
    "message_id",
    Kind::Id,
    "An id from an event or messages_read, or result.messageId from messages_send.",
);

const fn limit(default: u64, most: u64, description: &'static str) -> Param {
    Param("limit", Kind::Number { least: 1, most, default }, description)
}

pub const TOOLS: &[Tool] = &[
    Tool {
        name: "conversations_list",
        title: "List conversations",
        description: "List the chat conversations that can be replied to, most recent first. \
            Start here: the other tools take a conversation's sessionKey.",
        effect: Effect::Reads,
        params: &[
            limit(50, 500, "The most conversations to return."),
            Param("search", Kind::Optional, "Text to find in a conversation's name, label or key."),
            Param("channel", Kind::Optional, "Only this channel, such as telegram or slack."),
            Param("includeDerivedTitles", Kind::Flag { default: true }, "Add derivedTitle."),
            Param("includeLastMessage", Kind::Flag { default: true }, "Add lastMessagePreview."),
        ],
    },
    Tool {
        name: "conversation_get",
        title: "Get a conversation",
        description: "Get one conversation with its route: the channel, recipient, account and \
            thread that messages_send would use now.",
        effect: Effect::Reads,
        params: &[SESSION_KEY],
    },
    Tool {
        name: "messages_read",
        title: "Read messages",
        description: "Read a conversation's latest messages, oldest first. Role user is a person in \
            the chat, and assistant is the bot. A message's id is in __openclaw.id.",
        effect: Effect::Reads,
        params: &[
            SESSION_KEY,
            limit(20, 200, "The most messages to return."),
            Param(
                "before",
                Kind::Optional,
                "Only messages before this id. Pass next_before to page back.",
            ),
            Param(
                "compact",
                Kind::Flag { default: false },
                "Only id, role, sender, time and text, with long text shortened.",
            ),
        ],
    },
    Tool {
        name: "messages_search",
        title: "Search messages",
        description: "Find messages by their words, in one conversation or all. Each result has a \
            sessionKey, a messageId and a snippet; attachments_fetch gives the whole message.",
        effect: Effect::Reads,
        params: &[
            Param("query", Kind::Id, "The words to find."),
            SESSION_FILTER,
            limit(10, 25, "The most results to return."),
        ],
    },
    Tool {
        name: "attachments_fetch",
        title: "Fetch attachments",
        description: "Get one message of any age, with the list of its images, files and other \
            content that is not text.",
        effect: Effect::Reads,
        params: &[
            SESSION_KEY,
            Param("message_id", Kind::Id, "An event's messageId, or a message's __openclaw.id."),
            limit(100, 200, "How many recent messages to search first, on older Gateways."),
            Param(
                "include_data",
                Kind::Flag { default: false },
                "Also return the files themselves, up to 5 MiB in all.",
            ),
        ],
    },
    Tool {
        name: "events_poll",
        title: "Poll events",
        description: "Get the messages and approval events that came since this server started, \
            without waiting. Polling consumes nothing: pass next_cursor as after_cursor to go on. \
            A gap, or a conversation_gap event, means that some are missing: use messages_read.",
        effect: Effect::Reads,
        params: &[AFTER_CURSOR, SESSION_FILTER, limit(20, 200, "The most events to return.")],
    },
    Tool {
        name: "events_wait",
        title: "Wait for an event",
        description: "Wait for the first event after a cursor; event is null when the time runs \
            out. To follow a chat, call it in a loop and pass next_cursor as after_cursor.",
        effect: Effect::Reads,
        params: &[
            AFTER_CURSOR,
            SESSION_FILTER,
            Param(
                "timeout_ms",
                Kind::Number { least: 1, most: 300_000, default: 30_000 },
                "How long to wait.",
            ),
        ],
    },
    Tool {
        name: "messages_send",
        title: "Send a message",
        description: "Send text to the people in a conversation, by its stored route. It speaks as \
            the bot and does not prompt OpenClaw's agent. The result says who got it. If an error \
            says that the outcome is unknown, check with messages_read before sending again.",
        effect: Effect::Adds,
        params: &[
            SESSION_KEY,
            Param("text", Kind::Body, "The message. Channels render Markdown."),
            Param(
                "reply_to",
                Kind::Optional,
                "The id of the message that this answers. Refused if someone else now has the route.",
            ),
            Param(
                "expect_to",
                Kind::Optional,
                "The conversation's to, as you saw it. Refused if that has changed.",
            ),
            Param(
                "file",
                Kind::Optional,
                "The path of a file to attach, under a folder given with --file-root.",
            ),
        ],
    },
    Tool {
        name: "messages_react",
        title: "React to a message",
        description: "Add the bot's emoji reaction to a message, or remove it. Not every channel has reactions.",
        effect: Effect::Adds,
        params: &[
            SESSION_KEY,
            ANY_MESSAGE_ID,
            Param("emoji", Kind::Id, "One emoji."),
            Param("remove", Kind::Flag { default: false }, "Take the reaction away."),
        ],
    },
    Tool {
        name: "messages_edit",
        title: "Edit a message",
        description: "Replace the text of a message that was sent with messages_send. Not every channel can.",
        effect: Effect::Irreversible,
        params: &[SESSION_KEY, ANY_MESSAGE_ID, Param("text", Kind::Body, "The new text.")],
    },
    Tool {
        name: "agent_ask",
        title: "Ask OpenClaw's agent",
        description: "Run OpenClaw's agent in a conversation's session, and get its answer. The answer is not \
            delivered to the chat, but both stay in the transcript, and the agent may use its own tools.",
        effect: Effect::Irreversible,
        params: &[
            SESSION_KEY,
            Param("text", Kind::Body, "The question. It is never taken as a slash command."),
            Param(
                "timeout_ms",
                Kind::Number { least: 1, most: 600_000, default: 120_000 },
                "When to give up and stop the run.",
            ),
        ],
    },
    Tool {
        name: "permissions_list_open",
        title: "List open approvals",
        description: "List the commands and plugin actions that OpenClaw's agent is waiting to have \
            approved, oldest first. Answer one with permissions_respond.",
        effect: Effect::Reads,
        params: &[],
    },
    Tool {
        name: "permissions_respond",
        title: "Answer an approval",
        description: "Allow or deny an open approval. Allowing lets OpenClaw's agent run the command \
            or action, so do it only when the owner wants that. The first answer wins.",
        effect: Effect::Irreversible,
        params: &[
            Param("kind", Kind::Choice(&["exec", "plugin"]), "The approval's kind."),
            Param("id", Kind::Id, "The approval's id."),
            Param(
                "decision",
                Kind::Choice(&["allow-once", "allow-always", "deny"]),
                "One of the request's allowedDecisions.",
            ),
        ],
    },
    Tool {
        name: "gateway_status",
        title: "Gateway status",
        description: "Show the connection to the Gateway, its version, the granted scopes, the last \
            error and its remedy, the event queue, drops, and where permission prompts go. \
            It answers even when the Gateway is down.",
        effect: Effect::Reads,
        params: &[],
    },
];
