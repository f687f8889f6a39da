use std::process::ExitCode;

fn main() -> ExitCode {
    volwarden::cli::main()
}
