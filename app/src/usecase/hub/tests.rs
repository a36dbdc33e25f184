//! Supervision and turns, on a paused clock, with servers that live in memory.

use std::sync::atomic::{AtomicBool, Ordering};

use clawmcp_domain::{
    hub::{ListKind, Request},
    mcp::tool::{RawResult, ServerInfo},
    registry::Server,
};
use clawmcp_ports::{
    driven::{
        config_store::MockConfigStore,
        confirmer::MockConfirmer,
        host::MockHost,
        upstream::{
            Access, Connector, Progress, RequestOptions, RpcError, Upstream, UpstreamError,
        },
    },
    driving::hub::Caller,
};
use tokio::{sync::SetOnce, time::Instant};

use serde_json::{Value, json};

use super::*;
use crate::usecase::documents::{Documents, tests::in_memory};

/// Starts servers that have the tools `read` and `write`. Each sleeps for `ms`, and may then `ask` or `crash`.
#[derive(Default)]
struct Machine {
    starts: Mutex<Vec<Instant>>,
    is_broken: AtomicBool,
    calls: Mutex<Vec<Value>>,
}

struct Process {
    machine: Arc<Machine>,
    listener: Arc<dyn Listener>,
    ended: SetOnce<()>,
}

struct Starter(Arc<Machine>);

#[async_trait]
impl Connector for Starter {
    async fn connect(
        &self,
        _: &Server,
        access: Access,
    ) -> Result<Arc<dyn Upstream>, UpstreamError> {
        locked(&self.0.starts).push(Instant::now());
        if self.0.is_broken.load(Ordering::Relaxed) {
            return Err(crashed().into());
        }
        Ok(Arc::new(Process {
            machine: self.0.clone(),
            listener: access.listener.unwrap(),
            ended: SetOnce::new(),
        }))
    }
}

fn crashed() -> Problem {
    Problem::new("it crashed", "Mend it.")
}

#[async_trait]
impl Upstream for Process {
    fn info(&self) -> ServerInfo {
        ServerInfo { capabilities: json!({"tools": {}, "resources": {}}), instructions: None }
    }

    /// It never lists its resources.
    async fn request(
        &self,
        method: &str,
        _: Value,
        _: Option<Progress>,
    ) -> Result<Value, UpstreamError> {
        if method != "tools/list" {
            return std::future::pending().await;
        }
        let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": name == "read"}});
        Ok(json!({"tools": [tool("read"), tool("write")]}))
    }

    async fn request_raw(
        &self,
        _: &str,
        params: &Value,
        _: RequestOptions,
    ) -> Result<RawResult, UpstreamError> {
        let arguments = &params["arguments"];
        locked(&self.machine.calls).push(arguments.clone());
        sleep(Duration::from_millis(arguments["ms"].as_u64().unwrap_or(0))).await;
        if arguments["crash"] == true {
            self.close().await;
            return Err(crashed().into());
        }
        let asked = match arguments["ask"].as_str() {
            Some(method) => {
                self.listener.requested(method, json!({})).await.unwrap_or(json!("refused"))
            }
            None => Value::Null,
        };
        Ok(RawResult::of(&json!({"content": [], "asked": asked})))
    }

    async fn notify(&self, _: &str, _: Value) {}

    async fn ended(&self) -> Problem {
        self.ended.wait().await;
        crashed()
    }

    async fn close(&self) {
        let _ = self.ended.set(());
    }
}

