//! Other products' exports, as they come.

use crate::rig::Rig;

#[test]
fn each_export_keeps_slug_title_tags_date_and_clicks() {
    let rig = Rig::start();
    for (file, expected) in [
        (
            "createdAt,domain,shortCode,shortUrl,longUrl,title,tags,visits\n\
             2024-08-15T15:03:56-04:00,,sh1,https://s.test/sh1,https://a.test/1,One,\"a|b, c\",7\n\
             2024-08-15T15:03:56-04:00,s.test,sh2,https://s.test/sh2,https://a.test/2,,\"b, c\",0\n",
            &[
                r#"sh1 https://a.test/1 "One" ["a", "b, c"] 2024-08-15T19:03:56Z 7"#,
                r#"sh2 https://a.test/2 "" ["b, c"] 2024-08-15T19:03:56Z 0"#,
            ][..],
        ),
        (
            "Short link,Destination URL,Clicks,Created at,Tags\n\
             https://dub.test/%EA%B5%AC%EA%B8%80,https://a.test/?a=1%2B2,12,2024-09-12T07:29:42.811Z,\"x, y\"\n",
            &[r#"구글 https://a.test/?a=1%2B2 "" ["x", "y"] 2024-09-12T07:29:42.811Z 12"#],
        ),
        (
            "keyword,url,title,timestamp,ip,clicks\nyo,https://a.test,Yo,2024-08-15 15:03:56,192.0.2.1,3\n",
            &[r#"yo https://a.test "Yo" [] 2024-08-15T15:03:56Z 3"#],
        ),
        ("source,target,hits\n/plug/,https://a.test,4\n", &[r#"plug https://a.test "" [] now 4"#]),
        (
            "Link,Custom Link,Date created,Title,Destination URL,Engagements,Status\n\
             https://bit.test/3aB,bit.test/sale,2020-10-26T17:20:40+0000,Sale,https://a.test,\"1,234\",Active\n\
             bit.test/3cD,,2020-10-26T17:20:40+0000,,https://b.test,5,Active\n",
            &[
                r#"3aB https://a.test "Sale" [] 2020-10-26T17:20:40Z 1234"#,
                r#"3cD https://b.test "" [] 2020-10-26T17:20:40Z 5"#,
                r#"sale https://a.test "Sale" [] 2020-10-26T17:20:40Z 0"#,
            ],
        ),
        (
            "Bitlink,Custom Bitlink,Long URL\nbit.test/same,bit.test/same,https://a.test\n",
            &[r#"same https://a.test "" [] now 0"#],
        ),
        (
            "id,createdAt,shortUrl,domain,slashtag,destination\n\
             9f,2023-01-02T03:04:05.678Z,re.test/tag,re.test,tag,https://a.test\n",
            &[r#"tag https://a.test "" [] 2023-01-02T03:04:05.678Z 0"#],
        ),
        (
            "ID,Short URL,Path,Original URL,Title,Clicks\nlnk_1,https://io.test/io1,io1,https://a.test,Io,2\n",
            &[r#"io1 https://a.test "Io" [] now 2"#],
        ),
        (
            "idString,shortURL,originalPath,originalURL,title,clicks,createdAt\n\
             lnk_2,https://io.test/io2,io2,https://a.test,Io,2,2023-01-02T03:04:05Z\n",
            &[r#"io2 https://a.test "Io" [] 2023-01-02T03:04:05Z 2"#],
        ),
    ] {
        let user = rig.user();
        user.import(file, "").succeeds();
        assert_eq!(user.described_links(), expected, "{file}");
    }
}

#[test]
fn a_domain_is_kept_only_if_the_workspace_holds_it_and_the_custom_link_is_shown() {
    let rig = Rig::start();
    let user = rig.user();
    rig.admin(&format!("domains add {} go.test", user.workspace)).succeeds();
    let file = "short_url,Custom Link,Long URL\nbit.test/x,https://GO.test/x,https://a.test\n";
    let run = user.import(file, "").succeeds();

    assert_eq!(run.rows()[0], ["short_url", "Custom Link", "Long URL", "new_short_url", "error"]);
    assert!(run.column("new_short_url")[0].contains("//go.test"), "{run:?}");
    assert!(run.stderr.contains("Dropped domains: bit.test"), "{run:?}");
    let mut domains: Vec<_> = user.links().into_iter().map(|link| link.domain).collect();
    domains.sort();
    assert_eq!(domains, [None, Some("go.test".into())]);
}

#[test]
fn a_taken_slug_fails_its_row_and_is_not_renamed() {
    let rig = Rig::start();
    rig.user().run("links create https://other.test --slug taken").succeeds();
    let user = rig.user();
    let run =
        user.import("slug,url\ntaken,https://a.test\nfree,https://b.test\n", "").fails_with("line 2: The slug `taken`");
    assert!(run.column("error")[0].starts_with("slug_taken"));
    assert_eq!(user.described_links(), [r#"free https://b.test "" [] now 0"#]);
}

#[test]
fn a_recipient_list_is_not_mistaken_for_an_export() {
    let rig = Rig::start();
    let user = rig.user();
    let file =
        "key,source,path,date,destination,image_url,link\nk,web,p,01/02/2027,Paris,https://i.test,https://a.test\n";
    user.import(file, "").succeeds();
    let link = &user.links()[0];
    assert_eq!((link.url.as_str(), link.slug.len()), ("https://a.test", 7));
}
