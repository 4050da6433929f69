fn main() -> std::process::ExitCode {
    anchor_ls::cli::main()
}
