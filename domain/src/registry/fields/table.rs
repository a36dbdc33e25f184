//! Every field of a server, in the order in which `add` writes them.

use super::{
    Control, Field, Flag,
    Kind::{self, *},
    Secrecy, Spelling,
    Transports::{self, Any, Http, Stdio},
    Unit::{self, Negated, Same, Seconds},
};

const fn field(path: &'static str, kind: Kind, transports: Transports) -> Field {
    let secrecy = match kind {
        Pairs(_) => Secrecy::Anywhere,
        Switch | Milliseconds | ToolNames | AgentIds => Secrecy::None,
        _ => Secrecy::InText,
    };
    Field {
        path,
        kind,
        transports,
        secrecy,
        is_launch: false,
        older: &[],
        retired: &[],
        elsewhere: &[],
        flag: None,
        control: None,
    }
}

const fn flag(long: &'static str, value_name: &'static str, help: &'static str) -> Option<Flag> {
    Some(Flag {
        long,
        short: None,
        value_name: if value_name.is_empty() { None } else { Some(value_name) },
        help,
    })
}

const fn short(letter: char, flag: Option<Flag>) -> Option<Flag> {
    match flag {
        Some(flag) => Some(Flag { short: Some(letter), ..flag }),
        None => None,
    }
}

const fn control(label: &'static str, hint: &'static str) -> Option<Control> {
    Some(Control { label, hint, is_rare: false })
}

const fn rare_control(label: &'static str, hint: &'static str) -> Option<Control> {
    Some(Control { label, hint, is_rare: true })
}

const fn spelt(key: &'static str, unit: Unit) -> Spelling {
    Spelling { key, unit }
}

