//! The Glue catalog. Its few calls are plain signed JSON, which spares the build AWS's very large client for it.

use std::collections::HashSet;
use std::time::Duration;

use object_store::aws::AwsAuthorizer;
use serde_json::{Value, json};

use super::access::Access;
use super::transport::wait;
use crate::format::table::{Column, Table};
use crate::job::CloudOptions;
use crate::run::{Error, Result, root_cause};

pub struct Glue {
    access: Access,
    retries: usize,
    database: String,
    table: String,
}

/// A refusal's kind, such as `EntityNotFoundException`, and its words.
struct Refusal(String, String);

impl Glue {
    pub fn connect(options: &CloudOptions, name: &str) -> Result<Self> {
        let (database, table) = name.split_once('.').unwrap_or_default();
        Ok(Self {
            access: Access::find(options)?,
            retries: options.retries,
            database: database.into(),
            table: table.into(),
        })
    }

    /// The table as it is defined now, if it exists. A database that does not is an error.
    pub fn definition(&self) -> Result<Option<Value>> {
        match self.request("GetTable", &json!({ "DatabaseName": self.database, "Name": self.table })) {
            Ok(mut answer) => Ok(Some(answer["Table"].take())),
            Err(Refusal(kind, _)) if kind.contains("EntityNotFound") => {
                self.call("GetDatabase", json!({ "Name": self.database })).map(|_| None)
            }
            Err(refusal) => Err(self.failed(refusal)),
        }
    }

    /// Says whether the table was new.
    pub fn create(&self, table: &Table) -> Result<bool> {
        match self.request("CreateTable", &json!({ "DatabaseName": self.database, "TableInput": self.input(table) })) {
            Err(Refusal(kind, _)) if kind.contains("AlreadyExists") => Ok(false),
            other => other.map(|_| true).map_err(|refusal| self.failed(refusal)),
        }
    }

    /// The values of each partition that is registered.
    fn partitions(&self) -> Result<Vec<Value>> {
        let mut request =
            json!({ "DatabaseName": self.database, "TableName": self.table, "ExcludeColumnSchema": true });
        let mut found = Vec::new();
        loop {
            let mut page = self.call("GetPartitions", request.clone())?;
            found.extend(page["Partitions"].as_array().into_iter().flatten().map(|one| one["Values"].clone()));
            request["NextToken"] = page["NextToken"].take();
            if request["NextToken"].is_null() {
                return Ok(found);
            }
        }
    }

    /// Defines the table anew, without partitions. The table itself stays, and so do the grants on it.
    pub fn replace(&self, table: &Table) -> Result<()> {
        let old: Vec<Value> = self.partitions()?.into_iter().map(|values| json!({ "Values": values })).collect();
        old.chunks(25).try_for_each(|some| {
            self.batch("BatchDeletePartition", "PartitionsToDelete", some, "EntityNotFound").map(drop)
        })?;
        self.call("UpdateTable", json!({ "DatabaseName": self.database, "TableInput": self.input(table) })).map(drop)
    }

