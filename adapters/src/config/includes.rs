//! Resolves `$include`, within the folders that OpenClaw allows.

use std::path::{Path, PathBuf};

use clawmcp_domain::{Problem, config::merge};
use serde_json::{Map, Value, json};

use super::source;
use crate::{files, system::Environment};

pub const INCLUDE: &str = "$include";
const MAX_DEPTH: usize = 10;
/// Files may include each other many times over without a cycle.
const MAX_FILES_READ: usize = 1_000;

pub struct Reader<'a> {
    environment: &'a Environment,
    /// The files being read, from the config file down.
    chain: Vec<PathBuf>,
    files_read: usize,
}

impl<'a> Reader<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        Self { environment, chain: Vec::new(), files_read: 0 }
    }

    pub fn sections(&mut self, sections: &[&str]) -> Result<Value, Problem> {
        let path = &self.environment.locations.config_file;
        if !path.try_exists().map_err(|error| files::failed("read", path, &error))? {
            return Ok(json!({}));
        }
        let document = self.file(path, Some(sections))?;
        if !document.is_object() {
            let cause = format!("{} does not hold an object", path.display());
            return Err(Problem::new(cause, "Put the settings between { and }."));
        }
        Ok(document)
    }

    fn file(&mut self, path: &Path, sections: Option<&[&str]>) -> Result<Value, Problem> {
        self.files_read += 1;
        if self.chain.len() > MAX_DEPTH || self.files_read > MAX_FILES_READ {
            let cause = format!(
                "includes go deeper than {MAX_DEPTH} files, or number over {MAX_FILES_READ}"
            );
            return Err(Problem::new(cause, "Merge some of the files.").context(path.display()));
        }
        let value = source::read(path)?;
        self.chain.push(path.to_owned());
        let resolved = self.resolve(value, path, sections);
        self.chain.pop();
        resolved
    }

    /// `sections`, at the top level only, names the keys worth resolving.
    fn resolve(
        &mut self,
        value: Value,
        file: &Path,
        sections: Option<&[&str]>,
    ) -> Result<Value, Problem> {
        let mut fields = match value {
            Value::Object(fields) => fields,
            Value::Array(items) => {
                return items.into_iter().map(|item| self.resolve(item, file, None)).collect();
            }
            scalar => return Ok(scalar),
        };
        let mut included = None;
        for target in self.targets(fields.shift_remove(INCLUDE).as_ref(), file)? {
            merge(included.get_or_insert(Value::Null), self.file(&target, sections)?);
        }
        let wanted = fields
            .into_iter()
            .filter(|(key, _)| sections.is_none_or(|names| names.contains(&key.as_str())));
        let own = wanted.map(|(key, value)| Ok((key, self.resolve(value, file, None)?)));
        let own = own.collect::<Result<Map<_, _>, Problem>>()?;
        let Some(mut included) = included else { return Ok(own.into()) };
        if !own.is_empty() {
            merge(&mut included, own.into());
        }
        Ok(included)
    }

    /// The real paths of the files that a directive in `file` names.
    pub fn targets(&self, directive: Option<&Value>, file: &Path) -> Result<Vec<PathBuf>, Problem> {
        let names = match directive {
            None => &[],
            Some(Value::Array(names)) => names.as_slice(),
            Some(name) => std::slice::from_ref(name),
        };
        names
            .iter()
            .map(|name| self.target(name, file).map_err(|problem| problem.context(file.display())))
            .collect()
    }

    fn target(&self, name: &Value, file: &Path) -> Result<PathBuf, Problem> {
        let name = name.as_str().ok_or_else(|| {
            Problem::new("$include is not a path", "Give a path, or a list of paths.")
        })?;
        let path = file.with_file_name(name);
        let real = path.canonicalize().map_err(|error| files::failed("include", &path, &error))?;
        if !self.roots().any(|root| real.starts_with(root)) {
            let cause = format!("the included {} is outside the config's folder", real.display());
            return Err(Problem::new(
                cause,
                "Move it there, or add its folder to OPENCLAW_INCLUDE_ROOTS.",
            ));
        }
        if self.chain.iter().any(|open| open.canonicalize().is_ok_and(|open| open == real)) {
            return Err(Problem::new(
                format!("{} includes itself", real.display()),
                "Remove one $include of the cycle.",
            ));
        }
        Ok(real)
    }

    fn roots(&self) -> impl Iterator<Item = PathBuf> {
        let locations = &self.environment.locations;
        let variables = self.environment.variables(&Value::Null);
        let extra =
            std::env::split_paths(variables.get("OPENCLAW_INCLUDE_ROOTS").unwrap_or_default());
        let mut roots: Vec<_> =
            extra.map(|root| locations.user_path(&root.to_string_lossy())).collect();
        roots.retain(|root| root.is_absolute());
        roots.push(locations.config_file.with_file_name("."));
        roots.into_iter().filter_map(|root| root.canonicalize().ok())
    }
}
