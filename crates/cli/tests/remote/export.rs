//! `paceline export`, and importing what it wrote.

use paceline_api::{Link, NewLink};

use crate::rig::{Rig, User};

const AWKWARD: [&str; 9] = ["=1+1", "+1", "-2", "@cmd", " =spaced ", "'=quoted", "'Tis", "a|b, \"c\"", "[\"d\"]"];

fn fill(user: &User) {
    let link = |(n, text): (usize, &str)| NewLink {
        slug: (n % 2 == 0).then(|| format!("-s{n}")),
        title: Some(if n == 0 { "\t=two\r\nlines".into() } else { text.into() }),
        tags: Some(vec![text.into()]),
        external_id: (n > 0).then(|| text.into()),
        expires_at: (n == 1).then(|| "2020-01-02T03:04:05.678Z".parse().unwrap()),
        forward_query: Some(n == 2),
        clicks: Some(n as u64),
        ..NewLink::to(format!("https://a.test/{n}?x=a,b"))
    };
    let plain = (0..120).map(|_| NewLink::to("https://plain.test"));
    user.create(AWKWARD.into_iter().enumerate().map(link).chain(plain).collect());
    assert_eq!(user.links().len(), AWKWARD.len() + 120);
}

/// Without what belongs to one server.
fn portable(user: &User) -> Vec<Link> {
    let strip = |link| Link { id: String::new(), short_url: String::new(), ..link };
    user.links().into_iter().map(strip).collect()
}

#[test]
fn no_cell_can_run_as_a_formula() {
    let rig = Rig::start();
    let user = rig.user();
    fill(&user);
    let rows = user.run("export").succeeds().rows();
    assert_eq!(rows.len(), 1 + AWKWARD.len() + 120);
    let fields = serde_json::to_value(&user.links()[0]).unwrap();
    assert!(fields.as_object().unwrap().keys().all(|field| rows[0].contains(field)));
    for cell in rows.concat() {
        assert!(!cell.starts_with(['=', '+', '-', '@', '\t', '\r', ' ']), "{cell:?}");
    }
}

#[test]
fn importing_an_export_elsewhere_gives_the_same_links() {
    let rig = Rig::start();
    let user = rig.user();
    fill(&user);
    for name in ["links.csv", "links.tsv", "links.jsonl"] {
        assert_eq!(user.run(&format!("export --out {name}")).succeeds().stdout, "");
        let elsewhere = Rig::start();
        let there = elsewhere.user();
        there.import(rig.read(name), "").succeeds();
        assert_eq!(portable(&there), portable(&user), "{name}");
        assert!(user.import(rig.read(name), "").succeeds().stderr.contains(" 0 new"));
    }
}

#[test]
fn a_refused_export_writes_nothing() {
    let rig = Rig::start();
    let user = rig.user();
    rig.admin(&format!("workspaces suspend {}", user.workspace)).succeeds();
    assert_eq!(user.run("export").fails_with("(suspended)").stdout, "");
    user.run("export --out links.csv").fails_with("(suspended)");
    assert!(rig.files().is_empty());
}
