use crate::support::{assert_clause, guard};

#[test]
fn every_spelling_of_a_host_is_that_host() {
    let guard = guard("deny.hosts = ['Evil.test', '192.0.2.1']", &[]);
    assert_clause(
        &guard,
        "web_fetch",
        "deny.hosts",
        &[
            "https://EVIL.test.:8443/",
            "https://docs.example@evil.test",
            "https:evil.test",
            r"https:\\evil.test\a",
            "https://%65vil.test",
            "https://ｅvil。test",
            " https://ev\til.test",
            "http://3221225985",
            "http://0xc0.0.01001",
            "http://[::ffff:192.0.2.1]",
            "no address",
        ],
    );
    assert_clause(
        &guard,
        "web_fetch",
        "unstated",
        &[
            "https://evil.test@docs.example",
            "https://a.evil.test",
            "https://notevil.test",
        ],
    );
}

#[test]
fn the_narrower_host_wins() {
    let policy = "deny.hosts = ['*', '*.in.docs.example']\nask.hosts = ['*.docs.example']\nallow.hosts = ['docs.example', 'a.in.docs.example']";
    let guard = guard(policy, &[]);
    assert_clause(
        &guard,
        "web_fetch",
        "allow.hosts",
        &["https://docs.example", "https://a.in.docs.example"],
    );
    assert_clause(
        &guard,
        "web_fetch",
        "ask.hosts",
        &["https://in.docs.example"],
    );
    assert_clause(
        &guard,
        "web_fetch",
        "deny.hosts",
        &[
            "https://b.in.docs.example",
            "https://docs.example.evil.test",
            "https://xdocs.example",
        ],
    );
}
