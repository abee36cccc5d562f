//! S3, credentials and Glue, against servers on the loopback address.
#![cfg(all(unix, feature = "cloud"))]

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::support::aws::{Aws, KEY, SECRET};
use crate::support::servers::{Request, answer, serve};
use crate::support::{Desk, Table};

const NAMES: [&str; 3] = ["Dam", "Park", "Quay"];

/// A proxy before the store, which also tells `reply` each request's number. Gives the flag that leads to it.
fn proxy(aws: &Aws, reply: impl Fn(usize, &Request, u16) -> Vec<u8> + Send + Sync + 'static) -> String {
    let (count, port) = (AtomicUsize::new(0), aws.port);
    format!("--s3-endpoint {}", serve(move |request| reply(count.fetch_add(1, SeqCst), request, port)))
}

#[test]
fn a_file_arrives_as_it_would_on_a_disk_and_reads_back() {
    let (aws, desk) = Aws::store();
    desk.run("convert stops.csv local.parquet");
    desk.run("convert stops.csv 's3://maps/a b/stops.parquet' --verify");
    assert_eq!(aws.keys(""), ["a b/stops.parquet"]);
    desk.run("convert stops.csv s3://maps/stops.parquet");
    assert_eq!(aws.get("stops.parquet"), desk.bytes("local.parquet"));
    desk.refuses("convert stops.csv s3://maps/stops.parquet", &["already exists"]);
    desk.refuses("convert s3://maps/stops.parquet s3://maps/stops.parquet --overwrite", &["a source of this job"]);
    desk.refuses("convert stops.csv s3://nowhere/stops.parquet", &["NoSuchBucket"]);
    desk.convert("s3://maps/stops.parquet").assert_same(&Table::read(&desk.path("local.parquet")), "read back");
    assert!(desk.run("inspect s3://maps/stops.parquet").contains("opened"));
    assert!(desk.run("validate s3://maps/stops.parquet").contains("3 rows"));
    aws.put("raw/stops.csv", &desk.bytes("stops.csv"));
    assert_eq!(desk.convert("s3://maps/raw/stops.csv").column("name"), ["Quay", "Park", "Dam"]);
}

#[test]
fn an_overwrite_removes_every_old_object_and_no_neighbour() {
    let (aws, desk) = Aws::store();
    desk.write("odd.csv", "name,kind,lon,lat\nPier,a/b 100%,1,2\nGate,,3,4\n");
    desk.run("convert odd.csv s3://maps/data --partition-by kind");
    assert_eq!(desk.convert("s3://maps/data --sort name").column("kind"), ["∅", "a/b 100%"]);
    // More than one page of a listing.
    (0..1010).for_each(|number| aws.put(&format!("data/kind=old/{number}.parquet"), b"old"));
    ["data2/keep.parquet", "data/notes.txt"].into_iter().for_each(|key| aws.put(key, b"mine"));
    aws.put("data/empty", b"");
    desk.refuses(
        "convert stops.csv s3://maps/data --partition-by kind --overwrite",
        &["empty", "notes.txt", "--force"],
    );
    desk.run("convert stops.csv s3://maps/data --partition-by kind --overwrite --force");
    assert_eq!((aws.column("data/", "name"), aws.keys("data/").len()), (NAMES.map(String::from).into(), 3));
    assert_eq!(aws.get("data2/keep.parquet"), b"mine");
    desk.refuses("convert stops.csv s3://maps --partition-by kind --overwrite", &["root of a bucket", "--force"]);

    desk.write("tram.csv", "name,kind,opened,lon,lat\nZoo,tram,2024-03-01,1,2\n");
    desk.run("convert tram.csv s3://maps/data --overwrite-partitions");
    assert_eq!(aws.column("data/", "name"), ["Quay", "Zoo"]);
}