/// A client that answers every question with its own name.
struct Named(&'static str);

#[async_trait]
impl Caller for Named {
    fn progress(&self, _: Value) {}

    async fn ask(&self, _: &str, _: Value) -> Result<Value, RpcError> {
        Ok(self.0.into())
    }
}

#[async_trait]
impl Listener for Named {
    fn notified(&self, _: &str, _: Value) {}

    async fn requested(&self, _: &str, _: Value) -> Result<Value, RpcError> {
        Ok(self.0.into())
    }
}

struct Clock;

impl System for Clock {
    fn now(&self) -> clawmcp_domain::Millis {
        0
    }

    fn random_token(&self) -> Result<String, Problem> {
        Ok("id".into())
    }
}

async fn hub(machine: &Arc<Machine>, documents: &Documents, confirmer: MockConfirmer) -> Arc<Hub> {
    let mut config = MockConfigStore::new();
    let mut host = MockHost::new();
    config.expect_location().return_const("here");
    config.expect_load().return_const(Ok(json!({"mcp": {"servers": {"s": {"command": "c"}}}})));
    host.expect_variables().returning(|_| Default::default());
    host.expect_anchor().return_const("");
    let servers = Servers {
        config: Arc::new(config),
        host: Arc::new(host),
        connector: Arc::new(Starter(machine.clone())),
        logins: crate::usecase::logins::tests::unused(),
        documents: documents.clone(),
    };
    let same = servers.clone();
    let servers_at = Box::new(move |_: &Origin| same.clone());
    let confirmer = Arc::new(confirmer);
    let system = Arc::new(Clock);
    Hub::new(HubParts {
        profile: None,
        sharing: Sharing::Background,
        servers,
        servers_at,
        confirmer,
        system,
    })
    .await
    .unwrap()
}

struct Client(&'static str, Arc<dyn HubSession>);

impl Client {
    async fn with(hub: &Hub, name: &'static str, options: SessionOptions) -> Self {
        let client = ClientProfile {
            capabilities: json!({"sampling": {}, "roots": {}}),
            ..ClientProfile::default()
        };
        Self(name, hub.open(client, options, Arc::new(Named(name))).await)
    }

    async fn of(hub: &Hub, name: &'static str) -> Self {
        Self::with(hub, name, SessionOptions::default()).await
    }

    /// The result, and how many milliseconds it took.
    async fn timed(&self, request: Request) -> (Value, u128) {
        let started = Instant::now();
        let result = self.1.request(request, Arc::new(Named(self.0))).await.unwrap();
        (serde_json::from_str(&result.to_text()).unwrap(), started.elapsed().as_millis())
    }

    async fn call(&self, tool: &str, arguments: Value) -> (Value, u128) {
        self.timed(Request::CallTool {
            name: format!("s__{tool}"),
            params: json!({"arguments": arguments}),
        })
        .await
    }
}

async fn two_clients() -> (Arc<Machine>, Client, Client) {
    let machine = Arc::default();
    let hub = hub(&machine, &in_memory(), MockConfirmer::new()).await;
    (machine, Client::of(&hub, "a").await, Client::of(&hub, "b").await)
}

#[tokio::test(start_paused = true)]
async fn remembered_tools_are_listed_at_once_and_their_server_starts_on_a_call_and_stops_when_idle()
{
    let machine = Arc::default();
    let documents = in_memory();
    let first = Client::of(&*hub(&machine, &documents, MockConfirmer::new()).await, "a").await;
    let (tools, waited) = first.timed(Request::List(ListKind::Tools)).await;
    assert_eq!((waited, first.timed(Request::List(ListKind::Resources)).await.1), (0, 5_000));

    let machine = Arc::<Machine>::default();
    let hub = hub(&machine, &documents, MockConfirmer::new()).await;
    let second = Client::of(&hub, "a").await;
    assert_eq!(
        (second.timed(Request::List(ListKind::Tools)).await, locked(&machine.starts).len()),
        ((tools, 0), 0)
    );
    second.call("read", json!({})).await;
    for (seconds, state) in [(599, "ready"), (2, "idle")] {
        sleep(Duration::from_secs(seconds)).await;
        assert_eq!(hub.status().servers[0].server.state.name(), state);
    }
    second.call("read", json!({})).await;
    assert_eq!(locked(&machine.starts).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_crashed_server_is_started_again_ever_more_slowly_and_its_call_is_not() {
    let (machine, a, _) = two_clients().await;
    a.call("read", json!({})).await;
    machine.is_broken.store(true, Ordering::Relaxed);
    assert_eq!(a.call("write", json!({"crash": true})).await.0["isError"], true);
    sleep(Duration::from_secs(120)).await;
    let gaps: Vec<_> =
        locked(&machine.starts).windows(2).map(|pair| (pair[1] - pair[0]).as_millis()).collect();
    assert_eq!(gaps, [250, 500, 1_000, 2_000, 4_000, 8_000, 16_000, 30_000, 30_000]);
    machine.is_broken.store(false, Ordering::Relaxed);
    sleep(Duration::from_secs(30)).await;
    assert_eq!(
        (a.call("read", json!({})).await.0.get("isError"), locked(&machine.calls).len()),
        (None, 3)
    );
}

#[tokio::test(start_paused = true)]
async fn reads_of_two_clients_overlap_a_write_takes_its_turn_and_the_timeout_covers_that() {
    let (machine, a, b) = two_clients().await;
    for (tool, waited) in [("read", 0), ("write", 40_000)] {
        let (_, (_, took)) =
            tokio::join!(biased; a.call("read", json!({"ms": 40_000})), b.call(tool, json!({})));
        assert_eq!(took, waited);
    }
    locked(&machine.calls).clear();
    let slow = || json!({"ms": 40_000});
    let (_, second, third) = tokio::join!(biased; a.call("write", slow()), b.call("write", slow()), b.call("write", slow()));
    assert_eq!(
        [(&second.0["isError"], second.1), (&third.0["isError"], third.1)],
        [(&json!(true), 60_000); 2]
    );
}

#[tokio::test(start_paused = true)]
async fn a_question_goes_to_the_only_client_that_can_be_meant_and_else_to_none() {
    let (_, a, b) = two_clients().await;
    let asked = async |client: &Client, method: &str| {
        client.call("read", json!({"ask": method, "ms": 1})).await.0["asked"].take()
    };
    let sampling = "sampling/createMessage";
    assert_eq!([asked(&a, sampling).await, asked(&b, sampling).await], ["a", "b"]);
    assert_eq!(
        [asked(&a, "roots/list").await, asked(&a, "elicitation/create").await],
        ["refused"; 2]
    );
    assert_eq!(tokio::join!(asked(&a, sampling), b.call("read", json!({"ms": 9}))).0, "refused");
    tokio::time::timeout(Duration::from_secs(1), b.call("read", json!({"ms": 9_000})))
        .await
        .unwrap_err();
    assert_eq!(asked(&a, sampling).await, "refused");
    sleep(Duration::from_secs(60)).await;
    assert_eq!(asked(&a, sampling).await, "a");
}

#[tokio::test(start_paused = true)]
async fn a_held_call_that_is_not_allowed_never_reaches_its_server_and_is_recorded() {
    let machine = Arc::<Machine>::default();
    let documents = in_memory();
    let mut confirmer = MockConfirmer::new();
    let refusal = Problem::new("the owner refused it", "Do not.");
    confirmer
        .expect_confirm()
        .withf(|call| call.arguments.plain().starts_with(r#"token: "***""#))
        .once()
        .return_const(Err(refusal));
    let mut options = SessionOptions::default();
    options.confirm.is_for_destructive = true;
    let client = Client::with(&*hub(&machine, &documents, confirmer).await, "a", options).await;
    assert_eq!(client.call("write", json!({"token": "MARKER"})).await.0["isError"], true);
    client.call("read", json!({})).await;
    assert_eq!(*locked(&machine.calls), [json!({})]);
    let record = documents.0.read("calls").unwrap().unwrap();
    let outcomes =
        record.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["outcome"].take());
    assert_eq!(Vec::from_iter(outcomes), ["refused", "ok"]);
}
