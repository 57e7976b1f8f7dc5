//! The server is killed at random under mixed writes. Set `PACELINE_TEST_SEED` to try other moments and mixes.

use std::collections::HashMap;
use std::time::Duration;

use paceline_testkit::Postgres;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::caller::{Answer, BULK, Caller, LINKS, bulk, link, text};
use crate::node::Node;

const KILLS: usize = 10;

/// Each live link's destination, by slug.
type Links = HashMap<String, String>;

/// One caller's own links. Two writers share each workspace.
struct Writer {
    name: String,
    caller: Caller,
    random: StdRng,
    writes: usize,
    acknowledged: State,
    /// What the write that was cut off would have made of it.
    in_doubt: State,
    ids: HashMap<String, String>,
}

#[derive(Clone, Default)]
struct State {
    links: Links,
    ever_made: usize,
}

impl Writer {
    fn write_until_cut_off(&mut self) {
        loop {
            let (method, path, body) = self.next_write();
            let Ok(answer) = Answer::to(self.caller.request(method, &path, body)) else { return };
            assert!(matches!(answer.status, 200 | 201 | 204), "{answer:?}");
            self.acknowledged = self.in_doubt.clone();
        }
    }

    fn next_write(&mut self) -> (&'static str, String, Value) {
        self.writes += 1;
        self.in_doubt = self.acknowledged.clone();
        let name = format!("{}-{}", self.name, self.writes);
        let old = self.ids.keys().filter(|slug| self.in_doubt.links.contains_key(*slug)).min().cloned();
        match (self.random.random_range(0..4), old) {
            (0, Some(slug)) => {
                self.in_doubt.links.remove(&slug);
                ("DELETE", format!("{LINKS}/{}", self.ids[&slug]), Value::Null)
            }
            (1, Some(slug)) => {
                let url = link(&name)["url"].take();
                self.in_doubt.links.insert(slug.clone(), text(&url).to_owned());
                ("PATCH", format!("{LINKS}/{}", self.ids[&slug]), json!({"url": url}))
            }
            (2, _) => {
                let body = bulk(&name, 0..self.random.random_range(2..120));
                body["links"].as_array().unwrap().iter().for_each(|link| self.in_doubt.add(link));
                ("POST", BULK.to_owned(), body)
            }
            _ => {
                self.in_doubt.add(&link(&name));
                ("POST", LINKS.to_owned(), link(&name))
            }
        }
    }

    /// Expects every acknowledged write, and all or nothing of the last. Returns how many links it has ever made.
    fn audit(&mut self, workspace_links: &[Value]) -> usize {
        let mut found = State::default();
        for link in workspace_links.iter().filter(|link| text(&link["slug"]).starts_with(&self.name)) {
            found.add(link);
            self.ids.insert(text(&link["slug"]).to_owned(), text(&link["id"]).to_owned());
        }
        if found.links == self.in_doubt.links {
            self.acknowledged = self.in_doubt.clone();
        }
        assert!(found.links == self.acknowledged.links, "{} lost a write or has half of one", self.name);
        self.acknowledged.ever_made
    }
}

impl State {
    fn add(&mut self, link: &Value) {
        self.links.insert(text(&link["slug"]).to_owned(), text(&link["url"]).to_owned());
        self.ever_made += 1;
    }
}

/// `settle` waits until nothing that the killed server began can still commit.
fn kill_at_random(mut node: Node, settle: impl Fn()) {
    let seed = std::env::var("PACELINE_TEST_SEED").map_or(2027, |seed| seed.parse().unwrap());
    let mut random = StdRng::seed_from_u64(seed);
    let mut workspaces = ["a", "b"].map(|workspace| {
        let caller = Caller::unlimited(&node);
        ["x", "y"].map(|writer| Writer {
            name: format!("{workspace}{writer}"),
            caller: caller.clone(),
            random: StdRng::from_rng(&mut random),
            writes: 0,
            acknowledged: State::default(),
            in_doubt: State::default(),
            ids: HashMap::new(),
        })
    });
    let (mut kills, mut made) = (0, 0);
    // A busy machine needs more rounds to get as far.
    while kills < KILLS || made < 1_000 {
        std::thread::scope(|scope| {
            for writer in workspaces.iter_mut().flatten() {
                scope.spawn(|| writer.write_until_cut_off());
            }
            std::thread::sleep(Duration::from_millis(random.random_range(10..300)));
            node.kill();
        });
        settle();
        node.restart();
        (kills, made) = (kills + 1, 0);
        for writers in &mut workspaces {
            let links = writers[0].caller.all_links();
            let ever_made: usize = writers.iter_mut().map(|writer| writer.audit(&links)).sum();
            assert_eq!(writers[0].caller.me()["allowance"]["used"], ever_made);
            made += ever_made;
        }
        assert!(kills < 20 * KILLS, "the writers got nowhere");
    }
}

#[test]
fn sqlite_keeps_every_acknowledged_write() {
    kill_at_random(Node::start(), || ());
}

#[test]
#[ignore = "needs postgresql"]
fn postgres_keeps_every_acknowledged_write() {
    let postgres = Postgres::start();
    let sessions = "SELECT COUNT(*) FROM pg_stat_activity WHERE application_name = 'paceline'";
    let settle = || assert!(paceline_testkit::eventually(|| Postgres::query(&postgres.url(), sessions) == "0"));
    kill_at_random(Node::start_with(&["--database", &postgres.url()]), settle);
}
