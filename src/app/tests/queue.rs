//! Several jobs: failing, cancelling, and keeping out of each other's way.

use std::fs;

use eframe::egui::{Key, Modifiers};
use geoparquet_writer::{Error, Job};
use tempfile::tempdir;

use super::{STOPS, User, file, points, rows_in};
use crate::state::queue::Status;

#[test]
fn a_cancelled_job_leaves_nothing() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "data/many.csv", points(400_000))]);
    user.control("Convert").click_accesskit();
    user.waits_until(|window| window.state.queue.running().is_some()).clicks("Cancel").sees("Cancelled: many");
    assert!(matches!(user.state().queue.entries[0].status, Status::Failed(Error::Cancelled)));
    assert_eq!(fs::read_dir(folder.path().join("data")).unwrap().count(), 1);
}

#[test]
fn a_failure_does_not_stop_the_queue_and_can_be_cured() {
    let folder = tempdir().unwrap();
    let bad = points(300_000) + "x,nowhere,4\n";
    let sources =
        [("a.csv", STOPS), ("bad.csv", &bad), ("c.csv", STOPS)].map(|(name, text)| file(folder.path(), name, text));
    let mut user = User::opens(folder.path(), &sources);
    user.clicks("Convert").sees("Failed: bad").sees("line 300002");
    user.sees("2 outputs are saved");
    assert_eq!(["a", "c"].map(|name| rows_in(folder.path().join(format!("parquet/{name}.parquet")))), [3, 3]);
    user.clicks("Try again")
        .sees("Failed: bad")
        .clicks("Edit this job")
        .clicks("Skip the rows that cannot be read")
        .clicks("Convert")
        .sees("1 skipped");
    assert_eq!(rows_in(folder.path().join("parquet/bad.parquet")), 300_000);
    assert!(user.state().queue.entries.iter().all(|entry| matches!(entry.status, Status::Done(_))));
}

#[test]
fn a_failed_job_is_mended_without_disturbing_the_next() {
    let folder = tempdir().unwrap();
    let bad = file(folder.path(), "bad.csv", points(300_000) + "x,nowhere,4\n");
    let (mut user, next) = (User::opens(folder.path(), &[bad]), file(folder.path(), "next.csv", STOPS));
    user.clicks("Convert").state().open_paths(vec![next.clone()]);
    user.waits().clicks("Job bad: failed").clicks("Edit this job").sees("Close the open sources?").clicks("Cancel");
    user.clicks("Skip bad rows and try again").sees("1 skipped");
    assert_eq!(rows_in(folder.path().join("bad.parquet")), 300_000);
    assert_eq!(user.state().one_job().unwrap(), Job::new(next, folder.path().join("next.parquet")));
    user.clicks("Edit this job").clicks("Close them and edit").sees("Source bad.csv");
    assert!(user.state().is_on("skip-bad-rows"));
}

#[test]
fn a_failed_overwrite_is_not_tried_again_unasked() {
    let folder = tempdir().unwrap();
    let old = file(folder.path(), "bad.parquet", "old");
    let mut user = User::opens(folder.path(), &[file(folder.path(), "bad.csv", points(300_000) + "x,nowhere,4\n")]);
    user.clicks("overwrite it").clicks("Convert").clicks("Overwrite").sees("Failed: bad");
    assert!(!user.state().queue.entries[0].can_try_again());
    assert!(!user.clicks("Edit this job").can("Convert") && fs::read(old).unwrap() == b"old");
}

#[test]
fn one_source_s_job_never_replaces_another_source() {
    let folder = tempdir().unwrap();
    let (table, parquet) = (file(folder.path(), "stops.csv", STOPS), folder.path().join("parks.parquet"));
    geoparquet_writer::convert(&Job::new(&table, &parquet), &Default::default()).unwrap();
    let (before, other) = (fs::read(&parquet).unwrap(), file(folder.path(), "parks.csv", "lon,lat\n1,2\n"));
    let mut user = User::opens(folder.path(), &[other, parquet.clone()]);
    user.types("Save to", folder.path().to_str().unwrap()).clicks("Overwrite existing").clicks("Convert");
    user.sees("is never replaced");
    assert!(user.state().dialog.is_none() && fs::read(&parquet).unwrap() == before);
}

#[test]
fn a_queued_job_replaces_only_what_was_agreed_to() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "stops.csv", STOPS)]);
    user.clicks("Partitioned dataset").clicks("Convert").clicks("Overwrite existing").clicks("Convert");
    let latecomer = file(folder.path(), "stops/thesis.docx", "years of work");
    user.clicks("Overwrite").sees("was changed by another writer");
    assert!(latecomer.exists());
}

#[test]
fn many_sources_are_opened_in_turn() {
    let folder = tempdir().unwrap();
    let sources: Vec<_> = (0..20).map(|number| file(folder.path(), &format!("{number}.csv"), STOPS)).collect();
    let mut user = User::opens(folder.path(), &sources);
    user.sees("in 20 files").clicks("Convert").sees("Done: 19").sees("20 outputs are saved");
}

#[test]
fn the_next_source_is_not_aimed_at_an_earlier_job_s_output() {
    let folder = tempdir().unwrap();
    let (bad, next) = (points(300_000) + "x,nowhere,4\n", file(folder.path(), "next.csv", STOPS));
    let mut user = User::opens(folder.path(), &[file(folder.path(), "bad.csv", bad)]);
    let wanted = Job::new(&next, folder.path().join("next.parquet"));
    user.clicks("Convert").clicks("Edit this job").clicks("Result").clicks("Skip bad rows and try again");
    user.state().open_paths(vec![next.clone()]);
    assert_eq!(user.waits().state().one_job().unwrap(), wanted);

    user.clicks("Job bad: 1 skipped").clicks("Edit this job").clicks("Close them and edit");
    user.state().open_paths(vec![next.clone()]);
    assert_eq!(user.waits().clicks("Remove bad.csv").state().one_job().unwrap().output, wanted.output);

    user.types("Save to", folder.path().join("all").to_str().unwrap())
        .clicks("Append")
        .presses(Modifiers::COMMAND, Key::N);
    user.state().open_paths(vec![next]);
    assert_eq!(user.waits().state().one_job().unwrap(), wanted);
}

#[test]
fn an_append_that_skipped_rows_is_not_run_again() {
    let folder = tempdir().unwrap();
    let mut user = User::opens(folder.path(), &[file(folder.path(), "bad.csv", points(300_000) + "x,nowhere,4\n")]);
    user.clicks("Append").clicks("Convert").clicks("Skip bad rows and try again");
    assert!(!user.sees("bad is added").can("Convert"));
}
