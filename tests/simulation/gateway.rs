//! The simulated world behind the Gateway's ports. Every request and answer takes time.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use clawmcp_domain::{Millis, Problem, bridge::*, openclaw::gateway::Greeting};
use clawmcp_ports::driven::{gateway::*, system::System};
use tokio::{sync::mpsc, time::sleep};

use super::{
    chats::{SESSIONS, session_of},
    world::{Connection, Shared, World},
};

/// The plugin holds a request for offers for 20 s.
const LOOK_EVERY: Duration = Duration::from_millis(100);
const LOOKS_PER_REQUEST: usize = 200;

type Answer<T> = Result<T, GatewayError>;

fn problem(cause: &str) -> Problem {
    Problem::new(cause, "Wait.")
}

impl System for Shared {
    fn now(&self) -> Millis {
        self.lock().now
    }

    fn random_token(&self) -> Result<String, Problem> {
        Ok("random".into())
    }
}

#[async_trait]
impl Dialer for Shared {
    async fn dial(&self) -> Result<Link, Problem> {
        let mut world = self.lock();
        if world.now < world.down_until {
            return Err(problem("down"));
        }
        let number = world.connected_at.len();
        let now = world.now;
        let (frames, events) = mpsc::unbounded_channel();
        world.connected_at.push(now);
        let (watched, sent) = Default::default();
        world.connection =
            Some(Connection { number, frames, watched, sent, to_skip: 0, has_skipped: false });
        let boot_id = Some(world.boot.to_string());
        Ok(Link {
            greeting: Greeting {
                protocol: 4,
                boot_id,
                clock: now,
                has_plugin: world.phone.has_plugin,
                ..Greeting::default()
            },
            gateway: Arc::new(Socket { world: self.clone(), number }),
            events: Box::new(Frames(events)),
        })
    }

    fn address(&self) -> Option<String> {
        None
    }
}

struct Frames(mpsc::UnboundedReceiver<GatewayEvent>);

#[async_trait]
impl GatewayEvents for Frames {
    async fn next(&mut self) -> Result<GatewayEvent, Problem> {
        self.0.recv().await.ok_or_else(|| problem("cut"))
    }
}

struct Socket {
    world: Shared,
    number: usize,
}

impl Socket {
    async fn travel(&self, subject: &str) -> Answer<()> {
        let delay = self.world.lock().delay(subject, 60);
        sleep(Duration::from_millis(delay)).await;
        let is_open =
            self.world.lock().connection.as_ref().is_some_and(|open| open.number == self.number);
        is_open.then_some(()).ok_or_else(|| GatewayError::Lost(problem("cut")))
    }

    /// A cut can fall before the request is carried out, or between that and the answer.
    async fn ask<T>(&self, subject: &str, carry_out: impl FnOnce(&mut World) -> T) -> Answer<T> {
        self.travel(subject).await?;
        let answer = carry_out(&mut self.world.lock());
        self.travel(subject).await.map(|()| answer)
    }
}

fn unused<T>() -> Answer<T> {
    Err(GatewayError::Unsupported(problem("not simulated")))
}

#[async_trait]
impl Gateway for Socket {
    async fn sessions(&self, _: &SessionQuery, _: Position, _: usize) -> Answer<Page<Session>> {
        let all = |world: &mut World| (0..SESSIONS.len()).map(|each| world.session(each)).collect();
        let mut items: Vec<_> = self.ask("sessions", all).await?;
        items.sort_by_key(|session| std::cmp::Reverse(session.updated_at));
        Ok(Page { items, next: None })
    }

    async fn session(&self, key: &SessionKey) -> Answer<Option<Session>> {
        self.ask(key, |world| Some(world.session(session_of(key)))).await
    }

    async fn latest_messages(&self, key: &SessionKey, limit: usize) -> Answer<Vec<Message>> {
        Ok(self.history(key, Position::default(), limit).await?.items)
    }

    async fn history(
        &self,
        key: &SessionKey,
        from: Position,
        limit: usize,
    ) -> Answer<Page<Message>> {
        let page = |world: &mut World| {
            if world.now < world.refuses_history_until {
                return Err(GatewayError::Refused(problem("busy")));
            }
            let messages = &world.transcripts[session_of(key)].messages;
            let end = messages.len().saturating_sub(from.skip);
            let next =
                (end > limit).then_some(Position { skip: from.skip + limit, is_offset: true });
            Ok(Page { items: messages[end.saturating_sub(limit)..end].to_vec(), next })
        };
        self.ask(key, page).await?
    }

