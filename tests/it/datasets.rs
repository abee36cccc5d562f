//! Sorting, partitioning, appending and compacting.

use crate::support::{Desk, STOPS, Table};

fn sorted_ids(desk: &Desk, dataset: &str) -> Vec<usize> {
    let mut ids: Vec<usize> = desk.column(dataset, "id").iter().map(|id| id.parse().unwrap()).collect();
    ids.sort_unstable();
    ids
}

#[test]
fn keys_nest_in_both_kinds_of_folder() {
    let desk = Desk::new();
    for (style, first) in [("hive", "kind=ferry/year=2024/month=01/quadkey=q120"), ("directory", "ferry/2024/01/q120")]
    {
        desk.run(&format!("convert stops.csv {style} --partition-type {style} --partition-by kind --partition-by month:opened --partition-by quadkey:3"));
        let files = desk.parquet_files(style);
        assert_eq!((files.len(), &files[0]), (2, &format!("{first}/part-00000.parquet")));
        assert_eq!(
            Table::read(&desk.path(style).join(&files[0])).names().contains(&"kind".into()),
            style == "directory"
        );
        desk.convert(style).assert_same(&desk.convert("stops.csv"), style);
    }
}

#[test]
fn every_layout_keeps_each_row_once_in_memory_or_spilled() {
    let desk = Desk::new();
    desk.points("points.csv", 40_000, 7);
    for (index, key) in ["group", "h3:0", "z2:6", "kdtree:9000 --partition-by group"].into_iter().enumerate() {
        let [held, spilled] = ["1GB", "1MiB"].map(|memory| {
            desk.run(&format!(
                "convert points.csv {index}-{memory} --sort hilbert --partition-by {key} --memory {memory}"
            ));
            desk.column(&format!("{index}-{memory}"), "id")
        });
        assert!(held == spilled && sorted_ids(&desk, &format!("{index}-1GB")).into_iter().eq(0..40_000), "{key}");
    }
}

#[test]
fn spatial_order_keeps_neighbours_together() {
    let desk = Desk::new();
    desk.points("points.csv", 10_000, 1);
    let longitudes: Vec<f64> =
        desk.convert("points.csv --sort hilbert").column("lon").iter().map(|text| text.parse().unwrap()).collect();
    let mean_step = longitudes.windows(2).map(|pair| (pair[0] - pair[1]).abs()).sum::<f64>() / 10_000.0;
    assert!(mean_step < 0.3, "unsorted, the step is 10 degrees, and here {mean_step}");
}

#[test]
fn files_end_at_their_limits() {
    let desk = Desk::new();
    desk.points("points.csv", 25_000, 1);
    desk.run("convert points.csv rows --partitioned --max-file-rows 10000");
    let rows: Vec<_> = desk
        .parquet_files("rows")
        .iter()
        .map(|file| Table::read(&desk.path("rows").join(file)).rows.num_rows())
        .collect();
    assert_eq!(rows, [10_000, 10_000, 5000]);
    desk.run("convert points.csv bytes --partitioned --max-file-size 400KB");
    let mut sizes: Vec<_> =
        desk.parquet_files("bytes").iter().map(|file| desk.bytes(&format!("bytes/{file}")).len()).collect();
    sizes.pop();
    assert!(!sizes.is_empty() && sizes.iter().all(|size| (380_000..=420_000).contains(size)), "{sizes:?}");
}

#[cfg(unix)]
#[test]
fn interleaved_partitions_need_few_open_files() {
    let desk = Desk::new();
    desk.points("points.csv", 1500, 300);
    let script = "ulimit -n 64; exec \"$0\" convert points.csv out --partition-by group";
    assert!(desk.program("sh").args(["-c", script, env!("CARGO_BIN_EXE_gpw")]).output().unwrap().status.success());
    assert_eq!(desk.parquet_files("out").len(), 300);
}

#[test]
fn an_unsuitable_key_stops_early() {
    let desk = Desk::new();
    desk.refuses("convert stops.csv out --partition-by month:name", &["name"]);
    desk.refuses("convert stops.csv out --partition-by name --max-partitions 2", &["--max-partitions", "kdtree"]);
    desk.write("long.csv", format!("name,lon,lat\n{},1,2\n", "x".repeat(300)));
    desk.refuses("convert long.csv out --partition-by name", &["too long"]);
}

#[test]
fn appends_at_once_land_once_even_after_compaction() {
    let desk = Desk::new();
    desk.points("points.csv", 100, 2);
    let append = |batch| format!("convert points.csv out --append --partition-by group --quiet --batch-id b{batch}");
    let running: Vec<_> = [1, 2, 3, 4, 1, 2].map(|batch| desk.gpw(&append(batch)).spawn().unwrap()).into();
    assert!(running.into_iter().all(|mut child| child.wait().unwrap().success()));
    desk.run("compact out");
    desk.run(&append(3));
    assert_eq!(desk.parquet_files("out").len(), 2);
    assert!(sorted_ids(&desk, "out").into_iter().eq((0..100).flat_map(|id| [id; 4])));
}

#[test]
fn an_append_refuses_another_layout_crs_or_schema() {
    let desk = Desk::new();
    desk.run("convert stops.csv out --partition-by kind");
    desk.refuses("convert stops.csv out --append --partition-by name", &["kind"]);
    desk.refuses("convert stops.csv out --append --to-crs EPSG:3857", &["CRS"]);
    desk.refuses("convert stops.csv out --append --add-column more=1", &["more", "--schema-change"]);
    desk.run("convert stops.csv out --append --add-column more=1 --schema-change full");
    assert_eq!(desk.convert("out").column("more").iter().filter(|value| *value == "∅").count(), 3);
}

#[test]
fn an_append_keeps_codes_out_of_a_column_of_numbers() {
    let desk = Desk::new();
    for (name, zip) in [("a", "12345"), ("b", "01234"), ("c", "NA")] {
        desk.write(&format!("{name}.csv"), format!("zip,x,y\n{zip},1,2\n"));
    }
    desk.run("convert a.csv out --append");
    desk.refuses("convert b.csv out --append", &["'01234'", "without loss"]);
    desk.run("convert c.csv out --append");
    assert_eq!(desk.column("out", "zip").len(), 2);
}

#[test]
fn replacing_partitions_keeps_the_others() {
    let desk = Desk::new();
    desk.run("convert stops.csv out --partition-by kind");
    desk.write("new.csv", format!("{}\nZoo,tram,2025-01-01,4.6,52.1\n", STOPS.lines().next().unwrap()));
    desk.run("convert new.csv out --partition-by kind --overwrite-partitions");
    assert_eq!(desk.column("out", "name"), ["Quay", "Zoo"]);
}

#[test]
fn a_table_s_statement_quotes_every_name() {
    let desk = Desk::new();
    desk.write("odd.csv", "\"a`b\"\"c\",Kind,lon,lat\n1,x,1.5,2.5\n");
    desk.run("convert odd.csv \"it's\" --partition-by Kind");
    for (dialect, parts) in [
        ("hive", ["TABLE `it's` (", "`a``b\"c` ", "PARTITIONED BY (\n  `Kind` string", "it\\'s/'"]),
        ("trino", ["TABLE \"it's\" (", "\"a`b\"\"c\" ", "partitioned_by = ARRAY['kind']", "it''s/'"]),
    ] {
        let statement = desk.run(&format!("inspect \"it's\" --ddl {dialect}"));
        assert!(parts.iter().all(|part| statement.contains(part)), "{statement}");
    }
}