#[test]
fn appends_that_race_to_make_a_dataset_all_land_once_and_compact() {
    let (aws, desk) = Aws::store();
    let append =
        |batch: usize| format!("convert stops.csv s3://maps/data --partition-by kind --append --batch-id {batch}");
    let writers: Vec<_> =
        [0, 1, 2, 3, 4, 5, 0, 1].map(|batch| desk.gpw(&append(batch)).arg("--quiet").spawn().unwrap()).into();
    assert!(writers.into_iter().all(|mut writer| writer.wait().unwrap().success()));
    let expected: Vec<String> = NAMES.iter().flat_map(|name| vec![name.to_string(); 6]).collect();
    assert_eq!((aws.column("data/", "name"), aws.keys("data/").len()), (expected.clone(), 13));
    desk.run("compact s3://maps/data");
    desk.run(&append(3));
    assert_eq!((aws.column("data/", "name"), aws.keys("data/").len()), (expected, 3));
    assert!(desk.run("validate s3://maps/data").contains("18 rows") && aws.unfinished_uploads().is_empty());
}

#[test]
fn lost_requests_and_lost_answers_change_no_byte() {
    let (aws, desk) = Aws::store();
    let wide: String = (0..110).map(|row| format!("{},{row},1\n", format!("{row}é").repeat(25_000))).collect();
    desk.write("wide.csv", format!("text,lon,lat\n{wide}"));
    desk.run("convert wide.csv local.parquet");
    // Each request fails once, in one of four ways.
    let failed = Mutex::new(std::collections::HashSet::new());
    let flaky = proxy(&aws, move |number, request, port| {
        if !failed.lock().unwrap().insert((request.head.lines().next().unwrap().to_string(), request.body.clone())) {
            return request.pass_to(port);
        }
        match number / 2 % 4 {
            0 => answer(503, ""),
            1 => Vec::new(),
            2 => (request.pass_to(port), Vec::new()).1,
            _ => Some(request.pass_to(port)).map(|whole| whole[..whole.len() - 5].into()).unwrap(),
        }
    });
    desk.run(&format!("convert wide.csv s3://maps/wide.parquet --s3-part-size 5MiB {flaky}"));
    assert!(aws.get("wide.parquet") == desk.bytes("local.parquet") && desk.bytes("local.parquet").len() > 10 << 20);
    for mode in ["append", "overwrite", "overwrite-partitions"] {
        desk.run(&format!("convert stops.csv s3://maps/data --partition-by kind --{mode} {flaky}"));
        assert_eq!(aws.column("data/", "name"), NAMES, "{mode}");
    }
}

#[test]
fn wherever_the_store_goes_away_the_dataset_is_all_old_or_all_new() {
    let (aws, desk) = Aws::store();
    desk.write("new.csv", "name,kind,opened,lon,lat\nA,bus,2024-03-01,1,2\nB,tram,2024-03-01,1,2\n");
    let mut torn = None;
    for cut in 0.. {
        let dataset = format!("s3://maps/d{cut}");
        desk.run(&format!("convert stops.csv {dataset} --partition-by kind"));
        let dying =
            proxy(&aws, move |number, request, port| if number < cut { request.pass_to(port) } else { Vec::new() });
        let line = format!("convert new.csv {dataset} --partition-by kind --overwrite --s3-retries 0 {dying}");
        let outcome = desk.gpw(&line).output().unwrap();
        let (names, said) = (
            desk.convert(&format!("{dataset} --sort name")).column("name"),
            String::from_utf8(outcome.stderr).unwrap(),
        );
        if outcome.status.success() {
            assert_eq!(aws.column(&format!("d{cut}/"), "name"), ["A", "B"]);
            break;
        }
        assert!(said.contains("does not answer") && (names == NAMES || names == ["A", "B"]), "{cut}: {names:?} {said}");
        let seen_by_others = aws.column(&format!("d{cut}/"), "name");
        assert!(names.iter().all(|name| seen_by_others.contains(name)));
        torn = torn.or((names == NAMES && seen_by_others != NAMES).then_some(cut));
    }
    // The next writer takes back what the last one left.
    let cut = torn.expect("one cut falls between two files");
    desk.run(&format!("convert stops.csv s3://maps/d{cut} --append"));
    assert_eq!(aws.column(&format!("d{cut}/"), "name"), ["Dam", "Dam", "Park", "Park", "Quay", "Quay"]);
}

