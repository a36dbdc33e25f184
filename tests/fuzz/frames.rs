//! Each line is a frame from the Gateway, and goes all the way into the bridge's state.
#![no_main]

#[allow(dead_code)]
#[path = "../../adapters/src/gateway/frame.rs"]
mod frame;

use clawmcp_domain::bridge::{BridgeOptions, BridgeState, Session};
use clawmcp_ports::gateway::GatewayEvent;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut state = BridgeState::new(&BridgeOptions { claude_channel: true, ..Default::default() });
    for line in text.lines() {
        let line = frame::mend_surrogates(line);
        let _ = Session::from_row(&line).map(|session| session.conversation());
        let parsed = frame::Frame::parse(&line);
        let event = parsed.as_ref().and_then(frame::Frame::to_event);
        if let Some((quick, _)) = frame::usual_message(&line) {
            assert_eq!(
                format!("{:?}", Some(quick)),
                format!("{event:?}"),
                "the two readers differ"
            );
        }
        match event {
            Some(GatewayEvent::Message(event)) => {
                event.message.compact();
                state.receive_message(*event, 1);
            }
            Some(GatewayEvent::Approval(update)) => state.receive_approval(update, 1),
            _ => drop(parsed.map(frame::Frame::into_answer)),
        }
    }
    assert_eq!(state.poll(0, None, 1_000).next_cursor, state.newest_cursor());
    serde_json::to_string(&(state.take_pushes(), state.open_approvals(1), state.status())).unwrap();
});
