//! Each line is a frame from the Gateway, and goes all the way into the bridge's state.
#![no_main]

#[allow(dead_code)]
#[path = "../../adapters/src/gateway/frame.rs"]
mod frame;

use clawmcp_adapters::gateway::wire;
use clawmcp_domain::bridge::{
    Bridge, BridgeOptions, EventFilter, EventForm, Input, Now, ShownEvent,
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let options = BridgeOptions { claude_channel: true, ..Default::default() };
    let mut bridge = Bridge::new(options, String::new());
    let mut now = Now::default();
    let reader = bridge.feed.pushes.add_reader();
    for line in text.lines() {
        let line = clawmcp_domain::common::text::mend_surrogates(line);
        if let Ok(json) = serde_json::from_str(&line) {
            let conversation =
                wire::session(json).and_then(|row| bridge.addressing().conversation(row));
            serde_json::to_string(&conversation).unwrap();
            wire::message(json);
        }
        let parsed = frame::Frame::parse(&line);
        let event = parsed.as_ref().and_then(frame::Frame::to_event);
        if let Some((quick, _)) = frame::usual_message(&line) {
            assert_eq!(Some(quick), event, "the two readers differ");
        }
        if let (Some((id, quick)), Some(parsed)) = (frame::usual_answer(&line), parsed) {
            assert_eq!(parsed.answers(), Some(id), "the two readers differ");
            assert!(quick.trim_start().starts_with(&parsed.into_answer().unwrap()));
        }
        for input in event.map(Input::Event).into_iter().chain([Input::Tick]) {
            now.steady += 10_000;
            bridge.handle(input, now);
        }
    }
    let polled = bridge.feed.queue.poll(0, &EventFilter::default(), 1_000);
    assert!(polled.has_more || polled.next_cursor == bridge.feed.queue.newest_cursor());
    let events =
        Vec::from_iter(polled.events.into_iter().map(|event| ShownEvent(event, EventForm::Full)));
    let pushes =
        Vec::from_iter(bridge.feed.pushes.take_batch(reader).into_iter().map(|(_, push)| push));
    serde_json::to_string(&(events, pushes, bridge.open_approvals(now))).unwrap();
});
