//! The Gateway's methods, with the differences between its versions hidden.

use std::time::Duration;

use async_trait::async_trait;
use clawmcp_domain::{
    Problem,
    bridge::{
        Action, Approval, ApprovalKind, ApprovalUpdate, Decision, Message, Outgoing, Session,
    },
    text::{non_blank, one_line, shorten},
};
use clawmcp_ports::gateway::{
    Gateway, GatewayError, Page, PendingApprovals, Position, Run, SessionQuery,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json, value::RawValue};

use super::{
    connection::Connection,
    media::{self, Media},
    paging::{Listing, Window},
};

const READ_LIMIT: Duration = Duration::from_secs(30);
/// A send waits for the chat service, which may be slow or limit its rate.
const SEND_LIMIT: Duration = Duration::from_secs(120);
const RUN_WAIT_MS: u64 = 3_000;
const MAX_HISTORY_WINDOW: usize = 1_000;
const MAX_SEARCH_WINDOW: usize = 100_000;

pub struct Calls {
    pub connection: Connection,
    pub methods: Vec<String>,
    pub media: Media,
}

impl Calls {
    async fn transcript_end<T: DeserializeOwned>(
        &self,
        key: &str,
        limit: usize,
    ) -> Result<Vec<T>, GatewayError> {
        let listing: Listing<T> =
            self.read("sessions.get", json!({"key": key, "limit": limit})).await?;
        Ok(listing.messages)
    }

    fn offers(&self, method: &str) -> bool {
        self.methods.iter().any(|offered| offered == method)
    }

    pub async fn read<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<T, GatewayError> {
        self.call(method, params, READ_LIMIT).await
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        mut params: Value,
        limit: Duration,
    ) -> Result<T, GatewayError> {
        // The Gateway refuses a null, and an older one any key that it does not know.
        clawmcp_domain::drop_nulls(&mut params);
        let answer = self.connection.request(method, params, limit).await?;
        let payload = answer.map_err(|refusal| self.connection.explain(method, &refusal))?;
        serde_json::from_str(payload.get()).map_err(|_| {
            let cause =
                format!("the Gateway's answer to {method} has a shape that clawmcp does not know");
            GatewayError::Refused(Problem::new(cause, "Update clawmcp."))
        })
    }

    async fn search_transcript(
        &self,
        key: &str,
        id: &str,
        mut window: usize,
    ) -> Result<Option<Message>, GatewayError> {
        loop {
            let messages = self.latest_messages(key, window).await?;
            let is_all = messages.len() < window || window >= MAX_SEARCH_WINDOW;
            let found = messages.into_iter().find(|message| message.id() == Some(id));
            if found.is_some() || is_all {
                return Ok(found);
            }
            window = (window * 4).min(MAX_SEARCH_WINDOW);
        }
    }
}

#[async_trait]
impl Gateway for Calls {
    async fn sessions(
        &self,
        query: &SessionQuery,
        from: Position,
        limit: usize,
    ) -> Result<Page<Session>, GatewayError> {
        let window = Window::new(from, limit);
        let params = json!({
            "limit": window.limit,
            "offset": window.offset,
            "search": query.search,
            "includeDerivedTitles": query.derived_titles,
            "includeLastMessage": query.last_message,
        });
        let listing: Listing<Box<RawValue>> = self.read("sessions.list", params).await?;
        let rows = listing.messages.iter().skip(window.repeated);
        Ok(Page {
            items: rows.filter_map(|row| Session::from_row(row.get())).collect(),
            next: listing.next(&window),
        })
    }

    async fn session(&self, key: &str) -> Result<Option<Session>, GatewayError> {
        #[derive(Deserialize)]
        struct Described {
            session: Option<Box<RawValue>>,
        }
        let params = json!({"key": key, "includeDerivedTitles": true, "includeLastMessage": true});
        let described: Described = self.read("sessions.describe", params).await?;
        Ok(described.session.and_then(|row| Session::from_row(row.get())))
    }

    async fn latest_messages(&self, key: &str, limit: usize) -> Result<Vec<Message>, GatewayError> {
        Ok(self.transcript_end(key, limit).await?.into_iter().map(Message).collect())
    }

