//! Times `gpw` beside ogr2ogr on many kinds of job, and prints a Markdown table. `./dev bench [WORD]` runs it.

mod inputs;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

const ROUNDS: usize = 3;

/// A job's name, its arguments for `gpw`, and those for ogr2ogr where that can do it.
const JOBS: [(&str, &str, &str); 17] = [
    ("Long lines", "convert lines.gpkg out.parquet", "out.parquet lines.gpkg"),
    ("Huge multipolygons", "convert huge.shp out.parquet", "out.parquet huge.shp -nlt MULTIPOLYGON"),
    ("300 columns", "convert wide.gpkg out.parquet", "out.parquet wide.gpkg"),
    ("Text-heavy rows", "convert texts.geojson out.parquet", "out.parquet texts.geojson"),
    ("File Geodatabase", "convert plots.gdb out.parquet", "out.parquet plots.gdb"),
    ("KML", "convert plots.kml out.parquet", "out.parquet plots.kml"),
    ("Zipped Shapefile", "convert plots.shp.zip out.parquet", "out.parquet plots.shp.zip"),
    ("GeoParquet to GeoParquet", "convert plots.parquet out.parquet", "out.parquet plots.parquet"),
    ("Reprojection", "convert plots.gpkg out.parquet --to-crs EPSG:3857", "out.parquet plots.gpkg -t_srs EPSG:3857"),
    ("1,000 small files, merged", "convert small out.parquet --merge", "out.parquet small.vrt"),
    ("1,000 small files, each its own", "convert small out", ""),
    ("Key z2:12", "convert plots.gpkg out --partition-by z2:12", ""),
    ("Key quadkey:7", "convert plots.gpkg out --partition-by quadkey:7", ""),
    ("Key h3:2", "convert plots.gpkg out --partition-by h3:2", ""),
    ("Key kdtree:20000", "convert plots.gpkg out --partition-by kdtree:20000", ""),
    ("Validate", "validate plots.parquet", ""),
    ("Compact 300 files", "compact out --max-file-rows 1000000", ""),
];

/// The folder that the inputs are in, and the two programs.
struct Bench {
    folder: PathBuf,
    gpw: PathBuf,
    ogr2ogr: PathBuf,
}

impl Bench {
    fn run(&self, mut command: Command, arguments: &str) -> f64 {
        let started = Instant::now();
        let output = command.args(arguments.split(' ')).current_dir(&self.folder).output().expect("it starts");
        assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
        started.elapsed().as_secs_f64()
    }

    fn gpw(&self, arguments: &str) -> f64 {
        self.run(Command::new(&self.gpw), arguments)
    }

    fn ogr2ogr(&self, arguments: &str) -> f64 {
        let mut command = Command::new(&self.ogr2ogr);
        // A conda environment's programs find their data only when it is activated.
        if let Some(share) = self.ogr2ogr.ancestors().nth(2).map(|prefix| prefix.join("share")) {
            command.env("PROJ_DATA", share.join("proj")).env("GDAL_DATA", share.join("gdal"));
            command.env("GDAL_DRIVER_PATH", share.join("../lib/gdalplugins"));
        }
        self.run(command, arguments)
    }

    /// The best time of a few, each with the last one's output gone.
    fn best(&self, job: impl Fn() -> f64) -> f64 {
        let round = |_| {
            std::fs::remove_file(self.folder.join("out.parquet")).ok();
            std::fs::remove_dir_all(self.folder.join("out")).ok();
            job()
        };
        (0..ROUNDS).map(round).fold(f64::INFINITY, f64::min)
    }
}

fn main() {
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    let [gpw, ogr2ogr] =
        ["GPW", "OGR2OGR"].map(|name| std::env::var_os(name).expect("./dev bench names the programs").into());
    let bench = Bench { folder: Path::new(env!("CARGO_TARGET_TMPDIR")).join("breadth"), gpw, ogr2ogr };
    inputs::make(&bench).expect("the inputs can be written");
    println!("| Job | gpw, s | ogr2ogr, s | Ratio |\n| --- | ---: | ---: | ---: |");
    for (name, ours, theirs) in JOBS.into_iter().filter(|(name, ..)| name.contains(&wanted)) {
        let ours = bench.best(|| {
            if ours.starts_with("compact") {
                bench.gpw("convert plots.gpkg out --partitioned --max-file-rows 1000");
            }
            bench.gpw(ours)
        });
        match (!theirs.is_empty()).then(|| bench.best(|| bench.ogr2ogr(&format!("{theirs} -lco COMPRESSION=NONE")))) {
            Some(theirs) => println!("| {name} | {ours:.2} | {theirs:.2} | {:.1} |", theirs / ours),
            None => println!("| {name} | {ours:.2} | | |"),
        }
    }
}
