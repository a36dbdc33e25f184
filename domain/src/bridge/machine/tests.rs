use proptest::{collection::vec, prelude::*};
use serde_json::json;

use super::*;
use crate::bridge::{
    Approval, ApprovalUpdate, Behavior, Earlier, GatewayEvent, ListedOwner, Message, MessageEvent,
    Push, Route, TranscriptPage, TranscriptReader,
    testing::{PEERS, SHARED, World, approval, only},
};

fn world() -> World {
    World::connected(BridgeOptions::default())
}

fn open_ids(world: &World) -> Vec<String> {
    world.bridge.open_approvals(world.time()).iter().map(|open| open.id.to_string()).collect()
}

#[test]
fn on_every_channel_each_writer_gets_their_replies_whoever_has_written_since() {
    let mut world = world();
    let places = Vec::from_iter((0..PEERS.len()).map(|peer| {
        let place = world.say(peer, "hi");
        world.pass(5_000);
        place
    }));
    for place in places.repeat(2) {
        world.reply(place, "answer").unwrap();
    }
    assert_eq!(
        Vec::from_iter(world.sent.iter().map(|(peer, _)| *peer)),
        Vec::from_iter(0..PEERS.len()).repeat(2)
    );
}

#[test]
fn on_every_channel_the_owner_gets_the_prompt_and_only_their_verdict_counts() {
    for (owner, guest) in (0..PEERS.len()).step_by(2).map(|owner| (owner, owner + 1)) {
        let mut world = world();
        world.say(owner, "hi");
        world.pass(5_000);
        world.say(guest, "hi");
        world.ask_permission("abcde");
        world.ask_permission("abcde");
        assert_eq!(Vec::from_iter(world.sent.iter().map(|(peer, _)| *peer)), [owner]);
        world.pushes();
        world.say(guest, "yes abcde");
        world.say(owner, "no abcde");
        let pushes = world.pushes();
        assert_eq!(json!(pushes[0])["content"], "yes abcde");
        assert_eq!(
            pushes[1..],
            [Push::Verdict { request_id: "abcde".into(), behavior: Behavior::Deny }]
        );
    }
}

#[test]
fn a_chat_is_learnt_from_history_while_its_writer_still_has_the_route() {
    for peer in 0..PEERS.len() {
        let mut world = World::new(BridgeOptions::default());
        let earlier = world.say(peer ^ 1, "hi");
        let place = world.say(peer, "hi");
        world.pass(1);
        assert_eq!((world.reply(place, "answer"), &world.sent[0].0), (Ok(()), &peer));
        assert!(
            world.reply(earlier, "answer").unwrap_err().cause().contains("not known for certain")
        );
    }
}

#[test]
fn a_message_that_waited_is_not_given_the_later_writers_address() {
    let mut world = world();
    world.write(2, "first");
    world.write(3, "second");
    let (_, first) = world.take_turn().unwrap();
    assert_eq!(world.events()[0]["conversation"]["to"], "imessage:+1");
    assert!(world.reply(first, "answer").is_err());
}

#[test]
fn a_route_that_a_later_command_set_is_not_taken_for_the_last_writers() {
    for writer in 0..PEERS.len() {
        for (pause, is_number_known) in [(60_000, true), (1, true), (1, false)] {
            let mut world = World::new(BridgeOptions::default());
            world.linked_number.take_if(|_| !is_number_known);
            let place = world.say(writer, "hi");
            world.now += pause;
            world.command(writer ^ 1);
            world.pass(1);
            assert!(world.reply(place, "answer").is_err(), "{writer} {pause}");
            world.pass(60_000);
            world.linked_number = Some(Route::new("whatsapp", "+5"));
            let place = world.say(writer, "again");
            world.reply(place, "answer").unwrap();
            assert_eq!(world.sent, [(writer, "answer".to_owned())]);
        }
    }
}

#[test]
fn a_route_whose_origin_names_nobody_is_not_taken_for_the_writers() {
    let mut world = world();
    world.write(8, "hi");
    world.command(9);
    world.session.origin.from = Some("line-y".into());
    let (_, place) = world.take_turn().unwrap();
    assert!(world.reply(place, "answer").unwrap_err().cause().contains("not known for certain"));
}

#[test]
fn a_command_does_not_draw_the_reply_to_a_message_that_was_not_stored_yet() {
    for writer in 0..PEERS.len() {
        for (wait, is_number_known) in [(4_000, true), (4_000, false), (1, true), (1, false)] {
            let mut world = world();
            world.linked_number.take_if(|_| !is_number_known);
            world.write(writer, "hi");
            world.pass(wait);
            world.command(writer ^ 1);
            let (_, place) = world.take_turn().unwrap();
            assert!(world.reply(place, "answer").is_err(), "{writer}");
        }
    }
}

#[test]
fn a_message_to_the_linked_number_is_answered_though_it_waited() {
    let mut world = world();
    // The first read of the number fails.
    for number in [None, world.linked_number.clone()] {
        world.linked_number.clone_from(&number);
        world.write(6, "to my own number");
        world.pass(20_000);
        let (_, place) = world.take_turn().unwrap();
        assert_eq!(world.reply(place, "answer").is_ok(), number.is_some());
    }
    assert_eq!(world.sent, [(6, "answer".to_owned())]);
}

