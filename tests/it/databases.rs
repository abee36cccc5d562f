//! PostGIS, on a server of the test's own.
#![cfg(unix)]

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use arrow_schema::DataType;

use crate::support::Desk;
use crate::support::servers::{Running, start};

const PASSWORD: &str = "s3cr3t-word";

struct Database {
    client: postgres::Client,
    /// With the password.
    url: String,
    server: Running,
    _folder: tempfile::TempDir,
}

impl Database {
    fn with(sql: &str) -> Self {
        const NOBODY: u32 = 65534;
        let folder = tempfile::tempdir().unwrap();
        // PostgreSQL refuses to run as root.
        let user = Some(folder.path().metadata().unwrap().uid()).filter(|user| *user != 0).unwrap_or(NOBODY);
        std::os::unix::fs::chown(&folder, Some(user), None).unwrap();
        std::fs::write(folder.path().join("password"), PASSWORD).unwrap();
        let program = |name: &str, arguments: &str| {
            let mut command = Command::new(name);
            command.args(arguments.split(' ')).current_dir(&folder).uid(user);
            command
        };
        let made = program("initdb", "-D data -U ana -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync")
            .output();
        assert!(made.as_ref().is_ok_and(|made| made.status.success()), "./dev test installs PostgreSQL: {made:?}");
        let settings = "-D data -F -h 127.0.0.1 -c unix_socket_directories= -c timezone=Asia/Tokyo";
        let (server, port) = start(|port| program("postgres", &format!("{settings} -p {port}")));
        let url = format!("postgresql://ana:{PASSWORD}@127.0.0.1:{port}/postgres");
        let connect = |_| {
            (std::thread::sleep(Duration::from_millis(100)), postgres::Client::connect(&url, postgres::NoTls).ok()).1
        };
        let mut client = (0..600).find_map(connect).unwrap();
        client.batch_execute(&format!("CREATE EXTENSION postgis; {sql}")).unwrap();
        Self { client, url, server, _folder: folder }
    }
}

impl Drop for Database {
    /// A server that is killed leaves its children and its shared memory behind.
    fn drop(&mut self) {
        Command::new("kill").args(["-QUIT", &self.server.0.id().to_string()]).status().and(self.server.0.wait()).ok();
    }
}

