fn main() -> std::process::ExitCode {
    cuebar::cli::main()
}
