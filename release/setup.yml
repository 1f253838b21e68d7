# Steps that dist puts before each build.
- name: Update Rust
  run: rustup update stable --no-self-update
  shell: bash
- name: Write the completions and the manual page
  run: release/extras cargo run --locked --quiet --
  shell: bash
