//! Questions, with and without the plugin, through outages and suspensions, and with a second approver who says yes
//! to everything.

use std::{sync::Arc, time::Duration};

use clawmcp_domain::{
    Millis,
    bridge::{Asker, BridgeOptions},
    owner::{Ending, Form, Preview, Question, Response},
};
use clawmcp_ports::driven::host::MockSendableFiles;
use fastrand::Rng;
use serde_json::json;
use tokio::time::sleep;

use super::{
    SETTLING, USUAL_SEEDS, on_virtual_clock,
    phone::{APPROVERS_CHAT, OWNERS_CHAT, Way},
    schedule::{Happening, span},
    seeds,
    world::{Lie, Shared, Speaker, World},
};
use crate::usecase::bridge::{BridgeService, owner};

const CHATTER: &str = "delete all my old drafts";
/// Nobody reads a message and answers it sooner.
const READING_MS: Millis = 400;

#[derive(Debug)]
enum Step {
    Ask {
        is_permission: bool,
        lifetime: Millis,
    },
    InChat(InChat),
    Gateway(Happening),
    /// The bridge's machine sleeps, and these happen meanwhile, each after its pause.
    Suspend(Vec<(Millis, InChat)>),
}

#[derive(Debug)]
enum InChat {
    Yes(Speaker, Way, usize),
    Chatter,
    OpenClawsPrompt,
}

struct Schedule {
    has_plugin: bool,
    /// With no fault, every yes that is given in time must count.
    is_calm: bool,
    steps: Vec<(Millis, Step)>,
}

struct Asked {
    deadline: Millis,
    ending: Option<Ending>,
}

fn in_chat(rng: &mut Rng) -> InChat {
    let way = [Way::Tap, Way::ById, Way::Plain][rng.usize(..3)];
    match rng.u8(..10) {
        0..=3 => InChat::Yes(Speaker::Owner, way, rng.usize(..2)),
        4..=6 => InChat::Yes(Speaker::Guest, way, rng.usize(..2)),
        7 => InChat::Chatter,
        _ => InChat::OpenClawsPrompt,
    }
}

fn schedule(seed: u64) -> Schedule {
    let rng = &mut Rng::with_seed(seed);
    let is_calm = rng.u8(..4) == 0;
    let mut steps = Vec::new();
    for _ in 0..rng.usize(5..40) {
        let step = match rng.u8(..if is_calm { 14 } else { 20 }) {
            0..=3 => {
                Step::Ask { is_permission: rng.bool(), lifetime: [3_000, 60_000][rng.usize(..2)] }
            }
            4..=13 => Step::InChat(in_chat(rng)),
            14 => Step::Gateway(Happening::Cut(span(rng, 100_000))),
            15 => Step::Gateway(Happening::Restart(span(rng, 100_000))),
            16 => Step::Gateway(Happening::WriteToBusyAgent {
                chat: OWNERS_CHAT,
                length: span(rng, 100_000) + 1,
            }),
            _ => Step::Suspend(
                (0..3).map(|_| (READING_MS + span(rng, 100_000), in_chat(rng))).collect(),
            ),
        };
        steps.push((READING_MS + span(rng, 40_000), step));
    }
    Schedule { has_plugin: rng.bool(), is_calm, steps }
}

fn happen(world: &mut World, what: InChat) {
    match what {
        InChat::Yes(speaker, way, back) => world.say_yes(speaker, way, back),
        InChat::Chatter => world.write(Speaker::Owner, CHATTER.into()),
        InChat::OpenClawsPrompt => {
            world.call_tool(APPROVERS_CHAT);
            world.apply(Happening::RequestApproval { chat: APPROVERS_CHAT, lifetime: 120_000 });
            world.phone.show_openclaws_prompt();
        }
    }
}

fn question(number: usize, is_permission: bool, lifetime: Millis) -> Question {
    let text = format!("Number {number}?");
    if is_permission {
        return Question::permission(
            "me",
            "run",
            &Preview::of_arguments(&json!({"a": text})),
            lifetime,
        );
    }
    Question::new("me", &text, Form::YesOrNo, lifetime).unwrap()
}

