//! What the command line needs of its own process, and of the files and texts that its arguments name.

use std::{ffi::OsString, path::Path};

use clawmcp_adapters::{config, file_roots, job, log, platform, secrets, shell, system, uploads};
use clawmcp_domain::{
    Problem, Secret,
    bridge::Upload,
    common::tail::Tail,
    openclaw::config::SecretSource,
    owner::{TargetFile, job::JobEnd},
};
use serde_json::Value;

pub fn start_log(is_verbose: bool) {
    log::start(is_verbose);
}

pub fn flush_log() {
    log::flush();
}

pub async fn finish_writes() {
    clawmcp_adapters::finish_writes().await;
}

pub fn prepare_for_children() {
    platform::prepare_for_children();
}

pub async fn asked_to_stop() {
    platform::asked_to_stop().await;
}

pub fn die_if_ctrl_c_was_pressed() {
    platform::die_if_ctrl_c_was_pressed();
}

pub async fn stdout_closed() {
    platform::stdout_closed().await;
}

pub fn folder_uri() -> Option<String> {
    system::folder_uri()
}

pub async fn run_in_shell(command: &str, input: &str) -> Result<(), Problem> {
    shell::run(command, input).await
}

pub fn parse_json5(text: &str) -> Result<Value, Problem> {
    config::parse_json5(text)
}

pub fn secret_in(path: &Path) -> Result<Secret, Problem> {
    secrets::read_file(path)
}

pub fn secret_source_in(path: &Path) -> Result<SecretSource, Problem> {
    secrets::from_flag_file(path)
}

pub async fn file_to_send(path: &Path) -> Result<Upload, Problem> {
    uploads::of_file(path).await
}

pub async fn stdin_to_send() -> Result<Option<Upload>, Problem> {
    uploads::of_stdin().await
}

pub async fn run_job(program: &OsString, arguments: &[OsString]) -> (JobEnd, Tail) {
    job::run(program, arguments).await
}

pub fn target_file(path: &str) -> TargetFile {
    file_roots::target_file(path)
}
