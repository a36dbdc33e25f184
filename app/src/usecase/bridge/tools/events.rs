use std::time::Duration;

use clawmcp_domain::bridge::{
    Bridge, EventFilter, EventWait,
    tools::{
        events::{Events, EventsPoll, EventsWait},
        status::{GatewayStatus, Status},
    },
};
use tokio::time::timeout;

use super::{Call, Outcome, Run};

impl Run for EventsPoll {
    async fn run(self, Call { bridge, .. }: Call<'_>) -> Outcome<Self> {
        bridge.settle(Bridge::is_caught_up).await;
        let filter = EventFilter { session: self.session_key };
        let polled = bridge.state().feed.queue.poll(self.after_cursor.0, &filter, self.limit.get());
        Ok(Events::list(polled, bridge.away()))
    }
}

impl Run for EventsWait {
    async fn run(self, Call { bridge, .. }: Call<'_>) -> Outcome<Self> {
        let mut wait =
            EventWait::new(self.after_cursor.0, EventFilter { session: self.session_key });
        let (found, ()) = tokio::join!(
            timeout(
                Duration::from_millis(self.timeout_ms.0),
                bridge.until(|state| wait.look(&mut state.feed.queue))
            ),
            bridge.settle(|state| state.connection.greeting().is_some()),
        );
        let polled = found.unwrap_or_else(|_| wait.finish(&mut bridge.state().feed.queue));
        Ok(Events::first(polled, bridge.away()))
    }
}

impl Run for GatewayStatus {
    async fn run(self, Call { bridge, caller, .. }: Call<'_>) -> Outcome<Self> {
        bridge.settle(Bridge::knows_prompt_destination).await;
        let connection = (bridge.dialer.address(), bridge.away());
        Ok(Status::of(&mut bridge.state(), &bridge.options, caller.client, connection).into())
    }
}
