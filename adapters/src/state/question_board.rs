//! Each process that asks lists its questions in a file of its own, and holds a lock on a second
//! one, so that the others can tell when it has ended.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::OnceLock,
    time::Duration,
};

use clawmcp_domain::{
    Problem,
    bridge::QuestionRecord,
    common::stored::{self, Stored},
};
use clawmcp_ports::driven::{bridge_stores::QuestionBoard, system::System};
use serde::{Deserialize, Serialize};

use crate::{files, system::LocalSystem};

const MAX_BYTES: u64 = 1 << 20;
/// No question stays open for longer, so none can be confused with an older one.
const KEPT_FOR: Duration = Duration::from_millis(clawmcp_domain::owner::MAX_QUESTION_LIFETIME_MS);

#[derive(Serialize, Deserialize)]
struct QuestionList {
    questions: Vec<QuestionRecord>,
}

impl Stored for QuestionList {
    const VERSION: u64 = 1;
}

pub struct QuestionFiles {
    folder: PathBuf,
    path: PathBuf,
    lock: OnceLock<File>,
}

fn is_running(list: &Path) -> bool {
    files::is_held(&list.with_extension("lock"))
}

impl QuestionFiles {
    pub fn new(folder: PathBuf) -> Result<Self, Problem> {
        let path = folder.join(LocalSystem.random_token()?).with_extension("json");
        Ok(Self { folder, path, lock: OnceLock::new() })
    }

    fn others_lists(&self) -> impl Iterator<Item = PathBuf> {
        let entries =
            self.folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        entries.filter(|path| {
            *path != self.path && path.extension().is_some_and(|extension| extension == "json")
        })
    }

    fn join(&self) -> std::io::Result<File> {
        for list in self
            .others_lists()
            .filter(|list| files::is_older_than(list, KEPT_FOR) && !is_running(list))
        {
            let _ = fs::remove_file(list.with_extension("lock"));
            let _ = fs::remove_file(list);
        }
        files::create_held(&self.path.with_extension("lock"))
    }
}

impl QuestionBoard for QuestionFiles {
    fn share(&self, records: &[QuestionRecord]) -> Result<(), Problem> {
        if self.lock.get().is_none() {
            let file = self.join().map_err(|error| files::failed("write", &self.path, &error))?;
            self.lock.get_or_init(|| file);
        }
        // After a crash its process is gone, and none of its questions is open.
        let list = QuestionList { questions: records.into() };
        files::replace_unflushed(&self.path, stored::to_text(&list).as_bytes())
    }

    fn others(&self) -> Result<Vec<QuestionRecord>, Problem> {
        let mut records = Vec::new();
        for path in self.others_lists() {
            let list = files::read_text(&path, MAX_BYTES)
                .and_then(|text| Ok(stored::parse::<QuestionList>(&text)?));
            match (list, is_running(&path)) {
                (Ok(list), true) => records.extend(list.questions),
                (Ok(list), false) => {
                    for record in list.questions {
                        let closed_at = record.closed_at.or(Some(record.asked_at));
                        records.push(QuestionRecord { closed_at, ..record });
                    }
                }
                (Err(_), true) => {
                    return Err(Problem::new(
                        format!("another clawmcp's questions in {} cannot be read", path.display()),
                        "Answer by id or by quote, or run one version of clawmcp.",
                    ));
                }
                (Err(_), false) => {}
            }
        }
        Ok(records)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn others_see_a_question_as_open_only_while_its_process_runs() {
        let folder = tempfile::tempdir().unwrap();
        let [own, other] =
            [(); 2].map(|()| QuestionFiles::new(folder.path().join("questions")).unwrap());
        let open = vec![QuestionRecord {
            id: "abcde".into(),
            channel: "slack".into(),
            asked_at: 5,
            closed_at: None,
        }];
        other.share(&open).unwrap();
        assert_eq!((own.others(), other.others()), (Ok(open), Ok(Vec::new())));
        // Wine unlocks it, and still reports an error.
        let _ = other.lock.get().unwrap().unlock();
        assert_eq!(own.others().unwrap()[0].closed_at, Some(5));
    }
}