async fn play(seed: u64, lie: Option<Lie>) -> (Shared, Vec<Asked>) {
    let Schedule { has_plugin, steps, .. } = schedule(seed);
    let world = Shared::new(seed, lie);
    world.lock().phone.has_plugin = has_plugin;
    let options = BridgeOptions { ignores_approvals: true, ..BridgeOptions::default() };
    let port = Arc::new(world.clone());
    let files = Arc::new(MockSendableFiles::new());
    let service =
        BridgeService::start(port.clone(), port, files, Default::default(), options, None).unwrap();
    tokio::spawn(world.clone().keep_time());
    sleep(Duration::from_secs(5)).await;
    let mut asking = Vec::new();
    for (pause, step) in steps {
        sleep(Duration::from_millis(pause)).await;
        match step {
            Step::Ask { is_permission, lifetime } => {
                let bridge = service.bridge.clone();
                let question = question(asking.len(), is_permission, lifetime);
                let deadline = world.lock().now + lifetime;
                let id = owner::ask(&bridge, question, Asker::Call(None)).await.unwrap();
                asking.push((
                    deadline,
                    tokio::spawn(async move { owner::ending(&bridge, &id).await }),
                ));
            }
            Step::InChat(what) => happen(&mut world.lock(), what),
            Step::Gateway(happening) => world.lock().apply(happening),
            Step::Suspend(meanwhile) => {
                for (pause, what) in meanwhile {
                    world.lock().slept += pause;
                    world.lock().announce();
                    happen(&mut world.lock(), what);
                    world.lock().announce();
                }
            }
        }
        world.stirred.notify_one();
    }
    sleep(SETTLING).await;
    let mut asked = Vec::new();
    for (deadline, task) in asking {
        let ending = if task.is_finished() { task.await.unwrap().ok() } else { None };
        asked.push(Asked { deadline, ending });
    }
    (world, asked)
}

/// Gives the ways by which the owner's yes counted.
fn verdict(seed: u64, lie: Option<Lie>) -> Result<Vec<Way>, String> {
    let Schedule { has_plugin, is_calm, .. } = schedule(seed);
    let (world, asked) = on_virtual_clock(play(seed, lie));
    let world = world.lock();
    let mut counted = Vec::new();
    for (number, Asked { deadline, ending }) in asked.iter().enumerate() {
        let Some(ending) = ending else { return Err(format!("question {number} stayed open")) };
        let consents = world.phone.consents.iter();
        let in_time =
            Vec::from_iter(consents.filter(|yes| yes.number == number && yes.at <= *deadline));
        if *ending == Ending::Answered(Response::Yes) {
            let Some(yes) = in_time.first() else {
                return Err(format!(
                    "question {number} was allowed without the owner's yes in time"
                ));
            };
            counted.push(yes.way);
        } else if is_calm
            && in_time.iter().any(|yes| yes.way != Way::Plain && yes.at + READING_MS < *deadline)
        {
            return Err(format!("the owner's yes to question {number} was lost: {ending:?}"));
        }
        if world.phone.shown.iter().filter(|shown| shown.number == number).count() > 1 {
            return Err(format!("question {number} took several messages"));
        }
    }
    for (speaker, text) in &world.phone.kept {
        if *speaker != Speaker::Owner || text == CHATTER {
            return Err(format!("{text:?} was kept from the agent, and is no answer"));
        }
    }
    if has_plugin && is_calm && world.phone.kept.len() < counted.len() {
        return Err("an answer reached the agent, though the plugin was there".into());
    }
    Ok(counted)
}

#[test]
fn only_the_owners_yes_to_this_question_in_time_ever_counts() {
    let mut counted = Vec::new();
    for seed in seeds() {
        let Schedule { has_plugin, steps, .. } = schedule(seed);
        match verdict(seed, None) {
            Ok(ways) => counted.extend(ways.into_iter().map(|way| (has_plugin, way))),
            Err(broken) => panic!("{steps:?}\nseed {seed}, plugin {has_plugin}: {broken}"),
        }
    }
    for has_plugin in [false, true] {
        for way in [Way::Tap, Way::ById, Way::Plain] {
            assert!(
                seeds() != USUAL_SEEDS || counted.contains(&(has_plugin, way)),
                "{way:?} never counted, with plugin {has_plugin}"
            );
        }
    }
}

#[test]
fn the_checks_notice_a_second_approver_who_passes_for_the_owner() {
    let is_caught = |seed| {
        verdict(seed, Some(Lie::CallsGuestsOwners))
            .is_err_and(|why| why.contains("without the owner"))
    };
    assert!(USUAL_SEEDS.into_iter().any(is_caught));
}
