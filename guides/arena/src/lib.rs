pub mod pilot;
pub mod referee;
pub mod rules;
