use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::caller::{BULK, Caller, bulk, together};
use crate::node::Node;
use crate::program::{fails_saying, name, run, succeeds};

#[test]
fn a_backup_taken_under_writes_is_whole_and_serves() {
    let node = Node::start();
    let (caller, copy) = (Caller::unlimited(&node), node.database().with_file_name("copy.db"));
    caller.post(BULK, bulk("before", 0..50)).expect(200);
    let is_done = AtomicBool::new(false);
    together(2, |thread| {
        if thread == 0 {
            let backup = run(&["backup", "--database", name(&node.database()), name(&copy)]);
            is_done.store(true, Ordering::Relaxed);
            return assert!(backup.status.success(), "{backup:?}");
        }
        for number in (0..200).take_while(|_| !is_done.load(Ordering::Relaxed)) {
            caller.post(BULK, bulk(&format!("during{number}"), 0..50)).expect(200);
        }
    });
    assert_eq!(copy.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let restored = Node::start_with(&["--database", name(&copy)]);
    let caller = caller.at(&restored);
    let links = caller.all_links().len();
    assert!(links >= 50 && links.is_multiple_of(50), "{links}");
    assert_eq!(caller.me()["allowance"]["used"], links);
    assert_eq!(restored.output(), "");
    caller.get("/before-49").expect(302);
    caller.make("after");
}

#[test]
fn a_backup_put_beside_a_crashed_servers_log_is_not_corrupted_by_it() {
    let mut node = Node::start();
    let (caller, file) = (Caller::unlimited(&node), node.database());
    let (copy, log) = (file.with_file_name("copy.db"), file.with_extension("db-wal"));
    caller.make("kept");
    succeeds(&["backup", "--database", name(&file), name(&copy)]);
    caller.make("later");
    node.kill();

    std::fs::copy(&copy, &file).unwrap();
    fails_saying(&["serve", "--database", name(&file)], &["restored backup", "paceline.db-wal"]);
    std::fs::remove_file(log).unwrap();
    node.restart();
    assert_eq!([caller.get("/kept").status, caller.get("/later").status], [302, 404]);
}

#[test]
fn a_backup_that_cannot_be_made_says_why_and_harms_nothing() {
    let node = Node::start();
    let file = node.database();
    fails_saying(&["backup", "--database", name(&file), name(&file)], &["exists already"]);
    fails_saying(&["backup", "--database", name(&file), "missing/copy.db"], &["missing/copy.db", "No such file"]);
    fails_saying(&["backup", "copy.db"], &["no paceline database", "paceline.db"]);
    fails_saying(&["backup", "--database", "postgres://127.0.0.1/links", "copy.db"], &["pg_dump"]);
    Caller::unlimited(&node).make("unharmed");
}
