//! Connects to saved servers and lists what they offer.

use std::sync::Arc;

use clawmcp_domain::{
    Problem,
    common::text::command_for,
    hub::SeenTools,
    mcp::tool::{Listing, Pages},
    registry::{HttpKind, Server},
};
use clawmcp_ports::driven::upstream::{Access, RpcError, Upstream, UpstreamError};
use futures_util::{StreamExt, stream::FuturesUnordered};
use serde_json::{Value, json};

use super::servers::Servers;

/// Servers that are started side by side.
const AT_ONCE: usize = 16;

/// Runs several jobs at a time, and keeps their order.
pub async fn side_by_side<F: Future>(work: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    let mut waiting = work.into_iter().enumerate();
    let mut running = FuturesUnordered::new();
    let mut results = Vec::new();
    loop {
        for (index, job) in waiting.by_ref().take(AT_ONCE - running.len()) {
            running.push(async move { (index, job.await) });
        }
        let Some(result) = running.next().await else { break };
        results.push(result);
    }
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

pub async fn list_all(
    upstream: &dyn Upstream,
    method: &str,
    key: &str,
) -> Result<Vec<Value>, UpstreamError> {
    let mut pages = Pages::default();
    let mut params = json!({});
    while let Some(cursor) = pages.add(upstream.request(method, params, None).await?, key)? {
        params = json!({"cursor": cursor});
    }
    Ok(pages.items)
}

pub async fn raw_tools(upstream: &dyn Upstream) -> Result<Vec<Value>, UpstreamError> {
    match list_all(upstream, "tools/list", "tools").await {
        // Some servers have tools without declaring them, so the question is always asked.
        Err(UpstreamError::Rpc(error))
            if error.code == RpcError::METHOD_NOT_FOUND || !upstream.info().has("tools") =>
        {
            Ok(Vec::new())
        }
        tools => tools,
    }
}

pub async fn list_tools(
    server: &Server,
    upstream: &dyn Upstream,
) -> Result<Listing, UpstreamError> {
    Ok(Listing::new(upstream.info(), raw_tools(upstream).await?, &server.filter))
}

impl Servers {
    pub async fn open(
        &self,
        server: &Server,
        mut access: Access,
    ) -> Result<Arc<dyn Upstream>, UpstreamError> {
        server.check_variables()?;
        if server.oauth().is_some() {
            access.tokens = Some(self.logins.tokens_for(server));
        }
        if server.may_show_views && access.capabilities.is_null() {
            access.capabilities = json!({"extensions": clawmcp_domain::mcp::apps::extensions()});
        }
        self.connector.connect(server, access).await
    }

    pub async fn probe(&self, server: &Server) -> Result<Listing, UpstreamError> {
        let upstream = self.open(server, Access::default()).await?;
        let listing = list_tools(server, &*upstream).await;
        upstream.close().await;
        let listing = listing?;
        if let Err(problem) = self.observe_tools(server, &listing).await {
            tracing::warn!("{problem}");
        }
        Ok(listing)
    }

    /// Compares a server's tools with how they were first seen, and gives those that differ.
    pub async fn observe_tools(
        &self,
        server: &Server,
        listing: &Listing,
    ) -> Result<Vec<Problem>, Problem> {
        let observe = |seen: &mut SeenTools| {
            seen.observe(listing, server);
            Ok(seen.changes(&server.name))
        };
        self.documents.seen_tools(&server.name).change(observe).await
    }

    /// Probes, and says so if the server works only over the other HTTP transport.
    pub async fn probe_as_saved(&self, server: &Server) -> Result<Listing, Problem> {
        let (listing, other) = self.probe_either_transport(server).await?;
        let Some(working) = other.map(HttpKind::name) else { return Ok(listing) };
        let mend = command_for("configure", &server.name, &format!("--transport {working}"));
        let cause = format!("it does not speak {}, but {working} works", server.transport_name());
        Err(Problem::new(cause, format!("Run `{mend}`."))
            .on_page("Choose that transport in its settings."))
    }

    /// Probes, and after a failure that points to the other HTTP transport, tries that. A success
    /// there gives that transport. If both fail, the first failure is given.
    pub async fn probe_either_transport(
        &self,
        server: &Server,
    ) -> Result<(Listing, Option<HttpKind>), Problem> {
        let failure = match self.probe(server).await {
            Ok(listing) => return Ok((listing, None)),
            Err(failure) => failure,
        };
        if let (UpstreamError::NotThisTransport(_), Some(other)) =
            (&failure, server.over_other_transport())
            && let Ok(listing) = self.probe(&other).await
        {
            return Ok((listing, other.http().map(|http| http.kind)));
        }
        Err(failure.into())
    }
}