    async fn latest_messages_verbatim(
        &self,
        key: &str,
        limit: usize,
    ) -> Result<Vec<Box<RawValue>>, GatewayError> {
        self.transcript_end(key, limit).await
    }

    async fn history(
        &self,
        key: &str,
        from: Position,
        limit: usize,
    ) -> Result<Page<Message>, GatewayError> {
        let window = Window::new(from, limit);
        let params = json!({"sessionKey": key, "limit": window.limit.min(MAX_HISTORY_WINDOW), "offset": window.offset});
        let listing: Listing<Value> = self.read("chat.history", params).await?;
        let fresh = listing.messages.len().saturating_sub(window.repeated);
        let window = Window { limit: window.limit.min(MAX_HISTORY_WINDOW), ..window };
        Ok(Page {
            next: listing.next(&window),
            items: listing.messages.into_iter().take(fresh).map(Message).collect(),
        })
    }

    async fn message(
        &self,
        key: &str,
        id: &str,
        window: usize,
    ) -> Result<Option<Message>, GatewayError> {
        match self
            .read::<Value>("chat.message.get", json!({"sessionKey": key, "messageId": id}))
            .await
        {
            Ok(mut answer) if answer["message"].is_object() => {
                Ok(Some(Message(answer["message"].take())))
            }
            Ok(answer) if answer["unavailableReason"] != "oversized" => Ok(None),
            Ok(_) | Err(GatewayError::Unsupported(_)) => {
                self.search_transcript(key, id, window).await
            }
            Err(error) => Err(error),
        }
    }

    async fn send(&self, message: &Outgoing) -> Result<Value, GatewayError> {
        let params = json!({
            "channel": message.route.channel,
            "to": message.route.to,
            "accountId": message.route.account,
            "threadId": message.route.thread_text(),
            "message": message.text,
            "sessionKey": message.session_key,
            "idempotencyKey": message.idempotency_key,
            "replyToId": message.reply_to,
            "buffer": message.file.as_ref().map(|file| &file.base64),
            "filename": message.file.as_ref().map(|file| &file.name),
            "contentType": message.file.as_ref().map(|file| &file.content_type),
        });
        self.call("send", params, SEND_LIMIT).await
    }

    async fn act(&self, action: &Action) -> Result<Value, GatewayError> {
        let (route, mut own) = (&action.route, action.params.clone());
        own["to"] = json!(route.to);
        let params = json!({
            "channel": route.channel,
            "accountId": route.account,
            "action": action.name,
            "params": own,
            "sessionKey": action.session_key,
            "idempotencyKey": action.idempotency_key,
            // Gateways from before that method refuse this key.
            "conversationReadOrigin": self.offers("chat.message.get").then_some("direct-operator"),
        });
        let answer: Value = self.call("message.action", params, SEND_LIMIT).await?;
        if answer["ok"] != false {
            return Ok(answer);
        }
        let cause = format!(
            "{} did not {} the message: {}",
            route.channel,
            action.name,
            shorten(&one_line(&answer.to_string()), 600)
        );
        Err(GatewayError::Refused(Problem::new(
            cause,
            "Check the id, and that this channel allows that.",
        )))
    }

    async fn search(
        &self,
        query: &str,
        keys: &[String],
        limit: usize,
    ) -> Result<Vec<Value>, GatewayError> {
        let mut answer: Value = self
            .read("sessions.search", json!({"query": query, "sessionKeys": keys, "limit": limit}))
            .await?;
        Ok(answer
            .get_mut("results")
            .and_then(Value::as_array_mut)
            .map(std::mem::take)
            .unwrap_or_default())
    }

    async fn download(
        &self,
        key: &str,
        id: &str,
        index: usize,
        max_bytes: usize,
    ) -> Result<String, GatewayError> {
        // Only the transcript itself has the paths.
        let attachments =
            self.search_transcript(key, id, 50).await?.map(|message| message.attachments());
        let mut attachment =
            attachments.and_then(|all| all.into_iter().nth(index)).unwrap_or_default();
        if let Some(artifact) = non_blank(&attachment["artifactId"]) {
            attachment = self
                .read("artifacts.download", json!({"sessionKey": key, "artifactId": artifact}))
                .await?;
        }
        let inline = non_blank(&attachment["data"]).or(non_blank(&attachment["source"]["data"]));
        let outcome = match (
            inline,
            non_blank(&attachment["media"]["path"]),
            non_blank(&attachment["url"]),
        ) {
            (Some(data), ..) => (data.len() / 4 * 3 <= max_bytes)
                .then(|| data.to_owned())
                .ok_or_else(media::too_large),
            (_, Some(path), _) => self.media.stored(key, path, max_bytes).await,
            (.., Some(url)) => self.media.at(url, max_bytes).await,
            _ => Err(media::unavailable("it is not a file that the Gateway keeps")),
        };
        outcome.map_err(GatewayError::Refused)
    }

