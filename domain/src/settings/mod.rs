//! The decisions behind the settings page.

mod difference;
mod editor;
mod forms;
mod guard;
mod merge;
mod publish;
mod ticks;
mod tool_form;

pub use difference::{Difference, differences};
pub use editor::{masked_section, revision};
pub use forms::{Form, NewServer};
pub use guard::{PageGuard, PageRequest, Verdict};
pub use merge::{Merge, merge};
pub use publish::{GatewayConfig, Patch, PathMatch, Sharing};
pub use ticks::Ticks;
pub use tool_form::{Field, FieldKind, tool_arguments, tool_fields};
