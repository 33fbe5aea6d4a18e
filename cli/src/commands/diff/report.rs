//! The verdicts so far, as lines or as JSON.

use std::io::Write;

use anyhow::Result;
use serde_json::Value;

use super::verdict::Verdict;
use crate::json;
use crate::terminal::{Status, escape};

pub struct Report<'a> {
    out: &'a mut dyn Write,
    /// `None` if lines are printed instead.
    objects: Option<Vec<Value>>,
    /// The path within both folders of the files that are being compared.
    file: Option<String>,
    /// Whether those files have members.
    pub shows_names: bool,
    /// Of those files.
    pub status: Status,
    earlier: Status,
}

impl<'a> Report<'a> {
    pub fn new(out: &'a mut dyn Write, is_json: bool) -> Self {
        let (objects, status) = (is_json.then(Vec::new), Status::Success);
        Self { out, objects, file: None, shows_names: false, status, earlier: status }
    }

    pub fn begin_file(&mut self, name: String) {
        self.earlier = self.earlier.max(self.status);
        (self.file, self.shows_names, self.status) = (Some(name), false, Status::Success);
    }

    pub fn add(&mut self, name: &str, verdict: Verdict) -> Result<()> {
        self.status =
            self.status.max(if verdict.is_equal { Status::Success } else { Status::Mismatch });
        let name = self.shows_names.then_some(name);
        if let Some(objects) = &mut self.objects {
            let mut object = verdict.json(name);
            if let Some(file) = &self.file {
                object["file"] = file.as_str().into();
            }
            objects.push(object);
            return Ok(());
        }
        let parts = [self.file.as_deref(), name, Some(&verdict.text)];
        writeln!(self.out, "{}", escape(Vec::from_iter(parts.into_iter().flatten()).join(": ")))?;
        Ok(self.out.flush()?)
    }

    pub fn finish(self) -> Result<Status> {
        if let Some(objects) = &self.objects {
            json::write(objects, self.out)?;
            writeln!(self.out)?;
        }
        Ok(self.earlier.max(self.status))
    }
}
