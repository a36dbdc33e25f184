//! clawmcp's own folder, and the files in it.

pub mod bookmarks;
pub mod hub_folder;
pub mod question_board;
pub mod reloads;
