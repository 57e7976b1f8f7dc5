use std::process::Output;

/// A command that has ended.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }
}

impl Run {
    #[track_caller]
    pub fn succeeds(self) -> Self {
        assert!(self.code == Some(0), "exit {:?}: {:.2000}", self.code, self.stderr);
        self
    }

    #[track_caller]
    pub fn fails_with(self, cause: &str) -> Self {
        let as_expected = self.code == Some(1) && self.stderr.contains(cause);
        assert!(as_expected, "expected `{cause}`, got exit {:?}: {:.2000}", self.code, self.stderr);
        self
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The output as CSV, header first.
    pub fn rows(&self) -> Vec<Vec<String>> {
        let mut reader = csv::ReaderBuilder::new().has_headers(false).from_reader(self.stdout.as_bytes());
        reader.deserialize().map(Result::unwrap).collect()
    }

    /// The cells under the last header of that name.
    pub fn column(&self, name: &str) -> Vec<String> {
        let rows = self.rows();
        let column = rows[0].iter().rposition(|cell| cell == name).unwrap();
        rows[1..].iter().map(|row| row[column].clone()).collect()
    }
}
