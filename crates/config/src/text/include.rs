//! Reads a file and, in their places, the files that it includes.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::line::{self, Line};
use crate::report::Report;

/// These bound a file together with all that it includes.
const MAX_BYTES: u64 = 64 << 20;
const MAX_FILES: usize = 10_000;
const MAX_DEPTH: usize = 32;

/// The lines of `path`. `cluster` is what `%c` stands for until a line sets ClusterName.
pub fn read(path: &Path, cluster: Option<String>, report: &mut Report) -> io::Result<Vec<Line>> {
    let home = path.parent().unwrap_or(path).to_owned();
    let mut reader = Reader { home, cluster, open: Vec::new(), bytes: 0, files: 0, lines: Vec::new(), report };
    reader.read(path)?;
    Ok(reader.lines)
}

struct Reader<'a> {
    /// The folder of the outermost file.
    home: PathBuf,
    cluster: Option<String>,
    /// The files being read, outermost first.
    open: Vec<PathBuf>,
    bytes: u64,
    files: usize,
    lines: Vec<Line>,
    report: &'a mut Report,
}

impl Reader<'_> {
    fn read(&mut self, path: &Path) -> io::Result<()> {
        let identity = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        if self.open.contains(&identity) {
            return Err(io::Error::other("it includes itself; remove this line"));
        }
        let text = self.text_of(path)?;
        self.open.push(identity);
        for line in line::split(&path.into(), &text) {
            match included_name(&line) {
                Some(name) => self.include(&name, &line),
                None => self.keep(line),
            }
        }
        self.open.pop();
        Ok(())
    }

    fn text_of(&mut self, path: &Path) -> io::Result<String> {
        self.files += 1;
        if self.files > MAX_FILES || self.open.len() >= MAX_DEPTH {
            return Err(io::Error::other(format!("the limit is {MAX_FILES} included files, {MAX_DEPTH} deep")));
        }
        let mut bytes = Vec::new();
        self.bytes +=
            File::open(path)?.take((MAX_BYTES + 1).saturating_sub(self.bytes)).read_to_end(&mut bytes)? as u64;
        if self.bytes > MAX_BYTES {
            return Err(io::Error::other(format!("the configuration is over the limit of {} MiB", MAX_BYTES >> 20)));
        }
        if bytes.contains(&0) {
            return Err(io::Error::other("it is binary or UTF-16; save it as UTF-8 text"));
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn keep(&mut self, line: Line) {
        if line.text.to_ascii_lowercase().contains("clustername") {
            let named =
                line.pairs(&mut Report::default()).into_iter().rfind(|p| p.key.eq_ignore_ascii_case("ClusterName"));
            self.cluster = named.map(|pair| pair.value.to_lowercase()).or(self.cluster.take());
        }
        self.lines.push(line);
    }

    fn include(&mut self, name: &str, line: &Line) {
        let paths = self.find(name, &line.place.file);
        for path in self.report.accept(&line.place, paths).unwrap_or_default() {
            if let Err(cause) = self.read(&path) {
                self.report.mistake(&line.place, format!("cannot include {}: {cause}", path.display()));
            }
        }
    }

    /// A relative name is looked for beside the outermost file, then beside the one that includes it.
    fn find(&self, name: &str, includer: &Path) -> Result<Vec<PathBuf>, String> {
        let name = match &self.cluster {
            Some(cluster) => name.replace("%c", cluster),
            None if name.contains("%c") => return Err("%c needs ClusterName; set that before this line".to_owned()),
            None => name.to_owned(),
        };
        let is_pattern = name.contains(['*', '?', '[']);
        for folder in [&self.home, includer.parent().unwrap_or(includer)] {
            if folder.join(&name).exists() {
                return Ok(vec![folder.join(name)]);
            }
            if is_pattern {
                let matches = matching(folder, &name).map_err(|cause| format!("cannot include {name}: {cause}"))?;
                if !matches.is_empty() {
                    return Ok(matches);
                }
            }
        }
        Ok(if is_pattern { Vec::new() } else { vec![self.home.join(name)] })
    }
}

fn matching(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, Box<dyn std::error::Error>> {
    let pattern = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    Ok(glob::glob_with(&pattern.to_string_lossy(), options)?.collect::<Result<_, _>>()?)
}

/// The file that `line` names, if it is an Include.
fn included_name(line: &Line) -> Option<String> {
    let (word, name) = line.text.trim_start().split_once(char::is_whitespace)?;
    word.eq_ignore_ascii_case("include").then(|| line::unescape(name.trim().trim_matches('"')))
}
