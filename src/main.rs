//! The `scribal` command.

/// Pages come and go by the megabyte, and the system allocator pays for each in page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    scribal::cli::main()
}
