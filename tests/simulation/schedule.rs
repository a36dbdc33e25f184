//! What happens, and when.

use clawmcp_domain::{Millis, bridge::Scope};
use fastrand::Rng;

use super::{
    chats::{CHATS, FIRST_SHARED},
    world::Speaker,
};

#[derive(Debug)]
pub enum Step {
    Gateway(Happening),
    Send(usize),
    /// A reply to the person's message that is this far back.
    Reply(usize),
    AskPermission,
    /// The slow client reads nothing for this long.
    Stall(Millis),
}

#[derive(Debug)]
pub enum Happening {
    /// Messages are stored now, and announced after `lag`.
    Say {
        chat: usize,
        speaker: Speaker,
        count: usize,
        lag: Millis,
    },
    /// A person writes, and the message is in no event and no history for this long.
    WriteToBusyAgent {
        chat: usize,
        length: Millis,
    },
    /// An answer to the latest permission request.
    Answer {
        chat: usize,
        speaker: Speaker,
        lag: Millis,
    },
    /// One of this connection's frames comes again, this far back.
    Repeat(usize),
    /// The next frames are dropped, as for a slow reader.
    Skip(usize),
    Cut(Millis),
    Restart(Millis),
    Reset(usize),
    RefuseHistory(Millis),
    RequestApproval {
        chat: usize,
        lifetime: Millis,
    },
    ResolveApproval,
}

/// Mostly short, so that steps fall inside each other's round trips.
pub fn span(rng: &mut Rng, longest: Millis) -> Millis {
    let scale = [1, 40, 40, 600, 5_000, longest][rng.usize(..6)];
    rng.u64(..scale)
}

/// The bridge's scope, and each step with the pause before it.
pub fn from_seed(seed: u64) -> (Scope, Vec<(Millis, Step)>) {
    use Happening::*;
    let rng = &mut Rng::with_seed(seed);
    // Without these a schedule gives no excuse for a gap, so it must deliver everything.
    let is_lossy = rng.bool();
    let mut floods = usize::from(is_lossy && rng.u8(..12) == 0);
    // A few chats at a time, so that they get in each other's way.
    let pair = FIRST_SHARED + rng.usize(..(CHATS.len() - FIRST_SHARED) / 2) * 2;
    let chats = [0, 1, 2, pair, pair, pair + 1, pair + 1, rng.usize(FIRST_SHARED..CHATS.len())];
    let scope = match rng.u8(..6) {
        0 | 1 => Scope { channels: vec![CHATS[pair].channel.into()], ..Scope::default() },
        2 => Scope { conversations: vec!["*:direct:*".into()], ..Scope::default() },
        _ => Scope::default(),
    };
    let steps = (0..rng.usize(10..60)).map(|_| {
        let chat = chats[rng.usize(..chats.len())];
        let lag = span(rng, 50_000);
        let speaker = *rng.choice(CHATS[chat].speakers).unwrap();
        let step = match rng.u8(..30) {
            0..=2 => Step::Send(chat),
            24..=27 => Step::Reply(rng.usize(..6)),
            3 | 4 => Step::AskPermission,
            5 => Step::Stall(span(rng, 300_000) + 1_000),
            other => Step::Gateway(match other {
                6..=8 => Answer { chat, speaker, lag },
                9 => Repeat(rng.usize(..8)),
                10 => Skip(rng.usize(1..5)),
                11 | 12 => Cut(span(rng, 400_000)),
                13 => Restart(span(rng, 400_000)),
                14 if is_lossy && rng.bool() => Reset(chat),
                14 if is_lossy => RefuseHistory(span(rng, 60_000)),
                15 => {
                    RequestApproval { chat, lifetime: [500, 120_000, 86_400_000][rng.usize(..3)] }
                }
                28 | 29 => WriteToBusyAgent { chat, length: span(rng, 20_000) + 1 },
                16 => ResolveApproval,
                17 if floods > 0 => {
                    floods -= 1;
                    Say { chat, speaker: CHATS[chat].speakers[0], count: 2_200, lag }
                }
                _ => Say { chat, speaker, count: rng.usize(1..4), lag },
            }),
        };
        // An hour is how long a permission request lives.
        let pause = if rng.u8(..100) == 0 { 3_700_000 } else { span(rng, 100_000) };
        (pause, step)
    });
    (scope, steps.collect())
}
