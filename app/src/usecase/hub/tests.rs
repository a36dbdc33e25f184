//! Supervision and turns, on a paused clock, with servers that live in memory.

use std::sync::atomic::{AtomicBool, Ordering};

use clawmcp_domain::{
    Millis,
    hub::{ListKind, Request, ServerState, Sharing},
    mcp::tool::{RawResult, ServerInfo},
    registry::Server,
};
use clawmcp_ports::{
    driven::{
        config_store::MockConfigStore,
        confirmer::{Allowed, MockConfirmer},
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
use crate::usecase::{documents::tests::in_memory, logins::tests::At, registry::RegistryPorts};

/// Starts servers that have the tools `read` and `write`. Each sleeps for `ms`, and may then `open` a page, `ask` or `crash`.
#[derive(Default)]
struct Machine {
    starts: Mutex<Vec<Instant>>,
    is_broken: AtomicBool,
    refuses_next_list: AtomicBool,
    calls: Mutex<Vec<Value>>,
    /// How often the config has been edited. Each edit gives the server another argument.
    edits: AtomicU64,
    wall_clock: Millis,
    is_parallel: bool,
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
        ServerInfo { capabilities: json!({"tools": {}, "resources": {}}), ..ServerInfo::default() }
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
        if self.machine.refuses_next_list.swap(false, Ordering::Relaxed) {
            return Err(UpstreamError::Rpc(RpcError::new(RpcError::INTERNAL, "busy")));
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
        let work = Duration::from_millis(arguments["ms"].as_u64().unwrap_or(0));
        if tokio::time::timeout(work, self.ended.wait()).await.is_ok() {
            return Err(crashed().into());
        }
        if arguments["crash"] == true {
            self.close().await;
            return Err(crashed().into());
        }
        if let Some(page) = arguments.get("open") {
            self.listener.requested("elicitation/create", page.clone()).await.unwrap();
            self.listener.notified("notifications/elicitation/complete", page.clone());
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

/// The name of a client that takes five minutes to answer.
const SLOW: &str = "slow";

/// A client that answers every question with its own name.
struct Named(&'static str);

#[async_trait]
impl Caller for Named {
    fn progress(&self, _: Value) {}

    async fn ask(&self, _: &str, _: Value) -> Result<Value, RpcError> {
        if self.0 == SLOW {
            sleep(Duration::from_secs(300)).await;
        }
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

async fn hub(machine: &Arc<Machine>, documents: &Documents, confirmer: MockConfirmer) -> Arc<Hub> {
    let mut config = MockConfigStore::new();
    let mut host = MockHost::new();
    config.expect_location().return_const("here");
    let edited = machine.clone();
    config.expect_load().returning(move |_| {
        let args = [edited.edits.load(Ordering::Relaxed).to_string()];
        Ok(json!({"mcp": {"servers": {"s": {"command": "c", "args": args, "supportsParallelToolCalls": edited.is_parallel}}}}))
    });
    host.expect_variables().returning(|_| Default::default());
    host.expect_folder_uri().return_const(Some("file:///here".to_owned()));
    host.expect_anchor().return_const("");
    let ports = RegistryPorts {
        documents: documents.clone(),
        system: Arc::new(At(machine.wall_clock)),
        ..RegistryPorts::for_a_test(config, host, Starter(machine.clone()))
    };
    let same = ports.clone();
    Hub::new(HubParts {
        sharing: Sharing::Background,
        adviser: Default::default(),
        ports,
        ports_at: Box::new(move |_| same.clone()),
        confirmer: Arc::new(confirmer),
        why_not_shared: None,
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
async fn a_remembered_server_starts_on_a_call_and_stops_when_its_caller_has_left() {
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
    let bystander = Client::of(&hub, "b").await;
    let state_after = async |seconds| {
        sleep(Duration::from_secs(seconds)).await;
        hub.status().servers[0].server.state.name()
    };
    assert_eq!(state_after(3_600).await, "ready");
    second.call("read", json!({})).await;
    drop(second);
    assert_eq!([state_after(599).await, state_after(2).await], ["ready", "idle"]);
    bystander.call("read", json!({})).await;
    assert_eq!(locked(&machine.starts).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn neither_of_two_parallel_calls_times_out_while_their_questions_are_open() {
    let machine = Arc::new(Machine { is_parallel: true, ..Machine::default() });
    let hub = hub(&machine, &in_memory(), MockConfirmer::new()).await;
    let client = Client::of(&hub, SLOW).await;
    let asking = || client.call("write", json!({"ms": 10, "ask": "sampling/createMessage"}));
    let (first, second) = tokio::join!(asking(), asking());
    assert_eq!([&first.0["asked"], &second.0["asked"]], [SLOW, SLOW]);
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
async fn reads_of_two_clients_overlap_and_a_write_waits_for_its_turn_and_then_has_the_whole_timeout()
 {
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
        [(&Value::Null, 80_000), (&json!(true), 60_000)]
    );
    assert_eq!(locked(&machine.calls).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_question_goes_to_the_only_client_that_can_be_meant_and_else_to_none() {
    let (_, a, b) = two_clients().await;
    let asked = async |client: &Client, method: &str| {
        client.call("read", json!({"ask": method, "ms": 1})).await.0["asked"].take()
    };
    let sampling = "sampling/createMessage";
    assert_eq!([asked(&a, sampling).await, asked(&b, sampling).await], ["a", "b"]);
    assert_eq!(asked(&a, "roots/list").await, json!({"roots": [{"uri": "file:///here"}]}));
    assert_eq!(asked(&a, "elicitation/create").await, "refused");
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
    let record = documents.text_of("calls").unwrap();
    let outcomes =
        record.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["outcome"].take());
    assert_eq!(Vec::from_iter(outcomes), ["refused", "ok"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_is_allowed_for_an_hour_lets_no_other_tool_or_client_through() {
    let mut confirmer = MockConfirmer::new();
    confirmer.expect_confirm().times(3).return_const(Ok(Allowed::ForAnHour));
    let hub = hub(&Arc::default(), &in_memory(), confirmer).await;
    let mut options = SessionOptions::default();
    options.confirm.globs = vec!["*".into()];
    let a = Client::with(&hub, "a", options.clone()).await;
    let b = Client::with(&hub, "b", options).await;
    for (client, tool) in [(&a, "write"), (&a, "write"), (&a, "read"), (&b, "write")] {
        assert_eq!(client.call(tool, json!({})).await.0.get("isError"), None);
    }
}

#[tokio::test(start_paused = true)]
async fn after_five_timeouts_a_server_is_restarted_and_is_failing_until_it_answers() {
    let machine = Arc::<Machine>::default();
    let hub = hub(&machine, &in_memory(), MockConfirmer::new()).await;
    let client = Client::of(&hub, "a").await;
    let standing = || (hub.status().servers[0].server.state, locked(&machine.starts).len());
    for earlier in 0..5 {
        client.call("read", json!({"ms": 61_000})).await;
        sleep(Duration::from_secs(1)).await;
        assert_eq!(
            standing(),
            if earlier < 4 { (ServerState::Ready, 1) } else { (ServerState::Failing, 2) }
        );
    }
    client.call("read", json!({})).await;
    assert_eq!(standing(), (ServerState::Ready, 2));
}

#[tokio::test(start_paused = true)]
async fn after_an_edit_a_running_call_finishes_and_a_waiting_one_goes_to_the_new_server() {
    for (trigger, is_cut_off, restarted_at) in
        [(Trigger::Edit, false, 9), (Trigger::Reload, true, 1)]
    {
        let machine = Arc::<Machine>::default();
        let hub = hub(&machine, &in_memory(), MockConfirmer::new()).await;
        let client = Client::of(&hub, "a").await;
        let edit = async {
            sleep(Duration::from_secs(1)).await;
            machine.edits.fetch_add(1, Ordering::Relaxed);
            hub.refresh(trigger).await.unwrap();
        };
        let (running, waiting, ()) = tokio::join!(biased; client.call("write", json!({"ms": 9_000})), client.call("write", json!({})), edit);
        assert_eq!(running.0.get("isError").is_some(), is_cut_off);
        assert_eq!(waiting.0.get("isError"), None);
        assert_eq!(*locked(&machine.calls), [json!({"ms": 9_000}), json!({})]);
        let starts = locked(&machine.starts);
        assert_eq!((starts[1] - starts[0]).as_secs(), restarted_at);
    }
}

#[tokio::test(start_paused = true)]
async fn a_long_call_can_ask_and_finish_after_an_edit_while_the_new_server_takes_others() {
    let machine = Arc::<Machine>::default();
    let hub = hub(&machine, &in_memory(), MockConfirmer::new()).await;
    let [slow, other] = [Client::of(&hub, SLOW).await, Client::of(&hub, "b").await];
    let long = slow.call("write", json!({"ms": 9_000, "ask": "sampling/createMessage"}));
    let after_an_edit = async {
        sleep(Duration::from_secs(1)).await;
        machine.edits.fetch_add(1, Ordering::Relaxed);
        hub.refresh(Trigger::Edit).await.unwrap();
        let next = other.call("write", json!({})).await;
        let status = hub.status();
        let states = Vec::from_iter(status.servers.iter().map(|copy| copy.server.state.name()));
        assert_eq!((states, status.running_calls()), (vec!["finishing", "ready"], 1));
        next
    };
    let (long, next) = tokio::join!(biased; long, after_an_edit);
    assert_eq!((&long.0["asked"], long.1), (&json!(SLOW), 309_000));
    assert_eq!((next.0.get("isError"), next.1), (None, 60_000));
    sleep(Duration::from_secs(1)).await;
    assert_eq!(hub.shared.pool.all().iter().filter(|copy| !copy.has_stopped()).count(), 1);
}

/// A client that notes what it is told.
#[derive(Default)]
struct Told(Mutex<Vec<String>>);

#[async_trait]
impl Listener for Told {
    fn notified(&self, method: &str, _: Value) {
        locked(&self.0).push(method.to_owned());
    }

    async fn requested(&self, _: &str, _: Value) -> Result<Value, RpcError> {
        Ok(json!({}))
    }
}

#[tokio::test(start_paused = true)]
async fn the_end_of_a_url_elicitation_reaches_its_client_after_an_edit() {
    let machine = Arc::<Machine>::default();
    let hub = hub(&machine, &in_memory(), MockConfirmer::new()).await;
    let told = Arc::<Told>::default();
    let capabilities = json!({"elicitation": {"url": {}}});
    let profile = ClientProfile { capabilities, ..ClientProfile::default() };
    let client = Client("a", hub.open(profile, SessionOptions::default(), told.clone()).await);
    let edit = async {
        sleep(Duration::from_secs(1)).await;
        machine.edits.fetch_add(1, Ordering::Relaxed);
        hub.refresh(Trigger::Edit).await.unwrap();
    };
    let page = json!({"mode": "url", "elicitationId": "1"});
    tokio::join!(biased; client.call("write", json!({"ms": 9_000, "open": page})), edit);
    assert_eq!(*locked(&told.0), ["notifications/elicitation/complete"]);
}

#[tokio::test(start_paused = true)]
async fn tools_that_were_remembered_over_a_day_ago_are_listed_at_once_and_fetched_again() {
    let documents = in_memory();
    for (hours, starts) in [(0, 1), (23, 0), (25, 1), (26, 0)] {
        let machine = Arc::new(Machine { wall_clock: hours * 3_600_000, ..Machine::default() });
        let hub = hub(&machine, &documents, MockConfirmer::new()).await;
        let client = Client::of(&hub, "a").await;
        assert_eq!(client.timed(Request::List(ListKind::Tools)).await.1, 0);
        sleep(Duration::from_secs(1)).await;
        assert_eq!(locked(&machine.starts).len(), starts, "after {hours} hours");
    }
}

#[tokio::test(start_paused = true)]
async fn a_list_that_fails_once_does_not_end_its_server() {
    let machine = Arc::<Machine>::default();
    let hub = hub(&machine, &in_memory(), MockConfirmer::new()).await;
    let client = Client::of(&hub, "a").await;
    client.call("read", json!({})).await;
    machine.refuses_next_list.store(true, Ordering::Relaxed);
    hub.shared.pool.all()[0].list_again(ListKind::Tools);
    sleep(Duration::from_secs(60)).await;
    assert!(!machine.refuses_next_list.load(Ordering::Relaxed));
    assert_eq!(client.call("read", json!({})).await.0.get("isError"), None);
    assert_eq!(locked(&machine.starts).len(), 1);
}

/// A client that takes ten seconds to give its roots.
struct SlowRoots;

#[async_trait]
impl Listener for SlowRoots {
    fn notified(&self, _: &str, _: Value) {}

    async fn requested(&self, _: &str, _: Value) -> Result<Value, RpcError> {
        sleep(Duration::from_secs(10)).await;
        Ok(json!({"roots": [{"uri": "file:///narrow"}]}))
    }
}

#[tokio::test(start_paused = true)]
async fn roots_that_come_late_replace_the_folder_that_stood_in_for_them() {
    let hub = hub(&Arc::default(), &in_memory(), MockConfirmer::new()).await;
    let profile = ClientProfile { capabilities: json!({"roots": {}}), ..ClientProfile::default() };
    let client =
        Client("a", hub.open(profile, SessionOptions::default(), Arc::new(SlowRoots)).await);
    for (uri, waited) in [("file:///here", 3_000), ("file:///narrow", 0)] {
        let (result, took) = client.call("read", json!({"ask": "roots/list"})).await;
        assert_eq!((&result["asked"]["roots"][0]["uri"], took), (&json!(uri), waited));
        sleep(Duration::from_secs(10)).await;
    }
}
