//! The `scribal` command.

/// Pages come and go by the megabyte, and the system allocator pays for each in page faults.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Mesa's layer orders the adapters for a desktop, and prints errors on a node that has none. We choose our own.
    #[expect(unsafe_code, reason = "a Vulkan layer's only opt-out is this variable")]
    // SAFETY: the program has started no other thread yet.
    unsafe {
        std::env::set_var("NODEVICE_SELECT", "1");
    }
    scribal::cli::main()
}
