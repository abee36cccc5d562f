//! Remedies as flags.

use crate::job::Shell;
use crate::run::Remedy;

pub fn advice(remedy: &Remedy) -> String {
    let flag = |word: String| Shell::NATIVE.quote(&word);
    match remedy {
        Remedy::Overwrite => "Add --overwrite to replace it.".into(),
        Remedy::Force => "Add --force as well to go ahead all the same.".into(),
        Remedy::ChooseLayers => {
            "Choose one with --layer, join them with --merge, or give a folder as the output.".into()
        }
        Remedy::ChooseCoordinates => {
            "Name them with --x and --y or with --wkt, or write plain Parquet with --no-geometry.".into()
        }
        Remedy::SetSourceCrs => {
            "Say which CRS the coordinates are in with --source-crs, as in --source-crs EPSG:27700.".into()
        }
        Remedy::SetMissingCrs => "Give it as --missing-crs instead, or choose the layers with --layer.".into(),
        Remedy::SetTargetCrs => "Bring them into one with --to-crs.".into(),
        Remedy::SetEncoding => "Name the file's encoding with --encoding, as in --encoding windows-1252.".into(),
        Remedy::SetType(column) => format!("Keep every digit with --type {}.", flag(format!("{column}=text"))),
        Remedy::SetDateFormat(column) => {
            format!("Say how to read them, as in --type {}.", flag(format!("{column}=date:%d/%m/%Y")))
        }
        Remedy::SetDecimalSeparator => "Say which with --decimal-separator point or comma.".into(),
        Remedy::SetTimezone => "Name another zone with --timezone.".into(),
        Remedy::SetHeaderRow => "If the header is elsewhere, give its number with --header-row.".into(),
        Remedy::DropMeasures => "Drop them with --drop-m, or write --geoparquet-version 2.0.".into(),
        Remedy::SkipBadRows => "Mend the source, or convert the rest with --skip-bad-rows.".into(),
        Remedy::AllowSchemaChange => {
            "Allow that with --schema-change backward (new columns), forward (missing ones) or full.".into()
        }
        Remedy::ChooseProfile => {
            "Set the variables, name a profile with --s3-profile, or on EC2 or ECS add --s3-instance-credentials."
                .into()
        }
        Remedy::ReplaceTable => "Add --glue-if-exists replace to define it anew, or skip to leave it as it is.".into(),
        Remedy::RaiseFolderLimit => "Or raise the limit with --max-partitions.".into(),
    }
}
