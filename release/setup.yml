# Steps that dist puts before each build.
- name: Write the completions and the manual page
  run: release/extras cargo run --locked --quiet --
  shell: bash
