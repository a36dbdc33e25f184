fn main() -> std::process::ExitCode {
    clawmcp::run(std::env::args_os(), clawmcp::Backends::default())
}