#[test]
fn a_guests_unseen_command_does_not_draw_the_reply_to_an_owner_who_is_listed() {
    for has_commanded in [false, true] {
        let mut world = World::new(BridgeOptions::default());
        world.linked_number = None;
        world.owners = vec![ListedOwner("whatsapp:+5".into())];
        let place = world.say(6, "to my own number");
        if has_commanded {
            world.command(7);
        }
        world.pass(1);
        assert_eq!(world.reply(place, "answer").is_err(), has_commanded);
        assert!(world.sent.iter().all(|(peer, _)| *peer == 6));
    }
}

#[test]
fn a_pause_between_two_waiting_messages_confirms_nothing() {
    let mut world = world();
    world.write(8, "first");
    world.write(9, "second");
    let (_, first) = world.take_turn().unwrap();
    world.session.is_busy = false;
    world.pass(900);
    let (_, second) = world.take_turn().unwrap();
    assert!(world.reply(first, "answer").is_err());
    assert_eq!((world.reply(second, "answer"), world.sent[0].0), (Ok(()), 9));
}

#[test]
fn a_send_that_names_its_chat_survives_a_respelling_and_is_refused_after_another_writer() {
    for (peer, chat) in PEERS.iter().enumerate() {
        let mut world = world();
        let place = world.say(peer, "hi");
        let to = chat.to.into();
        let named = world.named(place);
        let check = |world: &World| {
            let known = world.bridge.addressing();
            let session = &world.session;
            let target = known.target(session, &named).unwrap();
            [known.send_to(session, Some(&to), None), known.send_to(session, None, Some(&target))]
        };
        for _ in 0..2 {
            for to in check(&world) {
                world.send(to.unwrap(), "answer");
            }
        }
        assert_eq!(world.sent, vec![(peer, "answer".to_owned()); 4]);
        world.say(peer ^ 1, "hi");
        world.send(world.bridge.addressing().send_to(&world.session, None, None).unwrap(), "hi");
        assert!(check(&world).iter().all(Result::is_err), "{peer}");
    }
}

#[test]
fn the_shared_conversation_is_named_after_whom_it_reaches_now() {
    let mut world = world();
    let name = |world: &World| {
        world.bridge.addressing().routed(&world.session).unwrap().titles.display_name.clone()
    };
    let first = world.say(2, "hi");
    world.say(4, "hi");
    assert_eq!(name(&world).unwrap(), "peer 4");
    world.reply(first, "answer").unwrap();
    assert_eq!(name(&world).unwrap(), "peer 2");
    world.send_from_elsewhere(0, "hi");
    assert_eq!(name(&world), None);
    assert!(
        !json!(Vec::from_iter(world.events().iter().map(|event| &event["conversation"])))
            .to_string()
            .contains("earlier writer")
    );
}

#[test]
fn a_refused_list_or_subscription_is_said_and_asked_for_until_it_works() {
    let refusals: [fn(&Request) -> bool; 2] = [
        |request| matches!(request, Request::Subscription(_)),
        |request| matches!(request, Request::Sessions(..)),
    ];
    for refuses in refusals {
        let mut world = World::new(BridgeOptions::default());
        world.refuses = refuses;
        world.approvals = vec![approval("a", SHARED)];
        world.pass(100_000);
        assert!(world.bridge.knows_approvals() && open_ids(&world).is_empty());
        assert!(world.bridge.approval_warnings()[0].contains("being asked for again: busy"));
        world.refuses = |_| false;
        world.pass(15_000);
        assert_eq!(
            (open_ids(&world), world.bridge.approval_warnings()),
            (vec!["a".into()], vec![])
        );
    }
}

#[test]
fn an_approval_waits_for_its_channel_to_be_known_and_holds_up_nothing() {
    for (channel, expected) in [("telegram", 1), ("signal", 0)] {
        let mut world = World::connected(only(channel));
        world.say(0, "run it");
        world.write(4, "this moves the route");
        world.refuses = |request| matches!(request, Request::Inspection(..));
        let raised = Approval { created_at: Some(world.now), ..approval("a", SHARED) };
        world.give(Input::Event(GatewayEvent::Approval(ApprovalUpdate::Requested(raised))));
        assert!(
            world.bridge.wants_events()
                && world.bridge.approval_warnings()[0].contains("held back")
        );
        world.take_turn();
        world.refuses = |_| false;
        world.pass(1_000);
        assert_eq!(
            (open_ids(&world).len(), world.bridge.answerable(&"a".into()).is_ok()),
            (expected, expected == 1)
        );
    }
}