pub const FIELDS: &[Field] = &[
    Field {
        is_launch: true,
        flag: flag("command", "PROGRAM", "The program of a stdio server"),
        control: control("Command", ""),
        ..field("command", Text, Stdio)
    },
    Field {
        is_launch: true,
        flag: flag("arg", "VALUE", "One argument for the program; repeat it for more"),
        control: control("Arguments", "One on each line"),
        ..field("args", Arguments, Stdio)
    },
    Field {
        is_launch: true,
        flag: short(
            'e',
            flag("env", "NAME=VALUE", "One variable for the program; repeat it for more"),
        ),
        control: control(
            "Environment",
            "NAME=VALUE on each line. Write ${NAME} to keep a secret out of the file.",
        ),
        ..field("env", Pairs('='), Stdio)
    },
    Field {
        is_launch: true,
        older: &[("workingDirectory", Same)],
        retired: &["workingDirectory"],
        flag: flag("cwd", "FOLDER", "The folder to run the program in"),
        control: control("Working folder", ""),
        ..field("cwd", Text, Stdio)
    },
    Field {
        is_launch: true,
        elsewhere: &[spelt("baseUrl", Same), spelt("serverUrl", Same)],
        flag: flag("url", "URL", "The address of an HTTP server"),
        control: control("URL", ""),
        ..field("url", Url, Http)
    },
    Field {
        is_launch: true,
        elsewhere: &[spelt("http_headers", Same)],
        flag: short(
            'H',
            flag(
                "header",
                "NAME: VALUE",
                "One header for its requests, also as NAME=VALUE; repeat it for more",
            ),
        ),
        control: control("Headers", "Name: value on each line"),
        ..field("headers", Pairs(':'), Http)
    },
    Field {
        older: &[("disabled", Negated)],
        retired: &["disabled"],
        ..field("enabled", Switch, Any)
    },
    Field {
        flag: short('t', flag("transport", "TRANSPORT", "How the server is reached")),
        control: control("Transport", ""),
        ..field("transport", Choice(&["stdio", "sse", "streamable-http"]), Http)
    },
    Field {
        flag: flag("auth", "AUTH", "Use OAuth; then run `clawmcp login`"),
        control: control("It needs an OAuth login", ""),
        ..field("auth", Choice(&["oauth"]), Http)
    },
    field("oauth", Section, Http),
    Field {
        control: rare_control("Who logs in", ""),
        ..field("oauth.identity", Choice(&["shared", "per-requester"]), Http)
    },
    Field {
        control: rare_control("OpenClaw auth profile", ""),
        ..field("oauth.authProfileId", Word, Http)
    },
    Field {
        flag: flag("oauth-scope", "SCOPE", "The scope to ask for"),
        control: rare_control("OAuth scope", ""),
        ..field("oauth.scope", Word, Http)
    },
    Field {
        flag: flag("oauth-redirect-url", "URL", "Where the browser comes back to"),
        control: rare_control("OAuth redirect URL", ""),
        ..field("oauth.redirectUrl", Url, Http)
    },
    Field {
        flag: flag(
            "oauth-client-metadata-url",
            "URL",
            "A client metadata document, in place of registering",
        ),
        control: rare_control("OAuth client metadata URL", ""),
        ..field("oauth.clientMetadataUrl", DocumentUrl, Http)
    },
    Field {
        retired: &["ssl_verify"],
        flag: flag("ssl-verify", "true|false", "Whether to check the server's certificate"),
        control: rare_control("Check its certificate", "It is checked unless this is false"),
        ..field("sslVerify", Switch, Http)
    },
    Field {
        retired: &["client_cert"],
        flag: flag("client-cert", "FILE", "A PEM client certificate"),
        control: rare_control("Client certificate", "A PEM file"),
        ..field("clientCert", Text, Http)
    },
    Field {
        retired: &["client_key"],
        flag: flag("client-key", "FILE", "Its PEM key"),
        control: rare_control("Client key", "A PEM file"),
        ..field("clientKey", Text, Http)
    },
    Field {
        retired: &["supports_parallel_tool_calls"],
        elsewhere: &[spelt("supports_parallel_tool_calls", Same)],
        flag: flag("parallel", "", "Let calls to this server overlap"),
        control: rare_control("Calls may overlap", ""),
        ..field("supportsParallelToolCalls", Switch, Any)
    },
    Field { secrecy: Secrecy::None, ..field("codex", Section, Any) },
    Field {
        control: rare_control("Codex agents", "An agent's id on each line"),
        ..field("codex.agents", AgentIds, Any)
    },
    Field {
        elsewhere: &[spelt("default_tools_approval_mode", Same)],
        flag: flag("approval", "MODE", "When Codex asks before a call"),
        control: rare_control("When Codex asks before a call", ""),
        ..field("codex.defaultToolsApprovalMode", Choice(&["auto", "prompt", "approve"]), Any)
    },
    Field {
        older: &[("timeout", Seconds)],
        retired: &["timeout"],
        elsewhere: &[spelt("tool_timeout_sec", Seconds), spelt("timeout", Same)],
        flag: flag("timeout", "SECONDS", "The longest wait for an answer"),
        control: rare_control("Request timeout", "In seconds"),
        ..field("requestTimeoutMs", Milliseconds, Any)
    },
    Field {
        older: &[("connectTimeout", Seconds), ("connectionTimeout", Same)],
        retired: &["connectTimeout", "connect_timeout"],
        elsewhere: &[spelt("startup_timeout_sec", Seconds), spelt("startup_timeout_ms", Same)],
        flag: flag("connect-timeout", "SECONDS", "The longest wait for the handshake"),
        control: rare_control("Connect timeout", "In seconds"),
        ..field("connectionTimeoutMs", Milliseconds, Any)
    },
    Field { secrecy: Secrecy::None, ..field("toolFilter", Section, Any) },
    Field {
        elsewhere: &[
            spelt("enabled_tools", Same),
            spelt("includeTools", Same),
            spelt("allowedTools", Same),
        ],
        flag: flag(
            "include",
            "TOOLS",
            "Offer only these tools: names or * globs, with commas between",
        ),
        control: rare_control("Offer only these tools", "A name or a * pattern on each line"),
        ..field("toolFilter.include", ToolNames, Any)
    },
    Field {
        elsewhere: &[
            spelt("disabled_tools", Same),
            spelt("excludeTools", Same),
            spelt("blockedTools", Same),
            spelt("disabledTools", Same),
        ],
        flag: flag("exclude", "TOOLS", "Hide these tools"),
        control: rare_control("Hide these tools", "A name or a * pattern on each line"),
        ..field("toolFilter.exclude", ToolNames, Any)
    },
];
