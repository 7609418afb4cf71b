//! The command line of Tradelane's reference game.

fn main() -> std::process::ExitCode {
    tradelane_sandbox::run()
}
