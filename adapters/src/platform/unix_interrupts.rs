//! Tells a key such as Ctrl-C from a signal that a program sent.

use std::{
    fs::File,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicBool, Ordering},
    },
};

use rustix::process::getpgrp;
use signal_hook::{
    consts::{SIGINT, SIGQUIT},
    iterator::{SignalsInfo, exfiltrator::WithRawSiginfo},
};

/// Linux's `si_code` for a signal from `kill`.
const SENT_BY_KILL: i32 = 0;

static WAS_INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Remembers a SIGINT from now on. Only code that handles it may call this, since it no longer ends the process.
pub(super) fn note_interrupts() {
    static NOTING: std::sync::Once = std::sync::Once::new();
    NOTING.call_once(|| drop(signal_hook::flag::register(SIGINT, WAS_INTERRUPTED.clone())));
}

/// A shell stops its script at Ctrl-C only if the command dies of that signal. After an exit code, it runs the next.
pub fn die_if_ctrl_c_was_pressed() {
    if WAS_INTERRUPTED.load(Ordering::Relaxed) && is_in_foreground() {
        let _ = signal_hook::low_level::emulate_default_handler(SIGINT);
    }
}

/// Watches who sends the two signals that a terminal has keys for.
pub(super) struct KeySignals(Option<SignalsInfo<WithRawSiginfo>>);

impl KeySignals {
    pub fn watch(listened: impl Fn(i32) -> bool) -> Self {
        if listened(SIGINT) {
            note_interrupts();
        }
        Self(
            SignalsInfo::new([SIGINT, SIGQUIT].into_iter().filter(|signal| listened(*signal))).ok(),
        )
    }

    /// Whether the terminal sent the signal that has just come. It sends it to its whole foreground group.
    pub fn is_from_terminal(&mut self, signal: i32) -> bool {
        let mut is_from_a_program = false;
        for sent in self.0.iter_mut().flat_map(SignalsInfo::pending) {
            is_from_a_program |= cfg!(target_os = "linux") && sent.si_code == SENT_BY_KILL;
        }
        [SIGINT, SIGQUIT].contains(&signal) && !is_from_a_program && is_in_foreground()
    }
}

fn is_in_foreground() -> bool {
    File::open("/dev/tty")
        .is_ok_and(|terminal| rustix::termios::tcgetpgrp(terminal) == Ok(getpgrp()))
}