    async fn send(&self, message: &Outgoing) -> Answer<Receipt> {
        let deliver = |world: &mut World| {
            world.deliver(message);
            self.world.stirred.notify_one();
        };
        self.ask(&message.text, deliver).await.map(|()| Receipt::default())
    }

    async fn watch_approvals(&self, key: &SessionKey) -> Answer<PendingApprovals> {
        let watch = |world: &mut World| {
            world.connection.as_mut().unwrap().watched.insert(key.to_string());
            let own =
                world.pending_approvals().filter(|approval| approval.session.as_ref() == Some(key));
            PendingApprovals { approvals: own.cloned().collect(), is_complete: true }
        };
        self.ask(key, watch).await
    }

    async fn broadcast_approvals(&self) -> Answer<PendingApprovals> {
        self.ask("broadcast", |_| PendingApprovals { approvals: Vec::new(), is_complete: true })
            .await
    }

    async fn linked_number(&self) -> Answer<Option<Route>> {
        self.ask("linked_number", |_| Some(Route::new("whatsapp", "+7"))).await
    }

    async fn owners(&self) -> Answer<Vec<ListedOwner>> {
        self.ask("owners", |_| Vec::new()).await
    }

    async fn offers(&self, open: &[OpenInChat], _: bool) -> Answer<Vec<Offer>> {
        self.travel("offers").await?;
        let request = {
            let phone = &mut self.world.lock().phone;
            phone.open = open.to_vec();
            phone.requests += 1;
            phone.requests
        };
        for _ in 0..LOOKS_PER_REQUEST {
            sleep(LOOK_EVERY).await;
            let phone = &self.world.lock().phone;
            if phone.requests != request || !phone.offers.is_empty() || open.is_empty() {
                break;
            }
        }
        self.ask("offered", |world| std::mem::take(&mut world.phone.offers)).await
    }

    async fn answer_command(&self, _: &OfferId, _: &str) -> Answer<()> {
        unreachable!("this owner types no command")
    }

    async fn decide(&self, offer: &OfferId, kept_for: Option<RequestId>) -> Answer<()> {
        let decide = |world: &mut World| {
            world.decide(offer, kept_for.is_some());
            self.world.stirred.notify_one();
        };
        self.ask(offer, decide).await
    }

    async fn approval(&self, id: &ApprovalId) -> Answer<Option<ApprovalUpdate>> {
        let pending =
            |world: &mut World| world.pending_approvals().find(|open| open.id == *id).cloned();
        Ok(self.ask(id, pending).await?.map(ApprovalUpdate::Requested))
    }

    async fn message(&self, key: &SessionKey, id: &MessageId, _: usize) -> Answer<Option<Message>> {
        let find = |world: &mut World| {
            world.transcripts[session_of(key)]
                .messages
                .iter()
                .rfind(|each| each.id.as_ref() == Some(id))
                .cloned()
        };
        self.ask(key, find).await
    }

    async fn messages_before(
        &self,
        _: &SessionKey,
        _: &MessageId,
        _: usize,
    ) -> Answer<Option<TranscriptPage>> {
        unused()
    }

    async fn act(&self, _: &Action) -> Answer<Receipt> {
        unused()
    }

    async fn search(&self, _: &str, _: &[SessionKey], _: usize) -> Answer<Vec<SearchHit>> {
        unused()
    }

    async fn download(
        &self,
        _: &SessionKey,
        _: &Visible<Message>,
        _: usize,
        _: usize,
    ) -> Answer<String> {
        unused()
    }

    async fn start_run(&self, _: &Run, _: &str) -> Answer<()> {
        unused()
    }

    async fn wait_for_run(&self, _: &Run) -> Answer<Option<String>> {
        unused()
    }

    async fn abort_run(&self, _: &Run) -> Answer<()> {
        unused()
    }

    async fn resolve(
        &self,
        _: ApprovalKind,
        _: &Visible<ApprovalId>,
        _: Decision,
    ) -> Answer<DecisionReceipt> {
        unused()
    }
}