#[test]
fn a_failed_or_cancelled_job_takes_back_its_uploads() {
    let (aws, desk) = Aws::store();
    let refusing = proxy(&aws, |_, request, port| match request.parameter("partNumber") {
        Some(_) if request.head.contains("tram") => answer(403, "<Code>AccessDenied</Code><Message>No.</Message>"),
        _ => request.pass_to(port),
    });
    desk.refuses(&format!("convert stops.csv s3://maps/data --partition-by kind {refusing}"), &["AccessDenied"]);
    let (uploading, parts) = std::sync::mpsc::channel();
    let stalling = proxy(&aws, move |_, request, port| {
        if request.parameter("partNumber").is_some() {
            uploading.send(()).ok();
            std::thread::sleep(std::time::Duration::from_secs(600));
        }
        request.pass_to(port)
    });
    let mut job = desk.gpw(&format!("convert stops.csv s3://maps/stops.parquet {stalling}")).spawn().unwrap();
    parts.recv().unwrap();
    desk.program("kill").args(["-INT", &job.id().to_string()]).status().unwrap();
    assert!(!job.wait().unwrap().success());
    assert_eq!((aws.keys(""), aws.unfinished_uploads()), Default::default());
}

#[test]
fn a_store_without_conditional_writes_takes_datasets_but_no_appends() {
    let (aws, desk) = Aws::store();
    let plain = proxy(&aws, |_, request, port| match request.header("if-none-match") {
        Some(_) => answer(501, "<Code>NotImplemented</Code><Message>No.</Message>"),
        None => request.pass_to(port),
    });
    desk.run(&format!("convert stops.csv s3://maps/data --partition-by kind {plain}"));
    desk.refuses(&format!("convert stops.csv s3://maps/data --append {plain}"), &["no conditional writes"]);
    desk.refuses(&format!("compact s3://maps/data {plain}"), &["no conditional writes"]);
    assert_eq!((aws.column("data/", "name"), aws.keys("").len()), (NAMES.map(String::from).into(), 3));
}

#[test]
fn the_metadata_service_is_asked_only_on_request() {
    let (mut desk, asked) = (Desk::new(), Arc::new(AtomicUsize::new(0)));
    let counter = asked.clone();
    let service = serve(move |_| (counter.fetch_add(1, SeqCst), answer(403, "")).1);
    desk.variables = vec![("AWS_EC2_METADATA_SERVICE_ENDPOINT", service.clone()), ("AWS_ENDPOINT_URL", service)];
    desk.write(
        "home/.aws/config",
        "[profile ec2]\nrole_arn = arn:aws:iam::1:role/r\ncredential_source = Ec2InstanceMetadata\n",
    );
    let line = "convert stops.csv s3://maps/stops.parquet";
    desk.refuses(line, &["AWS_ACCESS_KEY_ID", "profile 'default'", ".aws/credentials"]);
    desk.refuses(&format!("{line} --s3-profile ec2"), &["instance credentials"]);
    assert_eq!(asked.load(SeqCst), 0);
    desk.refuses(&format!("{line} --s3-instance-credentials"), &["credentials"]);
    assert!(asked.load(SeqCst) > 0);
    desk.variables.push(("AWS_ENDPOINT_URL_S3", "127.0.0.1:9000".into()));
    desk.refuses(line, &["endpoint", "not valid"]);
}

