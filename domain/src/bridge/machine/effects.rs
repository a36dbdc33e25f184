//! What goes into the bridge's state machine, and what it asks to have done.

use std::sync::Arc;

use crate::{
    Millis, Problem,
    bridge::{
        Action, ApprovalId, ApprovalUpdate, Asker, Bookmark, ClientSign, Delivery, GatewayError,
        GatewayEvent, IdempotencyKey, ListedOwner, Message, MessageId, Offer, OfferId, OpenInChat,
        Outgoing, OwnAddresses, Page, PendingApprovals, PermissionRequest, Position,
        QuestionRecord, ReaderId, Receipt, RequestId, Session, SessionKey,
    },
    openclaw::gateway::Greeting,
    owner::Question,
};

pub type Outcome<T> = Result<T, GatewayError>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Now {
    /// Since the Unix epoch. Expiries go by this, since they pass while the machine sleeps.
    pub wall: Millis,
    /// Since any start, and never set back. Deadlines go by this.
    pub steady: Millis,
}

#[derive(Debug)]
pub enum Input {
    /// The next deadline has come. It is also the first input.
    Tick,
    /// A call needs the Gateway, so an attempt to connect should not wait for its backoff.
    ConnectionWanted,
    Connected(Greeting),
    /// An attempt failed, or the connection ended. Requests that were out get no reply.
    Disconnected(Problem),
    Event(GatewayEvent),
    Reply(Reply),
    /// A call needs to know the chats of this session.
    Inspect(SessionKey),
    Send(Outgoing),
    /// Comes for each `Effect::Send`, even after its connection has ended.
    Sent(IdempotencyKey, Outcome<Receipt>),
    PermissionRequested(PermissionRequest),
    /// A call needs the owner's chat.
    OwnerWanted,
    Ask(RequestId, Question, Asker),
    Cancel(RequestId),
    /// Ends a question, and puts this sentence in its message.
    Withdraw(RequestId, String),
    AnswerCommand(OfferId, String),
    /// Answers `Effect::ReadOthersQuestions`.
    OthersQuestions(Result<Vec<QuestionRecord>, Problem>),
    /// This process now holds its inbox, which has this bookmark unless it is new.
    InboxOpened(Option<Bookmark>),
    Delivered(Delivery),
    /// The one reader has taken the events up to this cursor. Later ones wait for it, in history if need be.
    KeepAfter(u64),
    /// What a reader's client has done, which may show that it hears pushes.
    ClientActed(ReaderId, ClientSign),
    /// This reader's last pushes have been written.
    PushesWritten(ReaderId),
    /// The process is about to end in good order.
    Closing,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Effect {
    Connect,
    /// Close the connection, and drop the requests that are out.
    Disconnect,
    Request(Request),
    Send(Arc<Outgoing>),
    /// Tell this profile's other processes of these questions, in place of the last list.
    ShareQuestions(Vec<QuestionRecord>),
    ReadOthersQuestions,
    SaveBookmark(Bookmark),
    Warn(Problem),
}

/// Which job a list of sessions is for, since two can be reading one at once.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    CatchUp,
    Survey,
}

/// Each is answered by the [`Reply`] of the same name, or else by `Reply::Done`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Request {
    Sessions(Listing, Position),
    Session(SessionKey),
    History(SessionKey, Position, usize),
    WholeMessage(SessionKey, MessageId),
    /// The session, and after that this many of its latest messages.
    Inspection(SessionKey, usize),
    Subscription(SessionKey),
    BroadcastApprovals,
    Approval(ApprovalId),
    Owners,
    OwnAddresses,
    /// Tells the plugin which questions are open, and waits for what it has to offer. The number is the reply's.
    Offers(u64, Vec<OpenInChat>),
    /// Tells the plugin for which question, if any, to keep an offered message from OpenClaw's agent.
    Decide(OfferId, Option<RequestId>),
    AnswerCommand(OfferId, String),
    /// With the message to send if the edit fails.
    Edit(Action, Option<Box<Outgoing>>),
}

#[derive(Debug)]
pub enum Reply {
    Sessions(Listing, Outcome<Page<Session>>),
    Session(Outcome<Option<Session>>),
    History(Outcome<Page<Message>>),
    WholeMessage(MessageId, Outcome<Option<Message>>),
    Inspection(SessionKey, Outcome<Option<(Session, Vec<Message>)>>),
    Subscription(SessionKey, Outcome<PendingApprovals>),
    BroadcastApprovals(Outcome<PendingApprovals>),
    Approval(ApprovalId, Outcome<Option<ApprovalUpdate>>),
    Owners(Outcome<Vec<ListedOwner>>),
    /// What could not be read is left out.
    OwnAddresses(OwnAddresses),
    Offers(u64, Outcome<Vec<Offer>>),
    EditFailed(Option<Box<Outgoing>>),
    /// Whether it worked changes nothing.
    Done,
}

impl From<Request> for Effect {
    fn from(request: Request) -> Self {
        Self::Request(request)
    }
}
