use paceline_testkit::Postgres;
use serde_json::json;

use crate::caller::{BULK, Caller, LINKS, bulk};
use crate::node::Node;
use crate::program::{fails_saying, name, succeeds};

#[test]
#[ignore = "needs postgresql"]
fn a_copy_in_postgres_answers_as_the_file_did() {
    let origin = "--public-url=https://short.example";
    let (postgres, mut old) = (Postgres::start(), Node::start_with(&[origin]));
    let (caller, file, url) = (Caller::unlimited(&old), old.database(), postgres.url());
    caller.post(BULK, bulk("link", 0..1_500)).expect(200);
    let rich =
        json!({"url": "https://example.com/", "slug": "구글", "title": "Bücher", "tags": ["a"], "external_id": "7"});
    caller.post(LINKS, rich.clone()).expect(201);
    caller.get("/link-7").expect(302);
    let copy = ["copy-to-postgres", "--database", name(&file), &url];
    fails_saying(&copy, &["another paceline server"]);

    old.stop("TERM");
    old.restart();
    let view = |caller: &Caller| {
        let pages = ["/api/v1/me", "/api/v1/clicks", "/api/v1/links?tag=a", "/api/v1/keys", "/api/plans"];
        (caller.all_links(), pages.map(|path| caller.get(path).expect(200)))
    };
    let before = view(&caller);
    old.stop("TERM");
    assert!(succeeds(&copy).contains("1501  links"));
    fails_saying(&copy, &["used that PostgreSQL database already"]);
    fails_saying(&["copy-to-postgres", "--database", name(&file), "other.db"], &["postgres://"]);

    let new = Node::start_with(&[origin, "--database", &url]);
    let caller = caller.at(&new);
    assert!(view(&caller) == before && new.output().is_empty());
    caller.post(LINKS, rich).expect(200);
    caller.make("after");
    Caller::unlimited(&new).make("in-a-new-workspace");
}
