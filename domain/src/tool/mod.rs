//! A server's tools: which are offered, and under what names.

mod arguments;
mod filter;
mod listing;
mod names;
mod paging;

pub use arguments::{arguments_from_pairs, type_name, typed_argument};
pub use filter::{ToolFilter, glob_matches};
pub use listing::{Listing, NO_ANNOTATIONS_HINT, Offer, ServerInfo, Utility, approval_mode};
pub use names::{ToolNamer, server_prefixes};
pub use paging::Pages;
