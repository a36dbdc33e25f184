//! The saved servers: editing, probing, checking and calling them.

pub mod adding;
pub mod calling;
pub mod doctor;
pub mod probe;
pub mod servers;