    /// Adds the columns that `definition` lacks, and keeps all else that its owner has set.
    pub fn add_columns(&self, mut definition: Value, table: &Table) -> Result<()> {
        const KEPT: [&str; 8] = [
            "Name",
            "Description",
            "Owner",
            "Retention",
            "StorageDescriptor",
            "PartitionKeys",
            "TableType",
            "Parameters",
        ];
        let Some(known) = definition["StorageDescriptor"]["Columns"].as_array_mut() else { return Ok(()) };
        let is_new = |column: &Value| !known.iter().any(|known| known["Name"] == column["Name"]);
        let added: Vec<Value> = columns(&table.columns).into_iter().filter(is_new).collect();
        if added.is_empty() {
            return Ok(());
        }
        known.extend(added);
        definition
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|name, _| KEPT.contains(&name.as_str())));
        self.call("UpdateTable", json!({ "DatabaseName": self.database, "TableInput": definition })).map(drop)
    }

    /// Adds the table's partitions that are not yet registered, and counts them.
    pub fn add_partitions(&self, table: &Table) -> Result<usize> {
        let input = |(location, values): &(String, Vec<String>)| json!({ "Values": values, "StorageDescriptor": storage(table, location) });
        let add = |some: &[_]| {
            self.batch(
                "BatchCreatePartition",
                "PartitionInputList",
                &some.iter().map(input).collect::<Vec<_>>(),
                "AlreadyExists",
            )
        };
        let known: HashSet<Value> = self.partitions()?.into_iter().collect();
        let new: Vec<_> =
            table.partitions.iter().filter(|(_, values)| !known.contains(&json!(values))).cloned().collect();
        new.chunks(100).map(add).sum()
    }

    fn input(&self, table: &Table) -> Value {
        json!({
            "Name": self.table,
            "TableType": "EXTERNAL_TABLE",
            "Parameters": { "EXTERNAL": "TRUE", "classification": "parquet" },
            "StorageDescriptor": storage(table, &table.location),
            "PartitionKeys": columns(&table.keys),
        })
    }

    /// Counts the items that went through. One that fails as `excused` is no error.
    fn batch(&self, action: &str, list: &str, items: &[Value], excused: &str) -> Result<usize> {
        let answer =
            self.call(action, json!({ "DatabaseName": self.database, "TableName": self.table, list: items }))?;
        let errors = answer["Errors"].as_array().map_or(&[][..], Vec::as_slice);
        let field = |error: &Value, name: &str| error["ErrorDetail"][name].as_str().unwrap_or_default().to_string();
        match errors.iter().find(|error| !field(error, "ErrorCode").contains(excused)) {
            Some(error) => Err(self.failed(Refusal(field(error, "ErrorCode"), field(error, "ErrorMessage")))),
            None => Ok(items.len().saturating_sub(errors.len())),
        }
    }

    fn call(&self, action: &str, body: Value) -> Result<Value> {
        self.request(action, &body).map_err(|refusal| self.failed(refusal))
    }

    fn failed(&self, Refusal(kind, words): Refusal) -> Error {
        Error::Unregistered {
            table: format!("{}.{}", self.database, self.table),
            cause: format!("{} ({kind})", words.trim_end_matches('.')),
        }
    }

    fn request(&self, action: &str, body: &Value) -> Result<Value, Refusal> {
        const PASSING: [&str; 5] = ["no answer", "Throttling", "InternalService", "ConcurrentModification", "status 5"];
        let mut pauses = (0..self.retries).map(|retry| Duration::from_millis(100 << retry.min(6)));
        loop {
            let outcome = wait(self.send(action, body))
                .unwrap_or_else(|cause| Err(Refusal("no answer".into(), root_cause(&*cause))));
            let is_passing = outcome.as_ref().is_err_and(|refusal| PASSING.iter().any(|kind| refusal.0.contains(kind)));
            match pauses.next().filter(|_| is_passing) {
                Some(pause) => std::thread::sleep(pause),
                None => return outcome,
            }
        }
    }

    async fn send(&self, action: &str, body: &Value) -> Result<Result<Value, Refusal>, Box<dyn std::error::Error>> {
        let Access { region, credentials, http, .. } = &self.access;
        let mut request =
            http::Request::post(self.access.endpoint("glue").unwrap_or(format!("https://glue.{region}.amazonaws.com")))
                .header("content-type", "application/x-amz-json-1.1")
                .header("x-amz-target", format!("AWSGlue.{action}"))
                .body(body.to_string().into())?;
        AwsAuthorizer::new(&*credentials.get_credential().await?, "glue", region).try_authorize(&mut request, None)?;
        let (head, answer) = http.execute(request).await?.into_parts();
        let answer: Value = serde_json::from_slice(&answer.bytes().await?).unwrap_or_default();
        let kind = answer["__type"].as_str().map_or(format!("status {}", head.status), String::from);
        // A refused signature is explained by quoting the request, with its session token, on further lines.
        let words = answer["Message"].as_str().or(answer["message"].as_str()).and_then(|words| words.lines().next());
        let refusal = Refusal(kind, words.unwrap_or("Glue refused it").into());
        Ok(if head.status.is_success() { Ok(answer) } else { Err(refusal) })
    }
}

fn columns(columns: &[Column]) -> Vec<Value> {
    columns.iter().map(|column| json!({ "Name": column.name.to_lowercase(), "Type": column.glue_type() })).collect()
}

fn storage(table: &Table, location: &str) -> Value {
    json!({
        "Columns": columns(&table.columns),
        "Location": location,
        "InputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
        "OutputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetOutputFormat",
        "SerdeInfo": { "SerializationLibrary": "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe" },
    })
}
