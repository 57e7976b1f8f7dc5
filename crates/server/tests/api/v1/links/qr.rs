use serde_json::json;

use crate::rig::{TestApp, link_path, on_both, text};

on_both!(a_qr_code_scans_as_the_short_url);

/// Modules of light border, which scanners need.
const QUIET_ZONE: usize = 4;

async fn a_qr_code_scans_as_the_short_url(app: &TestApp) {
    let key = app.key().await;
    let longest_host = vec!["x".repeat(62); 4].join(".");
    app.add_domain(&key, &longest_host).await.expect(201);
    for fields in [json!({}), json!({"slug": "𠀀".repeat(190), "domain": longest_host})] {
        let link = key.link(fields).await;
        let image = key.get(&format!("{}/qr.svg", link_path(&link))).await;
        assert_eq!((image.status, image.header("content-type")), (200, Some("image/svg+xml")));
        assert_eq!(scan(&image.text), text(&link["short_url"]));
    }
}

/// Each dark module is a square that starts with a move to `Mx,y`.
fn scan(svg: &str) -> String {
    let corner = |square: &str| {
        let (x, y) = square.split_once('h')?.0.split_once(',')?;
        Some((x.parse::<usize>().ok()? - QUIET_ZONE, y.parse::<usize>().ok()? - QUIET_ZONE))
    };
    let dark: std::collections::HashSet<_> = svg.split('M').filter_map(corner).collect();
    let size = dark.iter().map(|(x, _)| x + 1).max().unwrap();
    rqrr::Grid::new(rqrr::SimpleGrid::from_func(size, |x, y| dark.contains(&(x, y)))).decode().unwrap().1
}
