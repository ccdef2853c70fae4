#![no_main]

dsh_conform_fuzz::scenario_target!(session_trace);