    async fn start_run(&self, run: &Run, question: &str) -> Result<(), GatewayError> {
        let params = json!({"sessionKey": run.session_key, "message": question, "idempotencyKey": run.id, "deliver": false});
        self.read::<Value>("chat.send", params).await.map(drop)
    }

    async fn wait_for_run(&self, run: &Run) -> Result<Option<String>, GatewayError> {
        let outcome: Value =
            self.read("agent.wait", json!({"runId": run.id, "timeoutMs": RUN_WAIT_MS})).await?;
        let failed = |cause: String, remedy| Problem::new(shorten(&one_line(&cause), 600), remedy);
        match (outcome["status"].as_str(), outcome.get("terminalReply")) {
            (Some("ok"), Some(reply)) => {
                Ok(Some(reply["text"].as_str().unwrap_or_default().to_owned()))
            }
            (Some("ok"), None) => Err(GatewayError::Unsupported(failed(
                "the agent ran, but this Gateway does not return its answer".into(),
                "Read it with messages_read.",
            ))),
            (Some("timeout" | "pending"), _) if outcome["endedAt"].is_null() => Ok(None),
            _ => Err(GatewayError::Refused(failed(
                format!(
                    "the agent's run failed: {}",
                    outcome.get("error").unwrap_or(&outcome["status"])
                ),
                "See `openclaw logs`.",
            ))),
        }
    }

    async fn abort_run(&self, run: &Run) -> Result<(), GatewayError> {
        self.read::<Value>("chat.abort", json!({"sessionKey": run.session_key, "runId": run.id}))
            .await
            .map(drop)
    }

    async fn watch_approvals(&self, key: &str) -> Result<PendingApprovals, GatewayError> {
        let answer: Value = self
            .read("sessions.messages.subscribe", json!({"key": key, "includeApprovals": true}))
            .await?;
        let replay = &answer["approvalReplay"];
        let approvals =
            replay["approvals"].as_array().into_iter().flatten().filter_map(|snapshot| {
                match ApprovalUpdate::from_snapshot(
                    snapshot,
                    non_blank(&snapshot["sourceSessionKey"]).or(Some(key)),
                )? {
                    ApprovalUpdate::Requested(approval) => Some(approval),
                    ApprovalUpdate::Resolved(_) => None,
                }
            });
        Ok(PendingApprovals {
            approvals: approvals.collect(),
            is_complete: replay["truncated"] != true,
        })
    }

    async fn broadcast_approvals(&self) -> Result<Vec<Approval>, GatewayError> {
        let mut approvals = Vec::new();
        for kind in ApprovalKind::ALL {
            let listed = match self
                .read::<Value>(&format!("{}.approval.list", kind.name()), json!({}))
                .await
            {
                Err(GatewayError::Unsupported(_)) => continue,
                listed => listed?,
            };
            let entries = listed.as_array().into_iter().flatten();
            approvals.extend(entries.filter_map(|entry| Approval::from_broadcast(kind, entry)));
        }
        Ok(approvals)
    }

    async fn approval(&self, id: &str) -> Result<Option<ApprovalUpdate>, GatewayError> {
        let answer: Value = self.read("approval.get", json!({"id": id})).await?;
        Ok(ApprovalUpdate::from_snapshot(&answer["approval"], None))
    }

    async fn resolve(
        &self,
        kind: ApprovalKind,
        id: &str,
        decision: Decision,
    ) -> Result<Value, GatewayError> {
        if self.offers("approval.resolve") {
            return self
                .read("approval.resolve", json!({"id": id, "kind": kind, "decision": decision}))
                .await;
        }
        self.read(
            &format!("{}.approval.resolve", kind.name()),
            json!({"id": id, "decision": decision}),
        )
        .await
    }
}