#[test]
fn every_type_arrives_whole() {
    let database = Database::with(
        r#"CREATE TABLE things (price numeric(30,10), open numeric, seen timestamptz, wall timestamp, day date, tags text[],
            counts int8[], grid int4[][], doc jsonb, id uuid, raw bytea, span interval, until date, place geography(Point));
        INSERT INTO things VALUES
            (12345678901234567890.0123456789, -0.000000000001, '2024-03-01 12:00:00.123456+02', '1999-12-31 23:59:59.999999',
             '1582-01-01', '{"a,b",NULL,""}', '{9223372036854775807}', '{{1,2},{3,4}}', '{"n": 1.10, "é": [null]}',
             'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '\x00ff', '1 month 2.5 seconds', 'infinity', 'POINT(179.5 -16.25)'),
            (NULL, 1e10, NULL, NULL, NULL, '{}', NULL, NULL, 'null', NULL, NULL, NULL, '2024-01-01', NULL);
        CREATE SCHEMA "it's"; CREATE TABLE "it's"."a""b" (shape geometry(LineStringZ, 27700));
        INSERT INTO "it's"."a""b" VALUES ('SRID=27700;LINESTRING Z (1 2 3, 4 5 6)');
        CREATE TABLE prices AS SELECT n::numeric / 8 AS n FROM generate_series(1, 60000) n;
        INSERT INTO prices VALUES ('NaN');"#,
    );
    let (desk, url) = (Desk::new(), &database.url);
    let table = desk.convert(&format!("{url} --layer things"));
    let expected = [
        ("price", ["12345678901234567890.0123456789", "∅"]),
        ("open", ["-0.00000000000100000000", "10000000000.00000000000000000000"]),
        ("seen", ["2024-03-01T10:00:00.123456Z", "∅"]),
        ("wall", ["1999-12-31T23:59:59.999999", "∅"]),
        ("day", ["1582-01-01", "∅"]),
        ("tags", ["[a,b, ∅, ]", "[]"]),
        ("counts", ["[9223372036854775807]", "∅"]),
        ("grid", ["[[1,2],[3,4]]", "∅"]),
        ("doc", [r#"{"n": 1.10, "é": [null]}"#, "null"]),
        ("id", ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "∅"]),
        ("raw", ["00ff", "∅"]),
        ("span", ["P1MT2.5S", "∅"]),
        ("until", ["infinity", "2024-01-01"]),
    ];
    expected.into_iter().for_each(|(name, values)| assert_eq!(table.column(name), values, "{name}"));
    assert_eq!(
        (table.type_of("price"), table.wkt()[0].as_str()),
        (DataType::Decimal128(30, 10), "POINT (179.5 -16.25)")
    );
    assert_eq!(table.geometry()["edges"], "spherical");

    let table = desk.convert(&format!(r#"{url} --layer "it's.a\"b""#));
    assert_eq!(
        (&table.geometry()["crs"]["id"]["code"], table.wkt()),
        (&27700.into(), vec!["LINESTRING (1 2 3,4 5 6)".into()])
    );
    let prices = desk.convert(&format!("{url} --layer prices")).column("n");
    assert_eq!((prices.len(), prices[0].parse(), prices[60_000].as_str()), (60_001, Ok(0.125), "NaN"));
    desk.run(&format!("convert {url} all"));
    assert_eq!(desk.files("all").len(), 3);
}

#[test]
fn a_query_only_reads_and_a_password_is_never_repeated() {
    let mut database =
        Database::with("CREATE TABLE spots AS SELECT n, ST_Point(n, 1, 4326) AS geom FROM generate_series(1, 5) n");
    let (mut desk, url) = (Desk::new(), database.url.clone());
    assert_eq!(desk.convert(&format!("{url} --sql 'SELECT * FROM spots WHERE n > 3;'")).column("n"), ["4", "5"]);
    let fails = |desk: &Desk, rest: &str, words: &[&str]| desk.refuses(&format!("convert {rest} out.parquet"), words);
    let mut said = fails(&desk, &format!("{url} --sql 'DELETE FROM spots RETURNING *'"), &[]);
    said += &fails(&desk, &format!("{url} --sql 'SELECT 1 / (n - 4), geom FROM spots'"), &["division by zero"]);
    let mixed = "SELECT ST_SetSRID(geom, (n % 2) * 4326) FROM spots";
    said += &fails(&desk, &format!("{url}?gssencmode=disable --sql '{mixed}'"), &["row 2", "SRID 0"]);
    database.client.batch_execute("CREATE MATERIALIZED VIEW later AS TABLE spots WITH NO DATA").unwrap();
    said += &fails(&desk, &format!("{url} --layer later"), &["not been populated"]);
    said += &fails(&desk, &url.replace("-word", "-wrong"), &["password authentication failed"]);
    assert_eq!(database.client.query("SELECT FROM spots", &[]).unwrap().len(), 5);

    said += &desk.run(&format!("convert {url} spots.parquet --json"));
    said += &desk.run(&format!("inspect {url} --json"));
    let job = geoparquet_writer::Job::new(&url, desk.path("again.parquet"));
    job.save(&desk.path("job.toml")).unwrap();
    said += &job.arguments().join(" ");
    said += &String::from_utf8_lossy(&[desk.bytes("job.toml"), desk.bytes("spots.parquet")].concat());
    assert!(!said.contains("s3cr3t"), "{said}");
    desk.refuses("run job.toml", &["PGPASSWORD"]);
    desk.variables.push(("PGPASSWORD", PASSWORD.into()));
    desk.run("run job.toml");
}
