use paceline_sql::Migration;

use crate::rig::{FIRST, LANE, Place, insert, numbers, on_both};

const SECOND: Migration = &["ALTER TABLE numbers ADD COLUMN name TEXT;", "UPDATE numbers SET name = 'old';"];
const BROKEN: Migration = &["DELETE FROM numbers;", "DROP TABLE missing;"];

on_both!(a_migration_is_whole_or_absent_and_has_no_way_back);

async fn a_migration_is_whole_or_absent_and_has_no_way_back(place: Place) {
    let db = place.open().await;
    db.write(LANE, |tx| insert(tx, 7)).await.unwrap();
    db.close().await;

    assert!(place.open_at(&[FIRST, SECOND, BROKEN]).await.is_err());
    let db = place.open_at(&[FIRST, SECOND]).await.unwrap();
    assert_eq!(numbers(&db).await, [7]);
    assert_eq!(db.read(LANE, |tx| tx.scalar::<String>("SELECT name FROM numbers", &[])).await.unwrap(), "old");
    db.close().await;

    let refusal = place.open_at(&[FIRST]).await.err().unwrap().to_string();
    assert!(refusal.contains("format 2") && refusal.contains("upgrade"), "{refusal}");
}
