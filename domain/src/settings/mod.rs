//! The decisions behind the settings page.

mod difference;
mod editor;
mod forms;
mod guard;
mod publish;
mod tool_form;

pub use difference::{Difference, differences};
pub use editor::{masked_section, revision};
pub use forms::{Form, NewServer, filter_for_ticks};
pub use guard::{PageGuard, PageRequest, Verdict};
pub use publish::{GatewayConfig, Patch, PathMatch, Sharing};
pub use tool_form::{Field, FieldKind, tool_arguments, tool_fields};
