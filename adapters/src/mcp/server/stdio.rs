//! The life of a server on stdin and stdout.

use std::time::Duration;

use clawmcp_domain::Problem;
use rmcp::{RoleServer, Service, ServiceExt, service::ServerInitializeError};
use tokio_util::sync::CancellationToken;

use super::{stdout::StdoutWriter, transport::CappedTransport};
use crate::platform;

/// How long calls in flight get after the end of stdin, as when requests are piped in.
pub const LAST_REPLIES: Duration = Duration::from_millis(500);

/// Serves until stdin ends, stdout closes, the parent dies or a signal comes. `alongside` starts
/// once the client has opened its session.
pub async fn serve<F: Future<Output = ()>>(
    service: impl Service<RoleServer>,
    alongside: impl FnOnce(StdoutWriter) -> F,
) -> Result<(), Problem> {
    let asked_to_stop = platform::asked_to_stop();
    let abandoned = platform::abandoned();
    let (input, output) = platform::stdio();
    let (stdout, writer) = StdoutWriter::new(output);
    tokio::select! {
        biased;
        outcome = serve_lines(service, input, stdout, alongside) => outcome,
        () = writer => Ok(()),
        () = asked_to_stop => Ok(()),
        () = abandoned => Ok(()),
    }
}

/// Serves until the input ends.
pub async fn serve_lines<F: Future<Output = ()>>(
    service: impl Service<RoleServer>,
    input: platform::Input,
    stdout: StdoutWriter,
    alongside: impl FnOnce(StdoutWriter) -> F,
) -> Result<(), Problem> {
    let input_ended = CancellationToken::new();
    let session = async {
        let outcome = match service
            .serve(CappedTransport::new(input, stdout.clone(), input_ended.clone()))
            .await
        {
            Ok(running) => {
                tokio::select! {
                    _ = running.waiting() => Ok(()),
                    () = alongside(stdout.clone()) => Ok(()),
                }
            }
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(_) => Err(Problem::new(
                "the client did not open an MCP session",
                "Start this command from an MCP client.",
            )),
        };
        let _ = tokio::time::timeout(LAST_REPLIES, stdout.write(Vec::new())).await;
        outcome
    };
    let grace_is_over = async {
        input_ended.cancelled().await;
        tokio::time::sleep(LAST_REPLIES).await;
    };
    tokio::select! {
        biased;
        outcome = session => outcome,
        () = grace_is_over => Ok(()),
    }
}
