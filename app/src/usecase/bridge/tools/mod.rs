//! Runs the bridge's tools. Each is defined in `clawmcp_domain::bridge::tools`, has its `Run` in a
//! file here, and is named in `ALL`.

mod agent;
mod approvals;
mod conversations;
mod events;
pub(super) mod lookup;
mod owner;
mod reading;
pub(super) mod sending;

use std::sync::OnceLock;

use clawmcp_domain::{
    Problem,
    bridge::tools::{self, Access, Answer, Tool, ToolSpec, Warned},
};
use clawmcp_ports::{driven::host::SendableFiles, driving::conversations::Caller};
use futures_util::future::BoxFuture;
use serde_json::{Map, Value};

use super::BridgeHandle;

pub static ALL: [Entry; 17] = [
    Entry::of::<tools::conversations::ConversationsList>(),
    Entry::of::<tools::conversations::ConversationGet>(),
    Entry::of::<tools::reading::MessagesRead>(),
    Entry::of::<tools::reading::MessagesSearch>(),
    Entry::of::<tools::reading::AttachmentsFetch>(),
    Entry::of::<tools::events::EventsPoll>(),
    Entry::of::<tools::events::EventsWait>(),
    Entry::of::<tools::sending::MessagesReply>(),
    Entry::of::<tools::sending::MessagesSend>(),
    Entry::of::<tools::sending::MessagesReact>(),
    Entry::of::<tools::sending::MessagesEdit>(),
    Entry::of::<tools::owner::OwnerNotify>(),
    Entry::of::<tools::owner::OwnerAsk>(),
    Entry::of::<tools::agent::AgentAsk>(),
    Entry::of::<tools::approvals::PermissionsListOpen>(),
    Entry::of::<tools::approvals::PermissionsRespond>(),
    Entry::of::<tools::status::GatewayStatus>(),
];

/// What a tool has to work with.
pub struct Call<'a> {
    pub bridge: &'a BridgeHandle,
    pub files: &'a dyn SendableFiles,
    pub caller: Caller,
}

type Outcome<T> = Result<Warned<<T as Tool>::Answer>, Problem>;

pub trait Run: Tool + Send + 'static {
    fn run(self, call: Call<'_>) -> impl Future<Output = Outcome<Self>> + Send;
}

type Running<'a> = BoxFuture<'a, Result<Box<dyn Answer>, Problem>>;

pub struct Entry {
    pub name: &'static str,
    pub access: Access,
    /// Made on first use, so that starting costs nothing for tools that are not called.
    spec: OnceLock<ToolSpec>,
    make_spec: fn() -> ToolSpec,
    start: for<'a> fn(&'a ToolSpec, Map<String, Value>, Call<'a>) -> Running<'a>,
}

impl Entry {
    const fn of<T: Run>() -> Self {
        Self {
            name: T::NAME,
            access: T::ACCESS,
            spec: OnceLock::new(),
            make_spec: ToolSpec::of::<T>,
            start: |spec, arguments, call| {
                Box::pin(async move {
                    let (tool, warnings) = spec.parse::<T>(arguments)?;
                    let mut answer = tool.run(call).await?;
                    answer.warnings.extend(warnings);
                    Ok(Box::new(answer) as _)
                })
            },
        }
    }

    pub fn spec(&self) -> &ToolSpec {
        self.spec.get_or_init(self.make_spec)
    }

    pub fn run<'a>(&'a self, arguments: Map<String, Value>, call: Call<'a>) -> Running<'a> {
        (self.start)(self.spec(), arguments, call)
    }
}

pub fn find(name: &str) -> Result<&'static Entry, Problem> {
    ALL.iter().find(|tool| tool.name == name).ok_or_else(|| {
        let names: Vec<_> = ALL.iter().map(|tool| tool.name).collect();
        Problem::new(
            format!("there is no tool named {name}"),
            format!("Use one of {}.", names.join(", ")),
        )
    })
}
