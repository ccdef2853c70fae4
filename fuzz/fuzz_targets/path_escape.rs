#![no_main]

dsh_conform_fuzz::scenario_target!(path_escape);