#[test]
fn a_text_that_does_not_come_holds_up_other_messages_for_three_seconds() {
    let mut world = world();
    let message = Message { id: Some("m".into()), is_cut: true, ..Message::default() };
    let event = MessageEvent { session: world.session.clone(), message, payload: None };
    let effects =
        world.bridge.handle(Input::Event(GatewayEvent::Message(Box::new(event))), world.time());
    assert_eq!(effects, [Request::WholeMessage(SHARED.into(), "m".into()).into()]);
    world.pass(2_999);
    assert!(!world.bridge.wants_events());
    world.pass(1);
    assert!(world.bridge.wants_events() && world.events()[0]["truncated"] == true);
}

#[derive(Debug, Clone)]
enum Step {
    Write(usize),
    Turn,
    Reply(usize),
    SendByRoute,
    SendFromElsewhere(usize),
    AskPermission,
    Pass(Millis),
    Cut,
}

/// Few peers at a time, so that they get in each other's way.
fn steps() -> impl Strategy<Value = Vec<Step>> {
    (0..PEERS.len() / 2, 0..PEERS.len()).prop_flat_map(|(pair, third)| {
        let peer = || proptest::sample::select(vec![pair * 2, pair * 2 + 1, third]);
        let step = prop_oneof![
            5 => peer().prop_map(Step::Write),
            6 => Just(Step::Turn),
            4 => (0..99usize).prop_map(Step::Reply),
            1 => Just(Step::SendByRoute),
            1 => peer().prop_map(Step::SendFromElsewhere),
            2 => Just(Step::AskPermission),
            2 => prop_oneof![Just(300), Just(20_000)].prop_map(Step::Pass),
            1 => Just(Step::Cut),
        ];
        vec(step, 0..40)
    })
}

/// Each text names the channel that it is for, and a reply's also its peer.
fn play(options: BridgeOptions, steps: &[Step]) -> World {
    let mut world = World::connected(options);
    let mut stored = Vec::new();
    for (step, id) in
        steps.iter().zip(('a'..='k').flat_map(|a| ('a'..='k').map(move |b| format!("aaa{a}{b}"))))
    {
        match *step {
            Step::Write(peer) => world.write(peer, &format!("<{}>", PEERS[peer].channel)),
            Step::Turn => stored.extend(world.take_turn()),
            Step::Reply(pick) => {
                if let Some(&(peer, place)) = stored.get(pick % stored.len().max(1)) {
                    let _ = world.reply(place, &format!("<{}> for {peer}", PEERS[peer].channel));
                }
            }
            Step::SendByRoute => {
                if let Ok(to) = world.bridge.addressing().send_to(&world.session, None, None) {
                    world.send(to.clone(), &format!("<{}>", to.route.channel));
                }
            }
            Step::SendFromElsewhere(peer) => {
                world.send_from_elsewhere(peer, &format!("<{}>", PEERS[peer].channel))
            }
            Step::AskPermission => world.ask_permission(&id),
            Step::Pass(length) => world.pass(length),
            Step::Cut => world.cut(),
        }
    }
    while world.take_turn().is_some() {}
    world.pass(30_000);
    world
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2_000, ..crate::seeded() })]
    #[test]
    fn a_reply_reaches_its_messages_chat_or_is_refused_and_a_prompt_reaches_only_the_owner(steps in steps()) {
        for (peer, text) in play(BridgeOptions::default(), &steps).sent {
            prop_assert!(text.split_once("> for ").is_none_or(|(_, meant)| meant == peer.to_string()), "{text} went to {peer}");
            prop_assert!(!text.starts_with("Claude Code asks") || PEERS[peer].is_owner, "a prompt went to {peer}");
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn under_a_channel_all_of_it_comes_through_and_nothing_of_another(steps in steps(), pick in 0..40usize, limit in 1..5usize) {
        let writers = Vec::from_iter(steps.iter().filter_map(|step| if let Step::Write(peer) = step { Some(*peer) } else { None }));
        let channel = PEERS[writers.get(pick % writers.len().max(1)).copied().unwrap_or(0)].channel;
        let mut world = play(only(&channel.to_uppercase()), &steps);
        let (mut read, mut messages) = (Vec::new(), world.messages());
        loop {
            let mut reader = TranscriptReader::new(&only(channel).scope, &SHARED.into(), limit).unwrap();
            reader.add(TranscriptPage { messages: messages.clone(), earlier: Earlier::Nothing }, world.bridge.addressing());
            let page = reader.finish();
            read.extend(page.messages);
            let Some(id) = page.next_before else { break };
            messages.truncate(messages.iter().position(|message| message.id.as_ref() == Some(&id)).unwrap());
        }
        let conversation = world.bridge.addressing().conversation(world.session.clone());
        let seen = json!([world.events(), world.pushes(), read, conversation, world.bridge.prompt_destination().ok()]);
        for other in PEERS.iter().filter(|peer| peer.channel != channel) {
            prop_assert!(!seen.to_string().contains(other.channel), "{seen}");
        }
        let written = writers.iter().filter(|peer| PEERS[**peer].channel == channel).count();
        let answers = |list: &serde_json::Value, key| list.as_array().unwrap().iter().filter(|item| item[key] == format!("re: <{channel}>")).count();
        prop_assert_eq!([answers(&seen[0], "text"), answers(&seen[2], "content")], [written; 2]);
    }
}