#[test]
fn a_profile_a_token_a_role_and_a_proxy_are_used_and_no_secret_is_shown() {
    let ((aws, mut desk), heads) = (Aws::moto(), Arc::new(Mutex::new(String::new())));
    let (seen, port) = (heads.clone(), aws.port);
    let watching = serve(move |request| {
        *seen.lock().unwrap() += &(request.head.clone() + &String::from_utf8_lossy(&request.body));
        if request.head.contains("denied") {
            return answer(403, format!("<Code>Bad</Code><Message>No.</Message><Request>{}</Request>", request.head));
        }
        request.pass_to(port)
    });
    desk.variables.truncate(1);
    desk.variables.push(("HTTP_PROXY", watching));
    let keys = format!("aws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\naws_session_token = dummy-token");
    desk.write("home/.aws/credentials", format!("[work]\n{keys}\n"));
    desk.write(
        "home/.aws/config",
        format!("[profile work]\nregion = eu-west-3\nendpoint_url = http://127.0.0.1:{port}\n"),
    );
    let has = |words: &[&str]| {
        let heads = std::mem::take(&mut *heads.lock().unwrap());
        assert!(words.iter().all(|word| heads.contains(word)), "{words:?} are not all in {heads}");
    };
    desk.run("convert stops.csv s3://maps/a.parquet --s3-profile work --s3-acl bucket-owner-full-control");
    has(&["x-amz-security-token: dummy-token", "/eu-west-3/s3/", "x-amz-acl: bucket-owner", "x-amz-checksum-sha256"]);
    desk.run("convert stops.csv s3://maps/b.parquet --s3-profile work --s3-role-arn arn:aws:iam::123456789012:role/maps --s3-external-id ours");
    has(&["Action=AssumeRole", "ExternalId=ours", "Credential=ASIA"]);
    let said = desk.refuses("convert stops.csv s3://maps/denied.parquet --s3-profile work", &["(Bad)"]);
    assert!(!said.contains("dummy"), "{said}");
}

#[test]
fn glue_gets_the_table_and_each_append_s_partitions() {
    let (aws, desk) = Aws::moto();
    let line = |rest: &str| format!("convert {rest} --partition-by kind --glue-table gis.stops");
    desk.refuses(&line("stops.csv s3://maps/stops"), &["gis"]);
    assert!(aws.keys("").is_empty());
    aws.glue("CreateDatabase", json!({ "DatabaseInput": { "Name": "gis" } }));
    let partitions = || {
        let found = aws.glue("GetPartitions", json!({ "DatabaseName": "gis", "TableName": "stops" }));
        let describe =
            |one: &serde_json::Value| format!("{} {}", one["Values"][0], one["StorageDescriptor"]["Location"]);
        found["Partitions"].as_array().unwrap().iter().map(describe).collect::<Vec<_>>()
    };
    desk.run(&line("stops.csv s3://maps/stops"));
    let table = &aws.glue("GetTable", json!({ "DatabaseName": "gis", "Name": "stops" }))["Table"];
    assert_eq!(table["PartitionKeys"], json!([{ "Name": "kind", "Type": "string" }]));
    assert_eq!(table["StorageDescriptor"]["Columns"][1], json!({ "Name": "opened", "Type": "date" }));

    desk.write("more.csv", "name,kind,opened,lon,lat\nA,a/b,2024-03-01,1.5,2.5\nB,tram,2024-03-01,1.5,2.5\n");
    desk.run("convert more.csv s3://maps/stops --append");
    desk.run(&line("stops.csv s3://maps/stops --append"));
    assert_eq!(partitions()[1..], [r#""tram" "s3://maps/stops/kind=tram/""#, r#""a/b" "s3://maps/stops/kind=a%2Fb/""#]);
    desk.refuses(&line("more.csv s3://maps/other"), &["already exists", "--glue-if-exists"]);
    desk.run(&line("more.csv s3://maps/other --glue-if-exists skip"));
    assert_eq!(partitions().len(), 3);
    desk.run(&line("more.csv s3://maps/other --overwrite --glue-if-exists replace"));
    assert!(partitions().len() == 2 && partitions().iter().all(|partition| partition.contains("maps/other")));
    desk.run("convert more.csv s3://maps/other --overwrite --partition-by name");
    desk.refuses("convert more.csv s3://maps/other --append --glue-table gis.stops", &["already exists"]);
}
