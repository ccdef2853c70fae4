//! Whether RP was on.

use super::*;

fn step() -> Event {
    ("step/start", json!({}))
}

fn sandbox(mode: &str) -> Event {
    ("sandbox/mode", json!({"mode": mode}))
}

fn typed(name: &str, arguments: Option<&str>, reply: &str) -> Vec<Event> {
    vec![
        (
            "command/run",
            json!({"commandId": "k", "name": name, "args": arguments}),
        ),
        (
            "command/done",
            json!({"commandId": "k", "kind": "success", "text": reply}),
        ),
    ]
}

/// `/rp`, its pin, and a step whose prompt holds the note.
fn locked() -> Vec<Event> {
    let prompt = note(&format!("Be kind.\n\n{}", dsh_guard::DEFAULT_NOTE));
    [
        typed("rp", Some(""), ""),
        vec![sandbox("read-only"), step(), prompt],
    ]
    .concat()
}

/// These events, and then a shell that runs.
#[track_caller]
fn shell_after(status: i32, parts: &[&[Event]], flags: &[&str]) {
    audit_log(
        status,
        json!({}),
        &[parts.concat(), vec![call("bash", json!({})), success()]].concat(),
        flags,
    );
}

#[test]
fn the_note_of_tavern_3_is_known() {
    shell_after(
        1,
        &[&[note("Tavern RP secure mode is on. Stay in character.")]],
        &[],
    );
}

#[test]
fn a_custom_switch_is_taken_from_the_description() {
    let folder = Folder::new();
    let custom = folder.write(
        "custom.toml",
        "rp.switch = { on = '/lock all', off = '/unlock' }",
    );
    let (on, off) = (
        typed("lock", Some(" all"), ""),
        typed("unlock", Some(""), ""),
    );
    shell_after(0, &[&on, &[step()]], &[]);
    shell_after(1, &[&on, &[step()]], &["--config", &custom]);
    shell_after(
        0,
        &[&on, &[step()], &off, &[step()]],
        &["--config", &custom],
    );
    shell_after(
        1,
        &[],
        &[
            "--config",
            &folder.write("always.toml", "rp.switch = 'none'"),
        ],
    );
}

#[test]
fn a_command_without_recorded_arguments_may_have_been_either() {
    shell_after(2, &[&typed("rp", None, ""), &[step()]], &[]);
    shell_after(
        0,
        &[
            &locked(),
            &typed("rp", None, ""),
            &[step(), note("Be kind.")],
        ],
        &[],
    );
}

#[test]
fn a_sandbox_that_widens_by_itself_does_not_end_rp() {
    let widened = [sandbox("danger-full-access"), step()];
    shell_after(1, &[&locked(), &widened], &[]);
    shell_after(2, &[&typed("rp", Some(""), ""), &[step()], &widened], &[]);
}

#[test]
fn the_cards_switch_ends_rp() {
    let without_note = [step(), note("Be kind.")];
    shell_after(0, &[&locked(), &without_note], &[]);
    shell_after(
        0,
        &[&locked(), &[sandbox("workspace-write")], &without_note],
        &[],
    );
    let in_mid_step = [
        sandbox("workspace-write"),
        call("write", json!({})),
        success(),
    ];
    shell_after(0, &[&locked(), &in_mid_step, &without_note], &[]);
}

#[test]
fn the_cards_switch_may_undo_the_command_before_any_step() {
    let entered = [
        vec![sandbox("read-only")],
        typed("rp", Some(""), "Roleplay mode on."),
    ]
    .concat();
    shell_after(0, &[&entered, &[sandbox("workspace-write"), step()]], &[]);
    shell_after(2, &[&entered, &[step()]], &[]);
    shell_after(
        1,
        &[
            &entered,
            &[("turn/start", json!({})), sandbox("read-only"), step()],
        ],
        &[],
    );
}

#[test]
fn a_note_that_goes_away_for_another_reason_leaves_doubt() {
    let without_note = [step(), note("Be kind.")];
    shell_after(
        2,
        &[&locked(), &[step(), note("Be kind.\n\nMy own note.")]],
        &[],
    );
    shell_after(
        2,
        &[
            &locked(),
            &[
                ("permission/preset", json!({})),
                sandbox("danger-full-access"),
            ],
            &without_note,
        ],
        &[],
    );
    shell_after(
        2,
        &[&locked(), &without_note, &[cancelled_by("hook"), step()]],
        &[],
    );
}

#[test]
fn the_users_own_read_only_mode_is_no_sign_of_rp() {
    shell_after(
        0,
        &[&[
            ("permission/preset", json!({})),
            sandbox("read-only"),
            step(),
        ]],
        &[],
    );
}

#[test]
fn an_unknown_state_in_which_nothing_forbidden_ran_is_clean() {
    let denied = [
        call("bash", json!({})),
        failure(None, "Error: no"),
        cancelled_by("hook"),
    ];
    audit_log(
        0,
        json!({}),
        &[&[sandbox("read-only")][..], &read("a.md"), &denied].concat(),
        &[],
    );
}
