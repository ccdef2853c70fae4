use dsh_guard::{DEFAULT_NOTE, Notice, Origin, SandboxMode::*, Sessions};

fn locked_family() -> Sessions {
    let mut sessions = Sessions::default();
    sessions.open("main", Origin::User);
    sessions.open("early", Origin::Child("main"));
    sessions.bind("main", "Mira");
    sessions.open("kid", Origin::Child("main"));
    sessions.open("grandkid", Origin::Child("kid"));
    sessions.open("branch", Origin::Branch("main"));
    sessions.open("other", Origin::User);
    sessions
}

fn locked(sessions: &Sessions) -> Vec<&'static str> {
    let all = [
        "main", "early", "kid", "grandkid", "branch", "other", "unknown",
    ];
    all.into_iter()
        .filter(|id| sessions.is_locked(id))
        .collect()
}

#[test]
fn descendants_inherit_and_outlive() {
    let mut sessions = locked_family();
    assert_eq!(
        locked(&sessions),
        ["main", "early", "kid", "grandkid", "branch"]
    );
    sessions.switch("main", false);
    sessions.open("kid", Origin::Child("main"));
    assert_eq!(locked(&sessions), ["kid", "grandkid", "branch"]);
}

#[test]
fn a_branch_can_leave_but_a_child_cannot() {
    let mut sessions = locked_family();
    sessions.open("branch-of-early", Origin::Branch("early"));
    assert!(sessions.is_locked("branch-of-early"));
    for id in ["branch", "kid", "branch-of-early"] {
        sessions.switch(id, false);
    }
    assert_eq!(locked(&sessions), ["main", "early", "kid", "grandkid"]);
    assert!(!sessions.is_locked("branch-of-early"));
}

#[test]
fn a_selection_is_frozen_at_the_spawn() {
    let mut sessions = locked_family();
    sessions.bind("main", "Oswin");
    assert!(sessions.is_locked("main"));
    assert_eq!(
        ["main", "kid", "branch", "early"].map(|id| sessions.character(id)),
        [Some("Oswin"), Some("Mira"), Some("Mira"), None]
    );
}

#[test]
fn binding_changes_nothing_without_following() {
    let mut sessions = locked_family();
    sessions.settings.follow = false;
    sessions.bind("other", "Mira");
    sessions.bind("main", "Mira");
    assert_eq!(
        (sessions.is_locked("main"), sessions.is_locked("other")),
        (true, false)
    );
}

#[test]
fn the_sandbox_is_pinned_and_restored_once() {
    let mut sessions = locked_family();
    assert_eq!(
        sessions.settle_sandbox("main", WorkspaceWrite),
        Some(ReadOnly)
    );
    assert_eq!(sessions.settle_sandbox("main", ReadOnly), None);
    assert_eq!(
        sessions.settle_sandbox("main", DangerFullAccess),
        Some(ReadOnly)
    );
    sessions.switch("main", false);
    assert_eq!(
        sessions.settle_sandbox("main", ReadOnly),
        Some(WorkspaceWrite)
    );
    assert_eq!(sessions.settle_sandbox("main", DangerFullAccess), None);
}

#[test]
fn a_notice_goes_to_the_outermost_session_in_rp() {
    let mut sessions = locked_family();
    let notice = Notice {
        tool: "bash".into(),
        clause: "rp.terminal",
    };
    sessions.record_denial("grandkid", notice.clone());
    assert_eq!(
        ["main", "kid", "grandkid"].map(|id| sessions.notice(id)),
        [Some(&notice), None, None]
    );
}

#[test]
fn only_a_locked_session_has_the_note() {
    let sessions = locked_family();
    assert_eq!(
        [sessions.note("kid"), sessions.note("other")],
        [DEFAULT_NOTE, ""]
    );
}

#[test]
fn stored_state_comes_back_and_a_cycle_in_it_ends() {
    let stored = serde_json::to_string(locked_family().get("kid").unwrap()).unwrap();
    let mut sessions = Sessions::default();
    sessions.restore("main", serde_json::from_str(&stored).unwrap());
    assert_eq!(locked(&sessions), ["main"]);
}
